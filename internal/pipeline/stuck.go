package pipeline

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"
)

// stuckAfter is how far past its deadline a process may be before it counts as stuck, and not just as slow.
const stuckAfter = 2 * time.Second

// stuckProcesses are those that still hold a slot long after their deadline.
type stuckProcesses struct {
	mu         sync.Mutex
	deliveries []*delivery
}

// add returns the ids of all the stuck messages.
func (s *stuckProcesses) add(d *delivery) (ids []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deliveries = append(s.deliveries, d)
	for _, d := range s.deliveries {
		ids = append(ids, d.Message.MessageID)
	}
	return ids
}

func (s *stuckProcesses) remove(d *delivery) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.deliveries = slices.DeleteFunc(s.deliveries, func(other *delivery) bool { return other == d })
}

// watch follows a process that has outlived its attempt. Go cannot stop it, so only
// a restart frees its slot.
func (a *attempt) watch(ctx context.Context, done <-chan returned) {
	deadline, _ := ctx.Deadline()
	var r returned
	select {
	case r = <-done:
	case <-time.After(time.Until(deadline) + min(stuckAfter, a.budget.length/4)):
		if a.held.any() { // of a batch's messages, only the one that makes the call has one
			a.reportStuck(ctx)
			defer a.stuck.remove(a.delivery)
		}
		r = <-done
	}
	level, attrs := slog.LevelWarn, []slog.Attr{slog.Bool("succeeded", r.err == nil), slog.Duration("duration", time.Since(a.Arrived).Round(time.Millisecond))}
	if _, ok := errors.AsType[*panicError](r.err); ok {
		level = slog.LevelError
	}
	a.logLine(ctx, level, "the process returned after its attempt had ended, so its result is dropped", a.appendError(attrs, r.err)...)
}

func (a *attempt) reportStuck(ctx context.Context) {
	ids := a.stuck.add(a.delivery)
	if 2*len(ids) < cap(a.slots) || a.Restart == nil || a.Stopping.Err() != nil {
		return
	}
	a.Log.ErrorContext(ctx, "processes that ignore their deadline hold half of the slots, so the handler restarts",
		slog.Any("messageIds", ids), slog.Int("slots", cap(a.slots)))
	a.Restart(fmt.Errorf("the processes of %s are stuck: have them return when their context ends", a.Function.Name))
}
