package soak

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/tests/soak/work"
)

// A fate is a kind of message, and how it must end on the plain queue.
type fate struct {
	name    string
	weight  int
	action  work.Action
	body    string // in place of an order
	replyTo string // in place of a good one
	// reason is the dead letter's, or "" if the message must be completed.
	reason string
	// decidedAt is the attempt that ends the message.
	decidedAt int
}

var (
	healthy        = fate{name: "healthy", weight: 80, action: work.Succeed, decidedAt: 1}
	recovers       = fate{name: "fails, then succeeds", weight: 8, action: work.Recover, decidedAt: work.RecoversAt}
	alwaysFails    = fate{name: "always fails", weight: 2, action: work.Fail, reason: "MaxAttemptsExceeded", decidedAt: maxAttempts}
	panics         = fate{name: "panics", weight: 2, action: work.Panic, reason: "MaxAttemptsExceeded", decidedAt: maxAttempts}
	refused        = fate{name: "explicit dead letter", weight: 2, action: work.Refuse, reason: work.Refused, decidedAt: 1}
	badBody        = fate{name: "bad body", weight: 2, body: "<order/>", reason: "InvalidBody", decidedAt: 1}
	refusedReplyTo = fate{name: "refused ReplyTo", weight: 2, action: work.Succeed, replyTo: plain.entity, reason: "InvalidReplyTo", decidedAt: 1}
	missingReplyTo = fate{name: "missing ReplyTo", weight: 2, action: work.Succeed, replyTo: "no-such-queue", reason: "ReplyFailed", decidedAt: 1}
	hangs          = fate{name: "ignores its context", action: work.Hang, reason: "MaxAttemptsExceeded", decidedAt: maxAttempts}

	fates = []fate{healthy, recovers, alwaysFails, panics, refused, badBody, refusedReplyTo, missingReplyTo}
)

// sendingShare is how many requests there are for each whose process sends messages.
const sendingShare = 10

// A request is a message of the plan.
type request struct {
	fate
	id      string
	lane    *lane
	session string
	// The reply's address.
	queue, caller string
	takes         time.Duration
	sends         bool
}

// plan draws requests from a seed.
type plan struct {
	setup
	random    *rand.Rand
	requests  []request
	addressed int
}

func replyQueue(i int) string { return fmt.Sprint("replies-", i) }

func (p *plan) next() request {
	r := request{
		fate:   draw(p.random, p.fates, func(f fate) int { return max(f.weight, 1) }),
		id:     fmt.Sprint("m", len(p.requests)),
		lane:   draw(p.random, lanes, func(l *lane) int { return p.mix[l] }),
		caller: fmt.Sprint("caller-", p.random.IntN(1000)),
		takes:  time.Duration(p.random.IntN(5)) * time.Millisecond,
	}
	r.sends = p.random.IntN(sendingShare) == 0 && !r.lane.consumes
	if r.lane.sessions {
		r.session = fmt.Sprint(r.lane, p.random.IntN(sessionCount))
	}
	if r.lane.consumes && r.decidedAt > 1 { // nothing is retried there
		r.reason, r.decidedAt = "ProcessFailed", 1
		if r.action == work.Recover { // a fault could make its first run a late delivery
			r.fate = healthy
		}
	}
	switch {
	case r.replyTo != "":
		r.queue = r.replyTo
	case r.sends:
		r.queue = onceReplies
	default:
		r.queue = replyQueue(p.addressed % p.replyQueues)
		p.addressed++
	}
	p.requests = append(p.requests, r)
	return r
}

// draw picks one of the choices, each as often as its weight says.
func draw[T any](random *rand.Rand, choices []T, weight func(T) int) (choice T) {
	total := 0
	for _, c := range choices {
		total += weight(c)
	}
	for i, left := 0, random.IntN(total); left >= 0; i++ {
		choice, left = choices[i], left-weight(choices[i])
	}
	return choice
}

// message has the id as its label too, by which the ledger knows its copies.
func (r request) message() *azservicebus.Message {
	body := []byte(r.body)
	if r.body == "" {
		body, _ = json.Marshal(work.Order{ID: r.id, Action: r.action, Takes: r.takes, Sends: r.sends}) // plain values cannot fail
	}
	m := &azservicebus.Message{MessageID: &r.id, Subject: &r.id, Body: body, ReplyTo: &r.queue, ReplyToSessionID: &r.caller}
	if r.session != "" {
		m.SessionID = &r.session
	}
	return m
}
