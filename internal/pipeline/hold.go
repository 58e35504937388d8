package pipeline

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

// awaitDue holds a message that has come back before its next attempt is due.
func (a *attempt) awaitDue(ctx context.Context) error {
	wait := a.waitLeft()
	if wait == 0 || a.verdict != nil {
		return nil
	}
	wait, a.waited = min(wait, time.Until(a.budget.end)), true
	a.Log.DebugContext(ctx, "holding until the next attempt is due", slog.String("messageId", a.Message.MessageID), slog.Duration("hold", wait))
	switch {
	case !a.hold(ctx, wait):
		cause := ErrShutdown
		if ctx.Err() != nil {
			cause = whyCancelled(ctx)
		}
		return interrupt(fmt.Errorf("its wait for the next attempt was cut short: %w", cause))
	case a.work == nil && a.budget.tooLateToRun():
		return &ending{kind: late, delay: a.waitLeft(), cause: errors.New("the process did not run, because its wait has left too little of the budget")}
	case a.retry == nil && a.work == nil && a.timeLeft() < 0:
		return interrupt(errors.New("the process did not run, because the message expired during its wait"))
	}
	return nil
}

// hold keeps the message under its lock, and reports false if a stop or a hang-up cut that short.
func (a *attempt) hold(ctx context.Context, wait time.Duration) bool {
	if a.holds.add(a.Function.HostSlots) {
		a.warnOfHolds(ctx)
	}
	defer a.holds.remove()
	a.metrics.add(ctx, held, 1)
	defer a.metrics.add(ctx, held, -1)
	a.group.split(ctx)
	a.idle()

	var lifted <-chan struct{}
	if r := a.record; r.Failures > 0 && !r.Asked && !r.RanEarly && a.verdict == nil {
		lifted = a.throttle.nextLift()
	}
	passed, stop := a.clock.After(wait, lifted)
	defer stop()
	select {
	case <-passed:
	case <-lifted:
		// The success may have been another tenant's, so the early run repeats the attempt that failed.
		a.record.Failures--
		a.record.Due, a.record.RanEarly = time.Time{}, true
	case <-a.way.EndHolds:
		return false
	case <-ctx.Done():
		return false
	}
	return true
}

func (p *Pipeline) warnOfHolds(ctx context.Context) {
	fix := "set " + p.Function.Setting("RETRY_QUEUE") + ", so that retries wait in a retry queue"
	switch {
	case p.Function.Sessions:
		fix = "a retry queue cannot keep a session's order, so raise maxConcurrentSessions in host.json"
	case p.Function.RetryQueue != "":
		fix = "earlier lines say why the retry queue was not used"
	}
	p.Log.WarnContext(ctx, "holds have taken every slot, so healthy messages wait: "+fix, "slots", p.Function.HostSlots)
}

// holds counts the messages that wait for a retry in one of the host's slots.
type holds struct {
	mu          sync.Mutex
	count       int
	nextWarning time.Time
}

// add reports whether to warn that this hold took the last slot, which it does once a minute at most.
func (h *holds) add(slots int) (warn bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.count++; h.count != slots || time.Now().Before(h.nextWarning) {
		return false
	}
	h.nextWarning = time.Now().Add(time.Minute)
	return true
}

func (h *holds) remove() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.count--
}
