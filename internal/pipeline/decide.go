package pipeline

import (
	"cmp"
	"time"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/settings"
)

// Action is what to do with the message.
type Action int

const (
	// Complete means that the work is done.
	Complete Action = iota
	// Again makes another attempt in this delivery, after the wait.
	Again
	// GiveBack abandons the message with its record, after the hold.
	GiveBack
	// Reschedule sends a copy that spends the wait in the retry queue.
	Reschedule
	// Leave does nothing: the message goes back with the host's answer, its session or its lock.
	Leave

	// GiveUp dead-letters the message.
	GiveUp
	// HandOver sends a copy that is dead-lettered in the retry queue.
	HandOver
	// Refuse fails each redelivery, until the broker dead-letters the message.
	Refuse
	// Drop ends a message that the broker no longer has.
	Drop
)

// Decision is the outcome of one attempt.
type Decision struct {
	Action Action
	// Spends means that the attempt counts as a failure.
	Spends bool
	// Wait is the time until the next attempt. Hold is the part that passes before the message is given back.
	Wait, Hold time.Duration
	// Reason is set if the failure is final.
	Reason string
}

// Abilities are what can be done with a message. One that fails is taken away, and the decision is made again.
type Abilities struct {
	// Record is abandoning it with its failures and its due time.
	Record     bool
	DeadLetter bool
	// Copy is having it wait in the retry queue.
	Copy             bool
	HandOver, Refuse bool
	GiveBackAlone    bool
	WaitInPlace      bool
	// LeaveAtStop means that abandoning it at a stop would cost a delivery more than leaving it.
	LeaveAtStop bool
}

// Facts are what the decision needs to know about the message.
type Facts struct {
	Can Abilities
	// Attempt counts from 1.
	Attempt     int
	Redelivered bool
	// Succeeded means that the process has succeeded, now or on an earlier attempt.
	Succeeded bool
	// Committed means that a ledger has its effects, so no retry runs the process again.
	Committed bool
	// Gone means that the broker no longer has the message to retry, or never had.
	Gone                          bool
	LockLost, Stopping, Throttled bool

	LockDuration time.Duration
	// TimeLeft is how long until the message expires: 0 if it never does, and negative if it has.
	TimeLeft time.Duration
	// BudgetLeft is the longest that this delivery can hold the message, and Spare the longest after which it could still run.
	BudgetLeft, Spare time.Duration
	// Ahead is how long the next delivery could wait, and then run for as long as this one did.
	Ahead time.Duration
}

// resendPause follows a send that failed for a passing reason, which was tried for a minute already.
const resendPause = time.Second

// Decide returns the outcome of an attempt that ended with err. It is pure: only carryOut acts on it.
func Decide(p settings.Policy, f Facts, err error) Decision {
	e := endingOf(err)
	switch {
	case f.LockLost:
		return Decision{Action: Leave}
	case err == nil:
		return Decision{Action: Complete}
	case e.kind >= interrupted:
		return f.notRun(e)
	}
	if reason := f.finalReason(p, e); reason != "" {
		return f.giveUp(p, reason)
	}
	return f.retry(p, e)
}

// finalReason returns "" if the message has another attempt.
func (f Facts) finalReason(p settings.Policy, e ending) string {
	switch {
	case e.kind == final:
		return e.reason
	case f.Gone, e.kind == failed && !p.RetryOnError && !f.Committed:
		return f.truthful(e, message.ProcessFailed)
	case e.kind.isFailure() && f.Attempt >= p.MaxAttempts:
		return f.truthful(e, message.MaxAttemptsExceeded)
	}
	return ""
}

// truthful keeps a dead letter from saying that work which has succeeded was not done.
func (f Facts) truthful(e ending, usual string) string {
	if f.Succeeded && e.reason != message.ReplyFailed {
		return message.SendFailed
	}
	return cmp.Or(e.reason, usual)
}

func (f Facts) giveUp(p settings.Policy, reason string) Decision {
	d := Decision{Reason: reason}
	switch {
	case f.Gone:
		d.Action = Drop
	case f.Can.DeadLetter:
		d.Action = GiveUp
	case f.Can.HandOver:
		d.Action = HandOver
	case f.Can.Refuse:
		d.Action = Refuse
	default:
		// It is never copied, since its dead letter may exist, and only the broker's answer be lost.
		wait := p.Hold(f.Attempt, f.LockDuration)
		if f.Can.Copy { // the delays were not chosen for a slot to wait out
			wait = min(wait, f.LockDuration)
		}
		d.Action, d.Hold = GiveBack, min(wait, f.BudgetLeft)
		d.Wait = d.Hold
	}
	return d
}

func (f Facts) retry(p settings.Policy, e ending) Decision {
	d, spare := Decision{Spends: e.kind.isFailure(), Wait: e.delay}, f.Spare
	switch {
	case e.kind == unsent: // only this instance has the effects, so no copy is made
		f.Can.Copy, d.Wait, spare = false, resendPause, f.BudgetLeft
	case e.kind != failed:
	case f.Attempt > 1 || f.Redelivered && !f.Can.Record: // without a record, it may have failed before
		d.Wait = p.Hold(f.Attempt, f.LockDuration)
	case f.Can.GiveBackAlone && !f.Throttled: // under the throttle it would take a first attempt's place
		f.Can.Copy = false
	}

	switch {
	case f.Can.Copy && f.TimeLeft != 0 && f.TimeLeft <= d.Wait:
		return f.giveUp(p, f.truthful(ending{}, message.Expired))
	case f.Can.Copy:
		d.Action = Reschedule
	case !d.Spends && f.Can.WaitInPlace && !f.Stopping && d.Wait <= spare: // which spares a delivery
		d.Action = Again
	default:
		// A wait that follows its record survives even a kill, so the next delivery takes all that it can.
		var ahead time.Duration
		if f.Can.Record {
			ahead = min(d.Wait, f.Ahead)
		}
		d.Action, d.Hold = GiveBack, min(d.Wait-ahead, f.BudgetLeft)
		d.Wait = d.Hold + ahead
	}
	return d
}

// notRun decides for a message that is not to blame.
func (f Facts) notRun(e ending) Decision {
	switch {
	case f.Gone, f.Stopping && f.Can.LeaveAtStop:
		return Decision{Action: Leave}
	case e.kind != interrupted && f.Can.Copy:
		return Decision{Action: Reschedule, Wait: e.delay}
	case e.kind == worn: // with no copy, it has to run as it is
		return Decision{Action: Again}
	}
	return Decision{Action: GiveBack}
}
