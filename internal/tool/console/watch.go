package console

import (
	"context"
	"sync"
	"time"
)

const (
	shortestPause, longestPause = 2 * time.Second, 30 * time.Second
	// oldAfter is the age from which a page says how old its figures are.
	oldAfter = 10 * time.Second
)

// A timing says when something was last read, and so when to read it again.
type timing struct {
	began, ended time.Time     // ended is zero while the reading goes on
	tookBefore   time.Duration // by the reading before, or zero
}

func (t timing) Reading() bool { return !t.began.IsZero() && t.ended.IsZero() }

func (t timing) next(now time.Time) timing {
	return timing{began: now, tookBefore: t.ended.Sub(t.began)}
}

// isDue has the pause grow with the cost, to spare the broker. One slow reading does
// not count, since a broker that hung for a while is the one to ask again.
func (t timing) isDue(now time.Time, failed bool) bool {
	cost := t.ended.Sub(t.began)
	if t.tookBefore > 0 {
		cost = min(cost, t.tookBefore)
	}
	if failed {
		cost = 0
	}
	return !t.Reading() && now.Sub(t.ended) > min(max(10*cost, shortestPause), longestPause)
}

// A watch keeps the latest answer to something that pages ask again and again, so that no page waits for the bus.
type watch[T any] struct {
	mu       sync.Mutex
	timing   timing
	outdated bool
	last     answer[T]
	answered time.Time // when the reading of last.Value began
}

// An answer keeps its value after an error.
type answer[T any] struct {
	Value T
	freshness
}

// freshness says how far a page can trust a value.
type freshness struct {
	Known bool
	Age   time.Duration
	Slow  bool // a reading has been under way for long
	Err   error
}

func (f freshness) Old() bool { return f.Known && f.Age > oldAfter }

// Current reports whether the value may be shown as the present state.
func (f freshness) Current() bool { return f.Known && !f.Old() && f.Err == nil }

// refresh starts a reading if one is due. The task has ended if none was.
func (w *watch[T]) refresh(work *background, read func(context.Context) (T, error)) task {
	w.mu.Lock()
	defer w.mu.Unlock()
	now := work.now()
	if w.timing.Reading() || !w.outdated && !w.timing.isDue(now, w.last.Err != nil) {
		return task{}
	}
	w.timing, w.outdated = w.timing.next(now), false
	return work.start(func(ctx context.Context) {
		value, err := read(ctx)
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.last.Err, w.timing.ended = err, work.now(); err == nil {
			w.last.Value, w.last.Known, w.answered = value, true, now
		}
	})
}

func (w *watch[T]) answer(now time.Time) answer[T] {
	w.mu.Lock()
	defer w.mu.Unlock()
	a := w.last
	if a.Known {
		a.Age = now.Sub(w.answered)
	}
	a.Slow = w.timing.Reading() && now.Sub(w.timing.began) > oldAfter
	return a
}

// outdate has the next refresh read, due or not.
func (w *watch[T]) outdate() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.outdated = true
}
