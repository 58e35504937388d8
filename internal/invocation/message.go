// Package invocation decodes the payload that the Functions host posts for one
// Service Bus message.
package invocation

import (
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/sbfunc/sbfunc/trigger"
)

// Message is the adapter's private copy of a delivery, which no process can
// change. A field that is unset, or that cannot be trusted, is zero.
type Message struct {
	Body       string
	Properties []Property

	MessageID        string
	CorrelationID    string
	SessionID        string
	ReplyTo          string
	ReplyToSessionID string
	Label            string
	ContentType      string
	To               string
	PartitionKey     string
	DeadLetterSource string

	LockToken          uuid.UUID
	DeliveryCount      int64
	SequenceNumber     int64
	EnqueuedTime       time.Time
	ExpiresAt          time.Time
	SessionLockedUntil time.Time

	// Manual marks a run from the portal or the admin API: no broker holds the message.
	Manual bool
	// Overwritten names the metadata that fields of the body replaced.
	Overwritten []string
}

// Property is a custom property, under the name that the sender gave it.
type Property struct {
	Name  string
	Value any
}

// StringProperty returns a custom property that is a string, or "".
func (m *Message) StringProperty(name string) string {
	for _, p := range m.Properties {
		if p.Name == name {
			text, _ := p.Value.(string)
			return text
		}
	}
	return ""
}

// ReplyAddressOverwritten reports whether the body hid where the reply should go.
func (m *Message) ReplyAddressOverwritten() bool {
	return slices.Contains(m.Overwritten, "ReplyTo") || slices.Contains(m.Overwritten, "ReplyToSessionId")
}

// Data returns a copy for the process. A zero lockedUntil means that the message
// is not locked, so it has no lock token either.
func (m *Message) Data(lockedUntil time.Time) *trigger.Data {
	const usualBuiltIns = 14
	p := make(map[string]any, len(m.Properties)+usualBuiltIns)
	for _, custom := range m.Properties {
		if strings.HasPrefix(custom.Name, "BrokerProperties.") {
			custom.Name = "UserProperties." + custom.Name
		}
		p[custom.Name] = custom.Value
	}

	set(p, trigger.MessageID, m.MessageID)
	set(p, trigger.CorrelationID, m.CorrelationID)
	set(p, trigger.SessionID, m.SessionID)
	set(p, trigger.ReplyTo, m.ReplyTo)
	set(p, trigger.ReplyToSessionID, m.ReplyToSessionID)
	set(p, trigger.Label, m.Label)
	set(p, trigger.ContentType, m.ContentType)
	set(p, trigger.To, m.To)
	set(p, trigger.PartitionKey, m.PartitionKey)
	set(p, trigger.DeadLetterSource, m.DeadLetterSource)
	set(p, trigger.DeliveryCount, m.DeliveryCount)
	set(p, trigger.SequenceNumber, m.SequenceNumber)
	set(p, trigger.EnqueuedTimeUTC, m.EnqueuedTime)
	set(p, trigger.ExpiresAtUTC, m.ExpiresAt)
	if !m.EnqueuedTime.IsZero() && !m.ExpiresAt.IsZero() {
		p[trigger.TimeToLive] = float64(m.ExpiresAt.Unix() - m.EnqueuedTime.Unix())
	}
	if !lockedUntil.IsZero() {
		p[trigger.LockedUntilUTC] = lockedUntil.UTC()
		if m.LockToken != uuid.Nil {
			p[trigger.LockToken] = m.LockToken.String()
		}
	}
	return &trigger.Data{Body: m.Body, Properties: p}
}

func set[T comparable](properties map[string]any, key string, value T) {
	var unset T
	if value != unset {
		properties[key] = value
	}
}
