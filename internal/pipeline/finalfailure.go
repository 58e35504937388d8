package pipeline

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v7"

	"github.com/sbfunc/sbfunc/trigger"
)

// Failure is why a message is given up. It has the fields of handler.Failure.
type Failure struct {
	Reason   string
	Err      error
	Attempts int
}

// FinalFailure is the user's clean-up for a message that is given up.
type FinalFailure = func(context.Context, *trigger.Data, Failure) error

// runFinalFailure returns the error to give the message up with, which has the clean-up's
// too if that kept failing. If a stop comes first, the message is not given up yet.
func (a *attempt) runFinalFailure(ctx context.Context, reason string, cause error) (err, undecided error) {
	if a.FinalFailure == nil || a.Lease == nil {
		return cause, nil
	}
	patient, cancel := a.budget.context(ctx, cleaningUp)
	defer cancel()
	deadline, _ := patient.Deadline()
	var (
		left *work
		last error
	)
	_, _ = backoff.Retry(patient, func() (struct{}, error) {
		if left == nil {
			left, last = a.callFinalFailure(patient, Failure{reason, cause, a.number})
		}
		if left != nil {
			last = a.sendAll(patient, cleaningUp, left)
		}
		if last != nil && (a.stopping(ctx) || endingOf(last).kind == final) {
			return struct{}{}, backoff.Permanent(last)
		}
		return struct{}{}, last
	}, backoff.WithBackOff(&pauses{backoff.NewExponentialBackOff(), a.clock, time.Until(deadline)}), backoff.WithNotify(func(err error, wait time.Duration) {
		a.logLine(ctx, slog.LevelWarn, "the clean-up after a final failure failed, and is tried again", a.appendError([]slog.Attr{slog.Duration("retryIn", wait.Round(time.Millisecond))}, err)...)
	}))
	if last == nil {
		return cause, nil
	}
	err = fmt.Errorf("%w; the clean-up after that failed too: %s", cause, last.Error())
	if a.stopping(ctx) && a.Lease.held() {
		return nil, interrupt(err)
	}
	return err, nil
}

// pauses is a back-off that ends when its waits add up to left, even on a clock that skips them.
type pauses struct {
	backoff.BackOff
	clock Clock
	left  time.Duration
}

func (p *pauses) NextBackOff() time.Duration {
	wait := p.BackOff.NextBackOff()
	if p.left -= wait; p.left < 0 {
		return backoff.Stop
	}
	return p.clock.Pause(wait)
}

// callFinalFailure returns by the end of ctx even if the user's code does not.
func (a *attempt) callFinalFailure(ctx context.Context, failure Failure) (*work, error) {
	c, data := &call{attempt: a, outbox: new(outbox)}, a.Message.Data(a.lockedUntil())
	defer c.outbox.close()
	done := make(chan error, 1)
	go func() {
		err := errGoexit
		defer func() { done <- err }()
		err = callUser(func() error { return a.FinalFailure(trigger.NewContext(NewContext(ctx, c), data), data, failure) })
	}()
	select {
	case err := <-done:
		if err != nil {
			return nil, err
		}
	case <-ctx.Done():
		return nil, errors.New("it did not return in time")
	}
	left := new(work)
	left.Sends = a.seal(c.outbox.sends(), " final ")
	return left, nil
}
