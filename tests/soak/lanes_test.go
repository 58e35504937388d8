package soak

import (
	"cmp"
	"maps"
	"strings"
	"time"

	"github.com/sbfunc/sbfunc/tests/internal/stack"
	"github.com/sbfunc/sbfunc/tests/soak/work"
)

const (
	maxAttempts      = 5 // the default
	maxDeliveryCount = 10
	sessionCount     = 16
	batchSize        = 250

	// onceReplies takes the replies to the requests that send. It has duplicate detection.
	onceReplies = "replies-once"
)

// A lane is one of the app's functions, each of which treats its messages in another way.
type lane struct {
	name, entity string
	about        string
	retryQueue   string

	sessions, batch, consumes, detectsDuplicates bool
}

var (
	plain    = &lane{name: "plain", entity: "orders", about: "holds"}
	queued   = &lane{name: "queued", entity: "payments", about: "retry queue", retryQueue: "payments-retry", detectsDuplicates: true}
	batched  = &lane{name: "batched", entity: "readings", about: "batches", retryQueue: "readings-retry", batch: true}
	ordered  = &lane{name: "ordered", entity: "events/Subscriptions/ledger", about: "sessions", sessions: true}
	handed   = &lane{name: "handed", entity: "accounts", about: "sessions and a retry queue", retryQueue: "accounts-retry", sessions: true}
	consumed = &lane{name: "consumed", entity: "signals", about: "consumed immediately", consumes: true}

	lanes = []*lane{plain, queued, batched, ordered, handed, consumed}
)

func (l *lane) String() string { return l.name }

// triggers returns the lane's function, and its retry function if it has one.
func (l *lane) triggers() []stack.Function {
	f := stack.Function{Name: l.name, Entity: l.entity, Sessions: l.sessions}
	if l.batch {
		f.Trigger = map[string]any{"cardinality": "many"}
	}
	if l.retryQueue == "" {
		return []stack.Function{f}
	}
	return []stack.Function{f, {Name: l.name + "-retry", Entity: l.retryQueue, Trigger: f.Trigger}}
}

// A setup says what a rig runs. The zero setup is the soak's handler under the host,
// with every fate in every lane.
type setup struct {
	handler     string
	standalone  bool
	replyQueues int
	mix         map[*lane]int // each lane's weight
	fates       []fate
	settings    map[string]string
	// These are every lane's entities'.
	lock             time.Duration
	maxDeliveryCount int
}

func (s setup) withDefaults() setup {
	s.handler, s.replyQueues = cmp.Or(s.handler, soakHandler), cmp.Or(s.replyQueues, 4)
	// Azure's shortest lock, so that a dead host's messages soon come back.
	s.lock, s.maxDeliveryCount = cmp.Or(s.lock, 5*time.Second), cmp.Or(s.maxDeliveryCount, maxDeliveryCount)
	if s.mix == nil {
		s.mix = map[*lane]int{plain: 2, queued: 2, batched: 2, ordered: 1, handed: 1, consumed: 1}
	}
	if s.fates == nil {
		s.fates = fates
	}
	return s
}

func (s setup) way() string {
	if s.standalone {
		return "standalone"
	}
	return "host"
}

// bothWays returns s under the host and standalone.
func (s setup) bothWays() []setup {
	alone := s
	alone.standalone = true
	return []setup{s, alone}
}

func (s setup) app() stack.App {
	detecting := map[string]any{"RequiresDuplicateDetection": true, "DuplicateDetectionHistoryTimeWindow": "PT1H"}
	a := stack.App{
		Handler: s.handler,
		Host: map[string]any{
			"extensions.serviceBus.maxConcurrentSessions": sessionCount,
			"extensions.serviceBus.maxMessageBatchSize":   batchSize,
		},
		Entities: []stack.Entity{{Path: onceReplies, Sessions: true, Properties: detecting}},
		Settings: map[string]string{
			"SBFUNC_RETRY_ON_ERROR":      "true",
			"SBFUNC_RETRY_DELAY":         "20ms",
			"SBFUNC_REPLY":               "true",
			"SBFUNC_REPLY_ERRORS":        "true",
			"SBFUNC_DEFAULT_REPLY_QUEUE": stack.DefaultReplies,
		},
	}
	for _, queue := range work.Destinations {
		a.Entities = append(a.Entities, stack.Entity{Path: queue, Properties: detecting})
	}
	for _, l := range lanes {
		if s.mix[l] == 0 {
			continue
		}
		for _, f := range l.triggers() {
			e := stack.Entity{Path: f.Entity, Sessions: f.Sessions, LockDuration: s.lock, MaxDeliveryCount: s.maxDeliveryCount}
			if l.detectsDuplicates {
				e.Properties = detecting
			}
			a.Functions, a.Entities = append(a.Functions, f), append(a.Entities, e)
		}
		prefix := "SBFUNC_" + strings.ToUpper(l.name) + "_"
		if l.retryQueue != "" {
			a.Settings[prefix+"RETRY_QUEUE"] = l.retryQueue
		}
		if l.consumes {
			a.Settings[prefix+"RETRY_ON_ERROR"], a.Settings[prefix+"CONSUME_IMMEDIATELY"] = "false", "true"
		}
	}
	maps.Copy(a.Settings, s.settings)
	return a
}
