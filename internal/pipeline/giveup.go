package pipeline

import (
	"context"
	"errors"
	"fmt"

	"github.com/sbfunc/sbfunc/internal/message"
)

// giveUp is carryOut for a final failure.
func (a *attempt) giveUp(ctx context.Context, d Decision, err error) (r Result, undecided error) {
	if a.verdict == nil {
		if d.Reason == message.Expired && endingOf(err).kind != final {
			err = a.explainExpiry(err)
		}
		if undecided = a.giveUpInLedger(ctx, d, err); undecided != nil {
			return r, undecided
		}
		if err, undecided = a.runFinalFailure(ctx, d.Reason, err); undecided != nil {
			return r, undecided
		}
		a.verdict = &verdict{Verdict: message.Verdict{Reason: a.publish(d.Reason), Description: a.describe(err)}, attempt: a.number}
		a.forgetWork() // so that a resubmit runs as it would on any other instance
	}

	r = Result{Outcome: Failed, Reason: a.verdict.Reason, Err: err}
	switch d.Action {
	case GiveUp:
		if refusal := a.deadLetter(ctx); refusal != nil {
			a.remember(a.record)
			a.can.DeadLetter, a.lockLost = false, errors.Is(refusal, message.ErrLockLost)
			return r, DeadLetter(d.Reason, fmt.Errorf("dead-lettering failed, so another instance may run the process again: %w; the attempt failed with: %w", refusal, err))
		}
		r.Outcome = DeadLettered
	case HandOver: // the retry function sends the error reply
		if r.Outcome = HandedOver; !a.handOver(ctx) {
			a.can.HandOver = false
			return r, err
		}
		return r, nil
	case Refuse:
		if a.verdict.refused {
			r.Outcome = Skipped
			return r, nil
		}
		a.verdict.refused = true
		a.remember(a.record)
	}
	// Only now, so that no caller sees an error for a message that will run again.
	a.sendError(ctx)
	return r, nil
}
