package pipeline

import (
	"context"
	"errors"
	"time"

	"github.com/sbfunc/sbfunc/internal/message"
)

// finish sends what a process that succeeded has left, and then carries out the decision.
// A step that the broker refuses costs the message that ability, and is decided anew.
func (a *attempt) finish(ctx context.Context, err error) (Decision, Result) {
	if err == nil {
		err = a.sendWork(ctx)
	} else if a.ran {
		a.throttle.record(ctx, a, err)
	}
	a.record.Crashed = a.record.Crashed || endingOf(err).reason == message.Crashed
	for {
		decision := Decide(a.Function.Policy, a.facts(ctx), err)
		if a.mustConsultLedger(decision) {
			err = a.consultLedger(ctx, decision, err)
			continue
		}
		result, undecided := a.carryOut(ctx, decision, err)
		if undecided == nil {
			return decision, result
		}
		err = undecided
	}
}

func (a *attempt) facts(ctx context.Context) Facts {
	return Facts{
		Can:          a.can,
		Attempt:      a.number,
		Redelivered:  a.arrived.DeliveryCount != 1 || a.Function.Entity.DeadLetters,
		Succeeded:    a.record.Succeeded,
		Committed:    a.work != nil && a.work.committed,
		Gone:         !a.Lease.held(),
		LockLost:     a.Lease.Lost() || a.lockLost,
		Stopping:     a.stopping(ctx),
		Throttled:    a.throttle.isOn(),
		LockDuration: a.holdLength(),
		TimeLeft:     a.timeLeft(),
		BudgetLeft:   max(time.Until(a.budget.end), 0),
		Spare:        a.budget.spare(),
		Ahead:        max(a.budget.length/2-time.Since(a.began), 0),
	}
}

func (d *delivery) stopping(ctx context.Context) bool {
	select {
	case <-d.way.EndHolds:
		return true
	default:
		return ctx.Err() != nil
	}
}

// carryOut is the one place where a decision takes effect, though a hold and a completion wait
// until the attempt has been logged. If it cannot, it returns the error on which to decide again.
func (a *attempt) carryOut(ctx context.Context, d Decision, err error) (r Result, undecided error) {
	r = Result{Outcome: waitingOutcome(err), Reason: a.publish(d.Reason), Err: err, Wait: d.Wait}
	switch d.Action {
	case Complete:
		r.Outcome = Completed
	case Again:
		a.record = a.nextRecord(d, err)
	case GiveBack:
		record := a.nextRecord(d, err)
		if d.Hold == 0 && a.can.Record && !a.abandon(ctx, record) {
			a.can.Record = false
			return r, err
		}
		a.record = record
	case Reschedule:
		if r.Outcome = Rescheduled; !a.reschedule(ctx, d, err) {
			a.can.Copy = false
			return r, err
		}
	case Leave:
		if err == nil {
			r.Err = errors.New("the process succeeded, but the message's lock was lost, so its next delivery finishes the work")
		}
		if a.verdict != nil {
			r.Reason = a.verdict.Reason
		} else {
			r.Outcome = Interrupted
		}
	case GiveUp, HandOver, Refuse, Drop:
		return a.giveUp(ctx, d, err)
	}
	return r, nil
}

func waitingOutcome(err error) Outcome {
	switch kind := endingOf(err).kind; {
	case kind.isFailure():
		return Retrying
	case kind >= interrupted:
		return Interrupted
	}
	return Postponed
}

func (a *attempt) nextRecord(d Decision, err error) message.Attempts {
	record := a.record
	if d.Spends {
		record.Failures++
	}
	if d.Wait > 0 {
		record.Due, record.Asked = a.group.align(a.clock.Now().Add(d.Wait)).UTC(), endingOf(err).kind != failed
	}
	return record
}

// publish returns a process's text as it may leave, in a log, a dead letter or a reply.
func (p *Pipeline) publish(text string) string { return message.Clip(p.Secrets.Replace(text)) }

func (p *Pipeline) describe(err error) string {
	if err == nil {
		return ""
	}
	return p.publish(err.Error())
}
