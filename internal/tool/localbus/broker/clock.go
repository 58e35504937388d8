package broker

import (
	"cmp"
	"sync"
	"time"

	"github.com/tidwall/btree"

	"github.com/sbfunc/sbfunc/internal/format/duration"
)

// A clock runs all of a broker's alarms from one timer. So a million waiting messages do not
// become a million goroutines, and those that are due together keep their order.
type clock struct {
	lock    sync.Locker // the broker's: held by callers, and taken to ring
	started time.Time
	ahead   time.Duration // of the system's clock
	paused  bool          // only advance moves it
	alarms  *btree.BTreeG[*alarm]
	count   uint64
	timer   *time.Timer
	wakeAt  time.Duration // when the timer fires, or duration.Max
}

type alarm struct {
	clock  *clock
	due    time.Duration // since the clock started
	number uint64
	ring   func()
}

func newClock(lock sync.Locker) *clock {
	earlier := func(a, b *alarm) bool {
		return cmp.Or(cmp.Compare(a.due, b.due), cmp.Compare(a.number, b.number)) < 0
	}
	c := &clock{lock: lock, started: time.Now(), wakeAt: duration.Max}
	c.alarms = btree.NewBTreeGOptions(earlier, btree.Options{NoLocks: true})
	c.timer = time.AfterFunc(duration.Max, c.wake)
	return c
}

func (c *clock) now() time.Time {
	if c.paused {
		return c.started.Add(c.ahead)
	}
	return time.Now().Add(c.ahead)
}

func (c *clock) elapsed() time.Duration { return c.now().Sub(c.started) }

// at calls ring with the broker locked once the time has come, unless it is cancelled first.
func (c *clock) at(when time.Time, ring func()) *alarm {
	c.count++
	a := &alarm{clock: c, due: when.Sub(c.started), number: c.count, ring: ring}
	c.alarms.Set(a)
	c.wakeBy(a.due)
	return a
}

func (a *alarm) cancel() {
	if a != nil {
		a.clock.alarms.Delete(a)
	}
}

func (c *clock) wakeBy(due time.Duration) {
	if due < c.wakeAt && !c.paused {
		c.wakeAt = due
		c.timer.Reset(due - c.elapsed())
	}
}

func (c *clock) wake() {
	c.lock.Lock()
	defer c.lock.Unlock()
	c.ringDue()
}

// advance stops at each alarm on the way, so that what an alarm starts is timed from then.
func (c *clock) advance(d time.Duration) {
	for d > 0 {
		step := d
		if next, ok := c.alarms.Min(); ok {
			step = min(d, max(next.due-c.elapsed(), 0))
		}
		c.ahead += step
		d -= step
		c.ringDue()
	}
}

func (c *clock) ringDue() {
	c.wakeAt = duration.Max
	now := c.elapsed()
	for a, ok := c.alarms.Min(); ok; a, ok = c.alarms.Min() {
		if a.due > now {
			c.wakeBy(a.due)
			return
		}
		c.alarms.PopMin()
		a.ring()
	}
}

func (c *clock) stop() {
	c.timer.Stop()
	c.alarms.Clear()
}
