package pipeline

import (
	"context"
	"time"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/settings"
)

const (
	maxMargin = 30 * time.Second
	// sendPatience and settlePatience are how long a passing fault is retried.
	sendPatience   = time.Minute
	settlePatience = 30 * time.Second
	// forever stands in for no limit, and leaves room to add to it.
	forever = 100 * 365 * 24 * time.Hour
)

// budget is the time that one invocation may take. It ends a margin before the
// host would kill the handler or stop renewing the lock. Work that runs to the
// very end is not wasted: its reply and its dead letter may use that margin.
type budget struct {
	length time.Duration
	margin time.Duration
	end    time.Time
}

func newBudget(f *settings.Function, arrived time.Time, lockDuration time.Duration, inBatch bool) budget {
	renewal := f.MaxAutoLockRenewal
	switch {
	case f.ConsumeImmediately:
		renewal = app.Unlimited // the process needs no lock
	case inBatch:
		renewal = app.Unlimited // a batch's locks are renewed for as long as it takes
	case renewal == 0:
		renewal = lockDuration // renewal is off
	}
	limit := min(f.FunctionTimeout, renewal, forever)
	margin := min(limit/5, maxMargin)
	return budget{length: limit - margin, margin: margin, end: arrived.Add(limit - margin)}
}

// Budget returns the time that one invocation of f has for its wait, process and hold.
func Budget(f settings.Function, lockDuration time.Duration) time.Duration {
	return newBudget(&f, time.Time{}, lockDuration, f.Batch).length
}

// lastStart returns when it is too late to start a process. One started with no
// time left would fail, and the message would take the blame for the wait.
func (b budget) lastStart(timeout time.Duration) time.Time {
	if timeout == 0 {
		return b.end.Add(-b.length / 10)
	}
	return b.end.Add(-min(timeout, b.length/2))
}

// spare returns how long a message could still wait, and then have half of the budget to run.
func (b budget) spare() time.Duration { return time.Until(b.end) - b.length/2 }

// tooLateToRun allows for the wait's having been timed by another instance's clock.
func (b budget) tooLateToRun() bool { return b.spare() < -b.length/10 }

// step is a call to the broker or a ledger: how long it retries a passing fault, and how many
// sixths of the margin it may run past the budget. The last sixth is for the answer to the host.
type step struct {
	patience time.Duration
	sixths   time.Duration
}

// The steps, in the order in which they can follow each other.
var (
	sendingEffects = step{sendPatience, 1}
	sendingResult  = step{sendPatience, 2}
	consulting     = step{15 * time.Second, 2}
	recording      = step{15 * time.Second, 3}
	cleaningUp     = step{sendPatience, 3}
	peeking        = step{settlePatience, 3} // a first connection may take a whole try
	settling       = step{settlePatience, 4}
	sendingError   = step{sendPatience, 5}
	completing     = step{settlePatience, 5}
	abandoning     = step{10 * time.Second, 5} // the message returns even without it
)

// context returns the context of a step. It outlives ctx, so that neither a timeout
// nor a shutdown stops an outcome half-way.
func (b budget) context(ctx context.Context, s step) (context.Context, context.CancelFunc) {
	left := time.Until(b.end) + b.margin/6*s.sixths
	return context.WithTimeout(context.WithoutCancel(ctx), min(s.patience, left))
}
