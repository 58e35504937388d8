package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/sbfunc/sbfunc/internal/envelopes"
	"github.com/sbfunc/sbfunc/internal/message"
)

const (
	// lastDelivery leaves room below Service Bus's default limit of 10 deliveries.
	lastDelivery = 5
	// maxLost ends the fresh copies of a message that crashes a program which starts no children.
	maxLost = 20
)

// open learns what is known of each message before any of them runs.
func (p *Pipeline) open(ctx context.Context, way *Way, in []Delivery) []delivery {
	deliveries := make([]delivery, len(in))
	g := newGroup(ctx, len(in))
	for i := range in {
		d := &deliveries[i]
		d.Pipeline, d.Delivery, d.way, d.arrived = p, in[i], way, in[i].Message
		d.clock, d.lock = cmp.Or(in[i].Clock, p.Clock), &p.lock
		d.incoming = envelopes.Read(d.Message)
		if d.Lease != nil {
			d.openHeld()
		}
		g.add(d, i)
	}
	return deliveries
}

func (d *delivery) openHeld() {
	if d.way.RetryQueue {
		d.lock = &d.retryLock
		d.openCopy()
		d.incoming = envelopes.Read(d.Message)
	}
	if m := d.Message; !m.ExpiresAt.After(m.EnqueuedTime) { // a forwarded dead letter can keep its old expiry
		m.ExpiresAt = time.Time{}
	}
	if d.way.Unrenewed && d.Lease.canSettle() {
		d.Lease.Keep(d.Lease.lock, d.Arrived.Add(cmp.Or(d.lock.seen(), shortestLock)), d.Log, slog.String("messageId", d.Message.MessageID))
	}
	d.can = d.abilities()
	d.resolveReplyTo()
	d.recall()
	if d.waitLeft() == 0 {
		d.raiseSuspicion()
	}
}

func (d *delivery) abilities() Abilities {
	// In a dead-letter queue the broker stops counting, and has no further queue.
	movable := !d.Function.Entity.DeadLetters
	settles, queued := d.Lease.canSettle(), movable && d.Function.RetryQueue != ""
	return Abilities{
		Record:        movable && settles && d.arrived.DeliveryCount > 0,
		DeadLetter:    movable && settles,
		Copy:          queued && settles && !d.way.Ordered,
		HandOver:      queued && !settles && d.way.Ordered,
		Refuse:        movable && !settles && d.way.Ordered,
		GiveBackAlone: !d.way.Together,
		WaitInPlace:   !d.way.RunsOnce,
		LeaveAtStop:   d.way.Answered || d.way.Ordered,
	}
}

// admit returns nil once the process may run, or once what it has left may be sent.
func (a *attempt) admit(ctx context.Context) error {
	if v := a.verdict; v != nil {
		a.number = v.attempt
		return DeadLetter(v.Reason, errors.New(v.Description))
	}
	a.logArrival(ctx)
	if a.work == nil && a.isSkipped() {
		a.logLine(ctx, slog.LevelWarn, "the message was resubmitted with --skip, so its process does not run, and its session goes on without it")
		a.work = &work{ledger: a.functionLedger}
	}
	if a.work != nil {
		return nil
	}
	if err := a.reasonNotToRun(); err != nil {
		return err
	}
	if a.Function.Reply {
		openAhead(a.Sender, a.replyTo)
	}
	a.raiseSuspicion()
	latest := a.budget.lastStart(a.Function.Timeout)
	if err := a.awaitTurn(ctx, latest); err != nil {
		return err
	}
	if err := a.held.take(ctx, a.slots, latest); err != nil {
		return err
	}
	err := a.startChild(ctx, latest)
	if err == nil {
		err = a.checkExpiry() // it may have waited for minutes
	}
	if err == nil && a.Function.ConsumeImmediately && a.Lease != nil {
		err = a.consume(ctx)
	}
	if err != nil {
		a.held.release(a.slots)
	}
	return err
}

func (a *attempt) reasonNotToRun() error {
	switch {
	case a.Incomplete != nil:
		return DeadLetter(message.InvalidBody, a.Incomplete)
	case a.notACopy != nil:
		return DeadLetter(message.InvalidRetry, a.notACopy)
	case a.Function.Reply && a.noReply != nil && a.callerWaits():
		return DeadLetter(message.InvalidReplyTo, a.noReply)
	case a.can.Copy && a.arrived.DeliveryCount > lastDelivery && a.lost() < maxLost && a.timeLeft() >= 0:
		return &ending{kind: worn, delay: a.spread(), cause: errManyDeliveries}
	}
	return a.checkExpiry()
}

func (a *attempt) consume(ctx context.Context) error {
	// Without the broker's answer, nothing tells our own settlement from another
	// instance's, so running the process could run it twice.
	if err := a.complete(ctx); err != nil {
		return interrupt(fmt.Errorf("%w: %w", errNotConsumed, err))
	}
	return nil
}

var (
	errManyDeliveries = errors.New("the process did not run, because the message has been delivered often, and a fresh copy keeps it from the entity's limit")
	errNotConsumed    = errors.New("the process did not run, because the message could not be consumed; with no later attempt, it is gone and must be sent again")
	errWaitedTooLong  = errors.New("the process did not run, because the message waited too long")
)
