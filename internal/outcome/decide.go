// Package outcome decides what becomes of a message after an attempt. It knows
// neither HTTP nor the SDK, and does nothing itself.
package outcome

import (
	"errors"
	"time"
)

// Action is what to do with the message.
type Action int

const (
	// Complete means that the work was done.
	Complete Action = iota
	// Retry gives the message back to the broker after Decision.Hold.
	Retry
	// GiveUp dead-letters the message under Decision.Reason.
	GiveUp
)

// Decision is the outcome of one attempt.
type Decision struct {
	Action Action
	Hold   time.Duration
	Reason string
}

// Policy is how a function treats failures.
type Policy struct {
	RetryOnError bool
	MaxAttempts  int
	// Delays are the holds in order, the last one repeating. Without any, each
	// hold is one lock duration.
	Delays []time.Duration
}

// Delivery is what the decision needs to know about the message.
type Delivery struct {
	// Count is the broker's delivery count, from 1, or 0 if it is not known.
	Count        int
	LockDuration time.Duration
	// Consumed means that the broker no longer has the message to retry.
	Consumed bool
	// Stuck means that nothing can dead-letter the message: it is in a
	// dead-letter queue already, or its lock token is not known.
	Stuck bool
}

// Decide returns the outcome of an attempt that ended with err.
func (p Policy) Decide(d Delivery, err error) Decision {
	if err == nil {
		return Decision{Action: Complete}
	}
	asked, _ := errors.AsType[*request](err)

	var reason string
	switch {
	case asked != nil && asked.reason != "":
		reason = asked.reason
	case d.Consumed, asked == nil && !p.RetryOnError:
		reason = ProcessFailed
	case d.Count >= p.MaxAttempts:
		reason = MaxAttemptsExceeded
	}

	switch {
	case reason != "" && (d.Consumed || !d.Stuck):
		return Decision{Action: GiveUp, Reason: reason}
	case asked != nil && asked.reason == "":
		return Decision{Action: Retry, Hold: asked.delay}
	case reason == "" && d.Count == 1:
		return Decision{Action: Retry}
	default:
		return Decision{Action: Retry, Hold: p.Hold(d), Reason: reason}
	}
}

// Hold returns the wait after a delivery's failure. The first of Delays belongs
// to delivery 2, because delivery 1 is normally retried at once.
func (p Policy) Hold(d Delivery) time.Duration {
	if len(p.Delays) == 0 {
		return d.LockDuration
	}
	return p.Delays[min(max(d.Count-2, 0), len(p.Delays)-1)]
}

// Outlasts returns how long a failing message is held over all its attempts, when
// no hold may be longer than longest.
func (p Policy) Outlasts(lockDuration, longest time.Duration) time.Duration {
	// The holds follow deliveries 2 to MaxAttempts-1. Past the listed ones, the last repeats.
	holds := max(p.MaxAttempts-2, 0)
	var total float64
	for i := range min(holds, len(p.Delays)+1) {
		hold := float64(min(p.Hold(Delivery{Count: i + 2, LockDuration: lockDuration}), longest))
		if i == len(p.Delays) {
			hold *= float64(holds - i)
		}
		total += hold
	}
	return time.Duration(min(total, 1<<62))
}
