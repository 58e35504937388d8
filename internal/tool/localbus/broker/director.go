package broker

import (
	"cmp"
	"slices"
	"time"
)

// Director is a test that stages what happens on a broker. Its functions may be nil. They
// are called while the broker is locked, so they must be quick and not call back.
type Director struct {
	// Arriving returns what to take in the place of a message that a client has sent.
	Arriving func(m Message, now time.Time) Message
	// LosesCompletion reports whether to deliver a completed message again.
	LosesCompletion func(entity string, m Message) bool
}

// Direct hands a new broker over to d, and pauses its clock at a whole second: from now on, only
// Advance moves it. Locks keep to the system's clock, by which their holders renew them.
func (b *Broker) Direct(d Director) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.director, b.clock = d, newClock(&b.mu)
	b.clock.started, b.clock.paused = b.clock.started.Truncate(time.Second), true
}

// NextDue returns the first time at which the broker has something to do, if there is one.
func (b *Broker) NextDue() (due time.Time, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	next, ok := b.clock.alarms.Min()
	if !ok {
		return time.Time{}, false
	}
	return b.clock.started.Add(next.due), true
}

// Count is the state of one entity's messages.
type Count struct {
	Path              string
	Total             int
	Locked, Scheduled int
	// Ready are those that a receiver could get now, so none is behind a locked message of its session.
	Ready int
}

// Census counts, at one instant, each entity that holds a message. It is in the order of their paths.
func (b *Broker) Census() []Count {
	b.mu.Lock()
	defer b.mu.Unlock()
	var counts []Count
	for _, e := range b.entities {
		if e.messages.Len() == 0 {
			continue
		}
		c := Count{Path: e.path, Total: e.messages.Len(), Scheduled: e.scheduled, Locked: len(e.plain.locked), Ready: e.plain.available.Len()}
		for _, session := range e.sessions.Values() {
			if c.Locked += len(session.locked); len(session.locked) == 0 {
				c.Ready += session.available.Len()
			}
		}
		counts = append(counts, c)
	}
	slices.SortFunc(counts, func(a, b Count) int { return cmp.Compare(a.Path, b.Path) })
	return counts
}
