package pipeline

import (
	"context"
	"log/slog"
	"time"

	"github.com/sbfunc/sbfunc/internal/message"
)

// settle does what is left once the delivery's last attempt has been logged.
func (a *attempt) settle(ctx context.Context, d Decision, r Result) Result {
	ctx = NewContext(ctx, &a.root)
	switch {
	case r.Done():
		a.settleDone(ctx, r)
	case r.Outcome == DeadLettered:
		a.forgetNote()
	case d.Action == GiveBack && a.Lease.held():
		if d.Hold > 0 {
			a.hold(ctx, d.Hold)
		}
		a.abandon(ctx, a.record)
	}
	if !r.Done() && r.Outcome != DeadLettered {
		a.group.split(ctx)
	}
	if a.Lease.held() && (a.Lease.Lost() || a.Lease.refused.Load()) {
		a.metrics.add(ctx, lostLocks, 1)
	}
	r.Settled = a.Lease != nil && !a.Lease.held()
	if a.Ended != nil {
		a.Ended()
	}
	return r
}

// settleDone completes the message, unless the way in's answer will. If it may come
// back all the same, the instance remembers that its work is done.
func (a *attempt) settleDone(ctx context.Context, r Result) {
	// The host does not tell whether it completed a message. After this long the lock may be
	// gone, and the outage that left the work to a later attempt may not be over.
	inDoubt := a.Lease.held() && (!a.ran || time.Since(a.Arrived) > a.lock.get()/2)
	if a.Lease.held() && (!a.way.Answered || !a.group.leaveToAnswer(a)) {
		inDoubt = !a.completeFinished(ctx)
	}
	switch {
	case r.Outcome != Completed: // its note stays, or a completion that is lost would renew its attempts
	case inDoubt:
		a.keepWork()
	default:
		a.forgetNote()
		a.forgetWork()
	}
}

func (a *attempt) completeFinished(ctx context.Context) bool {
	err := a.complete(ctx)
	if err != nil {
		a.logLine(ctx, slog.LevelWarn, "the message was not completed, so it may run again", a.appendError(nil, err)...)
	}
	return err == nil
}

func (a *attempt) complete(ctx context.Context) error {
	ctx, cancel := a.budget.context(ctx, completing)
	defer cancel()
	return a.Lease.settle(func(l Lock) error { return l.Complete(ctx) })
}

func (a *attempt) deadLetter(ctx context.Context) error {
	ctx, cancel := a.budget.context(ctx, settling)
	defer cancel()
	return a.Lease.settle(func(l Lock) error { return l.DeadLetter(ctx, a.verdict.Reason, a.verdict.Description) })
}

// abandon gives the message back, and reports whether its record went with it. The
// instance remembers the record too, for when it does not.
func (a *attempt) abandon(ctx context.Context, record message.Attempts) bool {
	record.Orderly++
	a.remember(record)
	var properties map[string]any
	switch {
	case !a.Lease.canSettle() || a.Lease.Lost():
		return false
	case a.abilities().Record:
		properties = map[string]any{message.AttemptsProperty: record.Property()}
	case a.way.Answered: // the answer does all that this could
		return false
	}
	ctx, cancel := a.budget.context(ctx, abandoning)
	defer cancel()
	err := a.Lease.settle(func(l Lock) error { return l.Abandon(ctx, properties) })
	if err != nil {
		a.logLine(ctx, slog.LevelWarn, "the message was not given back with its record, so only this instance knows its attempts", a.appendError(nil, err)...)
	}
	return err == nil
}
