package pipeline

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sbfunc/sbfunc/trigger"
)

// How long a process has to return once its context has ended. After a timeout
// that is just enough to hear its own error; after an interruption it may yet succeed.
const (
	timeoutGrace   = 200 * time.Millisecond
	interruptGrace = 5 * time.Second
)

// returned is what the user's code left: work, or an error.
type returned struct {
	work *work
	err  error
}

// run calls the process, and sets the delivery's work if it succeeds. It returns by
// the deadline even if the process does not, which then keeps its slot.
func (a *attempt) run(ctx context.Context) error {
	consumed := a.Lease != nil && !a.Lease.held()
	if consumed { // nobody would deliver it again, so only the program's own end stops it
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(context.WithoutCancel(ctx))
		defer cancel(nil)
		defer context.AfterFunc(a.Stopping, func() { cancel(ErrShutdown) })()
	}

	timeout, limitedBy := time.Until(a.budget.end), "what the host's functionTimeout and lock renewal leave"
	cutShort := a.waited
	if own := a.Function.Timeout; own > 0 && own < timeout {
		timeout, limitedBy, cutShort = own, "SBFUNC_TIMEOUT", false
	}
	a.deadline, a.ran = time.Now().Add(timeout), true
	processCtx, cancel := context.WithDeadline(ctx, a.deadline)
	defer cancel()

	r := a.orCommitted(ctx, a.await(processCtx, a.start(processCtx)))
	a.outbox.close()
	switch {
	case r.err == nil:
		a.work = r.work
		return nil
	case processCtx.Err() == nil:
		return r.err
	case errors.Is(processCtx.Err(), context.DeadlineExceeded) && !errors.Is(ctx.Err(), context.DeadlineExceeded):
		err := fmt.Errorf("timed out after %v (%s): %w", timeout.Round(time.Millisecond), limitedBy, r.err)
		switch {
		case endingOf(err).kind != failed:
		case cutShort:
			return tooLate(fmt.Errorf("%w; its wait had used some of that time, so it runs again", err))
		case a.queued.Load():
			return Postpone(0, fmt.Errorf("%w; its wait for the database had used some of that time, so it runs again", err))
		}
		return err
	}
	err := fmt.Errorf("%w: %w", whyCancelled(ctx), r.err)
	if consumed { // it cannot be given back, so the caller must hear that it failed
		return err
	}
	return interrupt(err)
}

func (a *attempt) start(ctx context.Context) <-chan returned {
	done := make(chan returned, 1)
	go a.callInto(ctx, a.Message.Data(a.lockedUntil()), done)
	return done
}

// callInto runs all of the user's code, and gives back the slot. It needs a goroutine of its own, which that code may end.
func (a *attempt) callInto(ctx context.Context, data *trigger.Data, done chan<- returned) {
	r := returned{err: errGoexit}
	a.metrics.add(ctx, running, 1)
	defer func() {
		a.metrics.add(ctx, running, -1)
		a.held.release(a.slots)
		done <- r
	}()
	if a.child != nil {
		r = a.runInChild(ctx, data)
		return
	}
	a.running = ctx
	r.err = callUser(func() error {
		result, err := a.Process(trigger.NewContext(ctx, data), data)
		a.outbox.close()
		if err == nil && a.committed.Load() == nil {
			r.work = a.collect(result)
		}
		return err
	})
}

func (a *attempt) await(ctx context.Context, done <-chan returned) returned {
	select {
	case r := <-done:
		return r
	case <-ctx.Done():
	}
	grace := min(timeoutGrace, a.budget.margin/8)
	if errors.Is(ctx.Err(), context.Canceled) {
		grace = min(interruptGrace, time.Until(a.budget.end))
	}
	select {
	case r := <-done:
		return r
	case <-time.After(grace):
	}
	if a.child != nil {
		return returned{err: errChildKilled}
	}
	go a.watch(ctx, done)
	return returned{err: errStillRunning}
}

// ErrShutdown is the cause with which a way in cancels its deliveries when the program stops.
var ErrShutdown = errors.New("the handler is shutting down")

var (
	errGoexit       = errors.New("the process called runtime.Goexit")
	errStillRunning = errors.New("the process ignores its context, and keeps its slot until it returns")
	errChildKilled  = errors.New("the process ignores its context, so the child in which it ran was killed")
)

func whyCancelled(ctx context.Context) error {
	if cause := context.Cause(ctx); !errors.Is(cause, context.Canceled) {
		return cause
	}
	return errors.New("the host hung up")
}
