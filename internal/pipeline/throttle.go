package pipeline

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

// throttleInterval is the time from one turn to the next while the throttle is on.
const throttleInterval = time.Second

// throttle keeps an outage from using up every new message's attempts. Once enough
// first attempts in a row have failed, it gives one turn a second until one succeeds.
type throttle struct {
	after    int // 0: never
	clock    Clock
	log      *slog.Logger
	metrics  *metrics
	stopping context.Context
	// A turn is a value received from one of these. A channel serves its waiters in order.
	firsts, retries chan struct{}

	mu       sync.Mutex
	failures int
	lifted   chan struct{} // closed and replaced when a success lifts the throttle
}

func newThrottle(stopping context.Context, after int, clock Clock, log *slog.Logger, m *metrics) *throttle {
	return &throttle{after: after, clock: clock, log: log, metrics: m, stopping: stopping, firsts: make(chan struct{}), retries: make(chan struct{}), lifted: make(chan struct{})}
}

func (t *throttle) state() (on bool, lifted <-chan struct{}) {
	if t.after == 0 {
		return false, nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.failures >= t.after, t.lifted
}

func (t *throttle) isOn() bool {
	on, _ := t.state()
	return on
}

func (t *throttle) nextLift() <-chan struct{} {
	_, lifted := t.state()
	return lifted
}

// record learns from how a run ended. A failure that names its reason is the message's own fault, and teaches nothing.
func (t *throttle) record(ctx context.Context, a *attempt, err error) {
	if t.after == 0 || a.Lease == nil {
		return
	}
	if err != nil {
		e, c := endingOf(err), a.call.Load()
		if a.number > 1 || e.kind != failed && e.kind != deferred || c != nil && c.counted.Swap(true) {
			return
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if err == nil {
		if t.failures >= t.after {
			t.log.InfoContext(ctx, "throttle lifted: a message has succeeded")
			t.metrics.add(ctx, throttled, -1)
			close(t.lifted)
			t.lifted = make(chan struct{})
		}
		t.failures = 0
	} else if t.failures++; t.failures == t.after {
		t.log.WarnContext(ctx, "throttle on: one message a second starts until one succeeds", "failuresInARow", t.failures)
		t.metrics.add(ctx, throttled, 1)
		go t.giveTurns(t.lifted)
	}
}

// giveTurns prefers first attempts, since the messages that have failed may be the only ones that do.
func (t *throttle) giveTurns(lifted <-chan struct{}) {
	for {
		select {
		case <-time.After(t.clock.Pause(throttleInterval)):
		case <-lifted:
			return
		case <-t.stopping.Done():
			return
		}
		select {
		case t.firsts <- struct{}{}:
			continue
		default:
		}
		select {
		case t.firsts <- struct{}{}:
		case t.retries <- struct{}{}:
		case <-lifted:
		case <-t.stopping.Done():
		}
	}
}

func (t *throttle) takeTurn(ctx context.Context, first bool, latest time.Time) error {
	on, lifted := t.state()
	if !on {
		return nil
	}
	turns := t.retries
	if first {
		turns = t.firsts
	}
	select {
	case <-turns:
	case <-lifted:
	case <-ctx.Done():
		return interrupt(whyCancelled(ctx))
	case <-time.After(time.Until(latest)):
		return tooLate(fmt.Errorf("%w for its turn under the throttle", errWaitedTooLong))
	}
	return nil
}

// sharedTurn is the one turn of messages that will make one call.
type sharedTurn struct {
	taken chan struct{}
	err   error
}

// awaitTurn returns at once unless the throttle is on.
func (a *attempt) awaitTurn(ctx context.Context, latest time.Time) error {
	switch {
	case a.Lease == nil || !a.throttle.isOn():
		return nil
	case !a.gathers.Load():
		return a.throttle.takeTurn(ctx, a.number == 1, latest)
	}
	a.group.mu.Lock()
	turn := a.gathering.turn
	first := turn == nil || a.unexpected // as after it was postponed
	if first {
		turn = &sharedTurn{taken: make(chan struct{})}
		a.gathering.turn = turn
	}
	a.group.mu.Unlock()
	if first {
		turn.err = a.throttle.takeTurn(a.group.ctx, a.number == 1, latest)
		close(turn.taken)
	}
	<-turn.taken
	return turn.err
}
