package pipeline

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

const (
	// suspectAfter is how many of a message's deliveries must end with no record. The
	// host stops at the third crash, so there is no room for another.
	suspectAfter = 2
	// quarantineTime is how long a child's crash keeps every message in a child, and
	// how long none is tried after one could not start.
	quarantineTime = time.Minute
	maxChildren    = 8
)

// Quarantine says when an instance's processes run in children: while it has a
// suspect, and for a while after a child has crashed.
type Quarantine struct {
	start  func(context.Context) (Child, error)
	places chan struct{}

	mu             sync.Mutex
	suspects       int
	until, nextTry time.Time
}

// NewQuarantine returns a quarantine whose children come from start.
func NewQuarantine(start func(context.Context) (Child, error)) *Quarantine {
	return &Quarantine{start: start, places: make(chan struct{}, maxChildren)}
}

func (q *Quarantine) isOn() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.suspects == 0 && q.until.IsZero() {
		return false
	}
	now := time.Now()
	return (q.suspects > 0 || now.Before(q.until)) && !now.Before(q.nextTry)
}

func (q *Quarantine) change(f func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	f()
}

func (d *delivery) isSuspect() bool { return d.record.Crashed || d.lost() >= suspectAfter }

// raiseSuspicion passes over a message whose process will not run again.
func (d *delivery) raiseSuspicion() {
	if q := d.Quarantine; q != nil && !d.suspected && d.isSuspect() && d.work == nil && d.verdict == nil {
		d.suspected = true
		q.change(func() { q.suspects++ })
	}
}

func (d *delivery) clearSuspicion() {
	if q := d.Quarantine; d.suspected {
		d.suspected = false
		q.change(func() { q.suspects-- })
	}
}

// startChild gives the attempt a child if the quarantine is on.
func (a *attempt) startChild(ctx context.Context, latest time.Time) error {
	q := a.Quarantine
	for q != nil && a.Lease != nil && q.isOn() {
		select {
		case q.places <- struct{}{}:
		case <-time.After(time.Second): // by which the quarantine may be over
			if time.Now().After(latest) {
				return tooLate(fmt.Errorf("%w for one of the %d children", errWaitedTooLong, maxChildren))
			}
			continue
		case <-ctx.Done():
			return interrupt(whyCancelled(ctx))
		}

		starting, cancel := context.WithDeadline(ctx, a.budget.lastStart(0))
		child, err := q.start(starting)
		cancel()
		if err == nil {
			a.child = child
			return nil
		}
		if <-q.places; ctx.Err() != nil {
			return interrupt(whyCancelled(ctx))
		}
		a.logLine(ctx, slog.LevelError, "the message is not isolated, because a second copy of the program did not reach handler.Start", a.appendError(nil, err)...)
		q.change(func() { q.nextTry = time.Now().Add(quarantineTime) })
	}
	return nil
}

func (a *attempt) closeChild() {
	if a.child != nil {
		go func() {
			a.child.Close()
			<-a.Quarantine.places
		}()
	}
}
