package admin

import (
	"encoding/xml"
	"strconv"
	"strings"
	"time"

	"github.com/sbfunc/sbfunc/internal/format/duration"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
)

const (
	namespaceName = "sbemulatorns"
	countsSchema  = "http://schemas.microsoft.com/netservices/2011/06/servicebus"
	forEver       = "P10675199DT2H48M5.4775807S" // .NET's TimeSpan.MaxValue
)

// common is what every kind of entity reports. The JavaScript SDK fails without any of it.
type common struct {
	DefaultMessageTimeToLive string
	EnableBatchedOperations  bool
	Status                   string
	CreatedAt                time.Time
	UpdatedAt                time.Time
	AccessedAt               time.Time
	CountDetails             counts
	AutoDeleteOnIdle         string
	EntityAvailabilityStatus string
}

// counts has a prefix on each name, because the JavaScript SDK looks for one.
type counts struct {
	Schema             string `xml:"xmlns:d2p1,attr"`
	Active             int    `xml:"d2p1:ActiveMessageCount"`
	DeadLetter         int    `xml:"d2p1:DeadLetterMessageCount"`
	Scheduled          int    `xml:"d2p1:ScheduledMessageCount"`
	Transfer           int    `xml:"d2p1:TransferMessageCount"`
	TransferDeadLetter int    `xml:"d2p1:TransferDeadLetterMessageCount"`
}

// sending is what queues and topics report.
type sending struct {
	MaxSizeInMegabytes                  int
	RequiresDuplicateDetection          bool
	DuplicateDetectionHistoryTimeWindow string
	SizeInBytes                         int64
	SupportOrdering                     bool
	EnablePartitioning                  bool
	EnableExpress                       bool
	MaxMessageSizeInKilobytes           int
}

// receiving is what queues and subscriptions report.
type receiving struct {
	LockDuration                     string
	RequiresSession                  bool
	DeadLetteringOnMessageExpiration bool
	MaxDeliveryCount                 int
	MessageCount                     int
	ForwardTo                        string `xml:",omitempty"`
	ForwardDeadLetteredMessagesTo    string `xml:",omitempty"`
}

type queueDescription struct {
	XMLName xml.Name `xml:"http://schemas.microsoft.com/netservices/2010/10/servicebus/connect QueueDescription"`
	sending
	receiving
	common
}

type topicDescription struct {
	XMLName xml.Name `xml:"http://schemas.microsoft.com/netservices/2010/10/servicebus/connect TopicDescription"`
	sending
	common
	SubscriptionCount      int
	SQLFilterCount         int `xml:"SqlFilterCount"`
	CorrelationFilterCount int
}

type subscriptionDescription struct {
	XMLName xml.Name `xml:"http://schemas.microsoft.com/netservices/2010/10/servicebus/connect SubscriptionDescription"`
	receiving
	common
	DeadLetteringOnFilterEvaluationExceptions bool
}

type namespaceInfo struct {
	XMLName                   xml.Name `xml:"http://schemas.microsoft.com/netservices/2010/10/servicebus/connect NamespaceInfo"`
	CreatedTime, ModifiedTime time.Time
	MessagingSKU              string
	Name                      string
	NamespaceType             string
}

func describeNamespace(started time.Time) namespaceInfo {
	return namespaceInfo{CreatedTime: stamp(started), ModifiedTime: stamp(started), MessagingSKU: "Standard", Name: namespaceName, NamespaceType: "Messaging"}
}

func (s site) entity(e *broker.Entity) entry { return s.describe(e.Describe()) }

func (s site) describe(d broker.Description) entry {
	path := d.Settings.Name
	switch d.Kind {
	case broker.KindTopic:
		return s.entry(path, path, describeTopic(d))
	case broker.KindSubscription:
		const separator = "/Subscriptions/"
		return s.entry(path, path[strings.LastIndex(path, separator)+len(separator):], subscriptionDescription{
			receiving: s.receivingOf(d), common: commonOf(d), DeadLetteringOnFilterEvaluationExceptions: !d.DropOnRuleError,
		})
	}
	return s.entry(path, path, queueDescription{sending: sendingOf(d), receiving: s.receivingOf(d), common: commonOf(d)})
}

func describeTopic(d broker.Description) topicDescription {
	t := topicDescription{sending: sendingOf(d), common: commonOf(d), SubscriptionCount: len(d.Subscriptions)}
	for _, subscription := range d.Subscriptions {
		for _, r := range rulesOf(subscription.Describe()) {
			if r.SQLFilter != "" {
				t.SQLFilterCount++
			} else {
				t.CorrelationFilterCount++
			}
		}
	}
	return t
}

func commonOf(d broker.Description) common {
	return common{
		DefaultMessageTimeToLive: iso8601(d.Settings.DefaultMessageTimeToLive),
		EnableBatchedOperations:  true,
		Status:                   "Active",
		CreatedAt:                stamp(d.Created),
		UpdatedAt:                stamp(d.Updated),
		AccessedAt:               stamp(time.Now()),
		CountDetails:             counts{Schema: countsSchema, Active: d.Active, DeadLetter: d.DeadLetters, Scheduled: d.Scheduled},
		AutoDeleteOnIdle:         forEver,
		EntityAvailabilityStatus: "Available",
	}
}

func sendingOf(d broker.Description) sending {
	return sending{
		MaxSizeInMegabytes:                  d.Settings.MaxSizeInMegabytes,
		RequiresDuplicateDetection:          d.Settings.RequiresDuplicateDetection,
		DuplicateDetectionHistoryTimeWindow: iso8601(d.Settings.DuplicateDetectionHistoryTimeWindow),
		SizeInBytes:                         d.Size,
		SupportOrdering:                     !d.Settings.EnablePartitioning,
		EnablePartitioning:                  d.Settings.EnablePartitioning,
		MaxMessageSizeInKilobytes:           broker.MaxMessageSize >> 10,
	}
}

func (s site) receivingOf(d broker.Description) receiving {
	return receiving{
		LockDuration:                     iso8601(d.Settings.LockDuration),
		RequiresSession:                  d.Settings.RequiresSession,
		DeadLetteringOnMessageExpiration: d.Settings.DeadLetteringOnMessageExpiration,
		MaxDeliveryCount:                 d.Settings.MaxDeliveryCount,
		MessageCount:                     d.Active + d.Scheduled + d.DeadLetters,
		ForwardTo:                        s.destination(d.Settings.ForwardTo),
		ForwardDeadLetteredMessagesTo:    s.destination(d.Settings.ForwardDeadLetteredMessagesTo),
	}
}

// destination writes a forward as Azure does, as a whole address.
func (s site) destination(path string) string {
	if path == "" {
		return ""
	}
	return "sb://" + s.host + "/" + path
}

// iso8601 writes hours, minutes and seconds only, because readers differ on how long a month or a year is.
func iso8601(d time.Duration) string {
	if d == 0 || d == duration.Max {
		return forEver
	}
	text := []byte("PT")
	for _, part := range []struct {
		count float64
		unit  string
	}{{float64(d / time.Hour), "H"}, {float64(d % time.Hour / time.Minute), "M"}, {(d % time.Minute).Seconds(), "S"}} {
		if part.count > 0 {
			text = append(strconv.AppendFloat(text, part.count, 'f', -1, 64), part.unit...)
		}
	}
	return string(text)
}
