package pipeline

import (
	"cmp"
	"context"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"

	"github.com/sbfunc/sbfunc/internal/envelopes"
	"github.com/sbfunc/sbfunc/internal/message"
)

// delivery is a message from its arrival to its end. Its Message is the original, even when a copy arrived.
type delivery struct {
	*Pipeline
	Delivery
	member
	way     *Way
	arrived *message.Message // the copy, if one arrived
	// incoming is the original, read for its envelope.
	incoming *envelopes.Incoming
	clock    Clock
	lock     *lockDuration // of the entity that it came from
	budget   budget
	keys     keys
	can      Abilities

	retry    *message.Retry // nil unless a copy arrived
	notACopy error          // why a message from the retry queue cannot be believed
	// record is what the next delivery will know.
	record  message.Attempts
	verdict *verdict // nil unless it has failed for good
	work    *work    // nil unless its process has succeeded
	// survived counts the unrecorded deliveries that this program has had itself, and so were no crashes.
	survived int

	replyTo string // "" if there is no address to trust
	noReply error  // why nothing more can be sent to the caller, if there is a reason
	// caller is nil unless the sender is a framework that takes no plain reply.
	caller envelopes.Caller
	// wantsResult means that the process's result may become a reply.
	wantsResult bool
	// lockLost means that a settlement was refused for it, where nothing renews the lock here.
	lockLost bool
	// waited means that a hold has used some of the budget before the run.
	waited bool
	// suspected means that it counts towards the quarantine.
	suspected bool
}

// attempt is one pass through the stages. A delivery makes several only if it is postponed in place.
type attempt struct {
	*delivery
	// number counts from 1, and rises only with a failure.
	number int
	began  time.Time
	span   trace.Span
	outbox outbox
	root   call // of the outermost process
	// route is nil until a router has chosen one. A process past its deadline may yet set it.
	route atomic.Pointer[Route]

	// reached is the ledger that the process has entered, and committed the work that it has there. Either may be nil.
	reached   atomic.Pointer[Ledger]
	committed atomic.Pointer[work]
	// queued means that waiting for the ledger has used some of the process's time, and committing that it has been asked to commit.
	queued, committing atomic.Bool
	// consulted means that the ledger has been asked about this attempt's failure.
	consulted bool

	held  slotsHeld
	child Child // nil if the process runs in this program
	// deadline is the process's, whatever middleware makes of it.
	deadline time.Time
	// running is the process's context, as it was given.
	running context.Context
	// ran means that the process was called.
	ran bool
	due time.Time // of the copy that was sent, if one was
}

func (d *delivery) deliver(ctx context.Context) Result {
	ctx, cancel := d.Lease.guard(ctx)
	defer cancel(nil)
	d.learnLockDuration(ctx)
	d.budget = newBudget(&d.Function, d.Arrived, d.lock.get(), d.way.Together)
	for {
		a := &attempt{delivery: d}
		if decision, result := a.make(ctx); decision.Action != Again {
			return a.settle(ctx, decision, result)
		}
	}
}

func (a *attempt) make(ctx context.Context) (Decision, Result) {
	err := a.awaitDue(ctx)
	a.number, a.began, a.root = a.failures()+1, time.Now(), call{attempt: a, outbox: &a.outbox}
	ctx, a.span = a.telemetry.start(ctx, a)
	ctx = NewContext(ctx, &a.root)

	if err == nil {
		err = a.admit(ctx)
	}
	if err == nil && a.work == nil {
		err = a.run(ctx)
	}
	a.leaveRun()
	decision, result := a.finish(ctx, err)

	took := time.Since(a.began)
	a.logResult(ctx, result, took)
	a.telemetry.end(ctx, a, result, took)
	return decision, result
}

// leaveRun gives up what the message had in order to run. A process that has not returned keeps its slot.
func (a *attempt) leaveRun() {
	a.closeChild()
	a.clearSuspicion()
	a.leaveGathering()
	a.idle()
}

func (d *delivery) idle() { callOnce(&d.Idle) }

func callOnce(hook *func()) {
	if call := *hook; call != nil {
		*hook = nil
		call()
	}
}

// failures counts the attempts that have failed, in its copies too.
func (d *delivery) failures() int {
	if d.retry != nil {
		return int(d.retry.Attempts) + d.record.Failures
	}
	return d.record.Failures
}

// unrecorded counts the earlier deliveries that ended with no record.
func (d *delivery) unrecorded() int { return max(int(d.arrived.DeliveryCount)-1-d.record.Orderly, 0) }

// lost counts the earlier deliveries that may have crashed, in its copies too.
func (d *delivery) lost() int {
	lost := d.unrecorded() - d.survived
	if d.retry != nil {
		lost += d.retry.Lost
	}
	return lost
}

// timeLeft is [Facts.TimeLeft].
func (d *delivery) timeLeft() time.Duration {
	if d.Message.ExpiresAt.IsZero() {
		return 0
	}
	return cmp.Or(d.Message.ExpiresAt.Sub(d.clock.Now()), -1)
}

// waitLeft returns how long it is until the next attempt is due.
func (d *delivery) waitLeft() time.Duration {
	if d.record.Due.IsZero() {
		return 0
	}
	return max(d.record.Due.Sub(d.clock.Now()), 0)
}
