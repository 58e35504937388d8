package soak

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/tests/internal/stack"
	"github.com/sbfunc/sbfunc/tests/soak/work"
)

const (
	maxAttempts      = 5 // the default
	maxDeliveryCount = 10
	sessionCount     = 16
)

var (
	plain    = stack.Function{Name: "plain", Entity: "orders"}
	ordered  = stack.Function{Name: "ordered", Entity: "events/Subscriptions/ledger", Sessions: true}
	consumed = stack.Function{Name: "consumed", Entity: "signals"}

	functions = []stack.Function{plain, ordered, consumed}
)

// A fate is a kind of message, and how it must end on the plain queue.
type fate struct {
	name    string
	percent int
	action  work.Action
	body    string // in place of an order
	replyTo string // in place of a good one
	// reason is the dead letter's, or "" if the message must be completed.
	reason string
	// decidedAt is the delivery that ends the message, unless a fault gets in the way.
	decidedAt int
}

var (
	healthy        = fate{name: "healthy", percent: 80, action: work.Succeed, decidedAt: 1}
	recovers       = fate{name: "fails, then succeeds", percent: 8, action: work.Recover, decidedAt: work.RecoversAt}
	alwaysFails    = fate{name: "always fails", percent: 2, action: work.Fail, reason: "MaxAttemptsExceeded", decidedAt: maxAttempts}
	panics         = fate{name: "panics", percent: 2, action: work.Panic, reason: "MaxAttemptsExceeded", decidedAt: maxAttempts}
	refused        = fate{name: "explicit dead letter", percent: 2, action: work.Refuse, reason: work.Refused, decidedAt: 1}
	badBody        = fate{name: "bad body", percent: 2, body: "<order/>", reason: "InvalidBody", decidedAt: 1}
	refusedReplyTo = fate{name: "refused ReplyTo", percent: 2, action: work.Succeed, replyTo: plain.Entity, reason: "InvalidReplyTo", decidedAt: 1}
	missingReplyTo = fate{name: "missing ReplyTo", percent: 2, action: work.Succeed, replyTo: "no-such-queue", reason: "ReplyFailed", decidedAt: 1}

	fates = []fate{healthy, recovers, alwaysFails, panics, refused, badBody, refusedReplyTo, missingReplyTo}
)

// A request is a message of the plan.
type request struct {
	fate
	id       string
	function string
	session  string
	// The reply's address.
	queue, caller string
	takes         time.Duration
}

// plan draws requests from a seed.
type plan struct {
	random      *rand.Rand
	replyQueues int
	requests    []request
	addressed   int
}

func replyQueue(i int) string { return fmt.Sprint("replies-", i) }

func (p *plan) next() request {
	r := request{
		id:       fmt.Sprint("m", len(p.requests)),
		function: []string{plain.Name, plain.Name, plain.Name, ordered.Name, consumed.Name}[p.random.IntN(5)],
		caller:   fmt.Sprint("caller-", p.random.IntN(1000)),
		takes:    time.Duration(p.random.IntN(5)) * time.Millisecond,
	}
	for i, left := 0, p.random.IntN(100); left >= 0; i++ {
		r.fate, left = fates[i], left-fates[i].percent
	}
	if r.function == ordered.Name {
		r.session = fmt.Sprint("customer-", p.random.IntN(sessionCount))
	}
	if r.function == consumed.Name && r.decidedAt > 1 { // nothing is retried there
		r.reason, r.decidedAt = "ProcessFailed", 1
		if r.action == work.Recover { // a fault could make its first run a late delivery
			r.fate = healthy
		}
	}
	if r.queue = r.replyTo; r.queue == "" {
		r.queue = replyQueue(p.addressed % p.replyQueues)
		p.addressed++
	}
	p.requests = append(p.requests, r)
	return r
}

func (r request) message() *azservicebus.Message {
	body := []byte(r.body)
	if r.body == "" {
		body, _ = json.Marshal(work.Order{ID: r.id, Action: r.action, Takes: r.takes}) // plain values cannot fail
	}
	m := &azservicebus.Message{MessageID: &r.id, Body: body, ReplyTo: &r.queue, ReplyToSessionID: &r.caller}
	if r.session != "" {
		m.SessionID = &r.session
	}
	return m
}
