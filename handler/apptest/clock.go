package apptest

import (
	"slices"
	"sync"
	"time"

	"github.com/sbfunc/sbfunc/internal/tool/localbus"
)

// clock is the bus's time, as the handler and the timers see it. It also knows who works and who waits for it.
type clock struct {
	bus *localbus.Bus

	mu      sync.Mutex // the bus takes it while locked, so never call the bus under it
	alarms  []*alarm   // in the order in which they are due
	running int        // invocations and timers
	changed chan struct{}
}

// An alarm ends a hold, or else runs a timer.
type alarm struct {
	due   time.Time
	hold  chan time.Time
	early <-chan struct{} // closed if the hold has ended before its time, as when the throttle lifts
	timer func()
}

// holds is false as soon as a hold has ended early, though its message may not have woken yet.
func (a *alarm) holds() bool {
	select {
	case <-a.early:
		return false
	default:
		return a.hold != nil
	}
}

func (c *clock) Now() time.Time { return c.bus.Now() }

// After is how the handler holds a message.
func (c *clock) After(d time.Duration, early <-chan struct{}) (<-chan time.Time, func()) {
	a := &alarm{due: c.Now().Add(d), hold: make(chan time.Time, 1), early: early}
	c.set(a)
	return a.hold, func() {
		c.change(func() { c.alarms = slices.DeleteFunc(c.alarms, func(other *alarm) bool { return other == a }) })
	}
}

func (*clock) Pause(time.Duration) time.Duration { return 0 }

// At is how the host runs a timer.
func (c *clock) At(due time.Time, f func()) { c.set(&alarm{due: due, timer: f}) }

func (c *clock) set(a *alarm) {
	c.change(func() {
		i, _ := slices.BinarySearchFunc(c.alarms, a.due, func(a *alarm, due time.Time) int { return a.due.Compare(due) })
		c.alarms = slices.Insert(c.alarms, i, a)
	})
	c.ring()
}

// ring ends the waits that are due.
func (c *clock) ring() {
	now := c.Now()
	c.change(func() {
		for ; len(c.alarms) > 0 && !c.alarms[0].due.After(now); c.alarms = c.alarms[1:] {
			a := c.alarms[0]
			if a.hold != nil {
				a.hold <- now
				continue
			}
			c.running++
			go func() {
				a.timer()
				c.change(func() { c.running-- })
			}()
		}
	})
}

// step moves on to the next time at which something is due, or to end if that is sooner.
func (c *clock) step(end time.Time) {
	if due, ok := c.bus.NextDue(); ok && due.Before(end) {
		end = due
	}
	c.mu.Lock()
	if len(c.alarms) > 0 && c.alarms[0].due.Before(end) {
		end = c.alarms[0].due
	}
	c.mu.Unlock()
	c.bus.Advance(max(end.Sub(c.Now()), 1))
	c.ring()
}

// busy counts an invocation until done is called.
func (c *clock) busy() (done func()) {
	c.change(func() { c.running++ })
	return func() { c.change(func() { c.running-- }) }
}

// load returns how many invocations and timers run, and how many messages they hold.
func (c *clock) load() (running, held int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, a := range c.alarms {
		if a.holds() {
			held++
		}
	}
	return c.running, held
}

// nextChange returns a channel that is closed when anything has happened here or on the bus.
func (c *clock) nextChange() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.changed == nil {
		c.changed = make(chan struct{})
	}
	return c.changed
}

func (c *clock) notify() { c.change(func() {}) }

func (c *clock) change(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f()
	if c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
}
