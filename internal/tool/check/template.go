package check

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/tool/infra"
	"github.com/sbfunc/sbfunc/internal/tool/localbus"
)

// template is what a file of parameters deploys.
type template struct {
	file     string
	entities namespace
	// listens and sends hold the key of each entity on which the app gets that right.
	listens, sends map[string]bool
	// sendsTo names the entities that are listed for handler.Send.
	sendsTo []string
	// hasPlaceholders means that some entity's name is not known until the app is deployed.
	hasPlaceholders bool
	ownsNamespace   bool

	appSettings map[string]string
}

// isPlaceholder reports whether azd or Azure fills in a value, so that it cannot be known here.
func isPlaceholder(value string) bool {
	return strings.Contains(value, "${") || strings.HasPrefix(value, "@Microsoft.")
}

func valueOr(flag *bool, fallback bool) bool { return *cmp.Or(flag, &fallback) }

// newTemplate adds the entries in the order in which they win over one another.
func newTemplate(file string, p infra.Parameters) template {
	existing := p.ExistingNamespaceID.Value
	t := template{
		file: file, entities: namespace{}, listens: map[string]bool{}, sends: map[string]bool{},
		ownsNamespace: existing == "" || isPlaceholder(existing), appSettings: p.AppSettings.Value,
	}
	requests := localbus.Queue{LockDuration: p.LockDuration.Value.Length(), MaxDeliveryCount: p.MaxDeliveryCount.Value, DeadLetteringOnMessageExpiration: true}
	for _, e := range p.Queues.Value {
		t.addRequests(e, queue, requests)
	}
	var subscribed []infra.Entry
	for _, e := range p.Subscriptions.Value {
		t.addRequests(e, subscription, requests)
		subscribed = append(subscribed, infra.Entry{Name: e.Topic})
	}
	for _, e := range p.Topics.Value {
		t.add(e, topic, localbus.Queue{})
	}
	topics := slices.Concat(p.Topics.Value, subscribed)
	for _, e := range p.ReplyEntities.Value {
		t.addDestination(e, topics, localbus.Queue{DefaultMessageTimeToLive: time.Hour, RequiresDuplicateDetection: true})
	}
	for _, e := range p.SendsTo.Value {
		t.addDestination(e, topics, localbus.Queue{})
		t.sendsTo = append(t.sendsTo, e.Name)
	}
	for _, e := range subscribed {
		t.add(e, topic, localbus.Queue{})
	}
	return t
}

// addRequests adds a queue or a subscription that a function may listen on, and its retry queue.
func (t *template) addRequests(e infra.Entry, k kind, defaults localbus.Queue) {
	added := t.add(e, k, defaults)
	if !valueOr(e.Listen, e.ForwardTo == "") {
		return
	}
	t.listens[key(added.Name)] = true
	t.sends[key(added.Name)] = k == queue // the role is Data Owner
	if e.RetryQueue != nil {
		defaults.LockDuration, defaults.RequiresDuplicateDetection = added.LockDuration, true
		t.addRequests(*e.RetryQueue, queue, defaults)
	}
}

func (t *template) addDestination(e infra.Entry, topics []infra.Entry, defaults localbus.Queue) {
	k := queue
	if strings.EqualFold(e.Kind, string(topic)) || slices.ContainsFunc(topics, func(other infra.Entry) bool { return key(other.Name) == key(e.Name) }) {
		k = topic
	}
	t.add(e, k, defaults)
	t.sends[key(e.Name)] = true
}

// add returns the entity of an entry, and keeps it unless an earlier entry writes one of that name.
func (t *template) add(e infra.Entry, k kind, defaults localbus.Queue) entity {
	added := entity{
		file: t.file, kind: k, foreign: !valueOr(e.Create, t.ownsNamespace), wantsDuplicates: !valueOr(e.DuplicateDetection, true),
		Queue: localbus.Queue{
			Name:                                e.Name,
			RequiresSession:                     e.Sessions,
			LockDuration:                        cmp.Or(e.LockDuration.Length(), defaults.LockDuration, time.Minute),
			MaxDeliveryCount:                    cmp.Or(e.MaxDeliveryCount, defaults.MaxDeliveryCount, 10),
			DefaultMessageTimeToLive:            cmp.Or(e.TimeToLive.Length(), defaults.DefaultMessageTimeToLive),
			DeadLetteringOnMessageExpiration:    valueOr(e.DeadLetterOnExpiry, defaults.DeadLetteringOnMessageExpiration),
			RequiresDuplicateDetection:          valueOr(e.DuplicateDetection, defaults.RequiresDuplicateDetection),
			DuplicateDetectionHistoryTimeWindow: cmp.Or(e.DuplicateWindow.Length(), 10*time.Minute),
			ForwardTo:                           e.ForwardTo,
			ForwardDeadLetteredMessagesTo:       e.ForwardDeadLettersTo,
		},
	}
	if k == subscription {
		added.Name = app.Entity{Name: e.Topic, Subscription: e.Name}.String()
	}
	t.hasPlaceholders = t.hasPlaceholders || isPlaceholder(added.Name)
	for _, rule := range e.Rules {
		added.rules = append(added.rules, localbus.Rule{Name: rule.Name, SQLFilter: rule.SQL, Correlation: rule.Correlation, Action: rule.Action})
	}
	if earlier, taken := t.entities[key(added.Name)]; !taken || earlier.foreign && !added.foreign {
		t.entities[key(added.Name)] = added
	}
	return added
}
