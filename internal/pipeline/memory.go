package pipeline

import (
	"fmt"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/sbfunc/sbfunc/internal/message"
)

const (
	// maxRemembered is twice the largest batch.
	maxRemembered = 20_000
	// maxKeptBytes bounds the effects that wait for a redelivery.
	maxKeptBytes = 64 << 20
)

// memory is what an instance knows of messages that the broker still has. Losing any of
// it, to a restart or to the bounds, only makes a process run again.
type memory struct {
	mu    sync.Mutex
	notes *simplelru.LRU[string, note]
	work  *simplelru.LRU[string, work]
	bytes int // of work
}

// note is about the deliveries of one message or copy.
type note struct {
	record  message.Attempts
	verdict *verdict
	// last is the latest that this instance has had, unless that was the first.
	last sighting
}

// sighting is a delivery's count, and how many of those before it may have crashed.
type sighting struct {
	deliveryCount int64
	lost          int
}

// verdict is a final failure that has not taken its message off the entity yet.
type verdict struct {
	message.Verdict
	attempt int
	// refused means that the caller has had its error reply, and the broker is to dead-letter the message.
	refused bool
}

func newMemory() *memory {
	m := new(memory)
	m.notes, _ = simplelru.NewLRU[string, note](maxRemembered, nil) // fails only for a size below 1
	m.work, _ = simplelru.NewLRU(maxRemembered, func(_ string, w work) { m.bytes -= w.size })
	return m
}

// recall takes the fuller of the message's own record and the instance's, and any verdict or finished work.
func (d *delivery) recall() {
	d.record = message.NewAttempts(d.arrived)
	if d.can.Record { // anywhere else, a record is forged or from the message's earlier life
		d.record = message.ReadAttempts(d.arrived)
	}
	if r := d.retry; r != nil {
		d.record.Crashed, d.record.Succeeded = d.record.Crashed || r.Crashed, d.record.Succeeded || r.Succeeded
		if r.Verdict != nil {
			d.verdict = &verdict{Verdict: *r.Verdict, attempt: int(r.Attempts)}
			return
		}
	}
	if d.isNew() {
		return
	}

	m, noteKey, workKey := d.memory, d.noteKey(), d.workKey()
	m.mu.Lock()
	defer m.mu.Unlock()
	n, _ := m.notes.Get(noteKey)
	if n.record.Fits(d.arrived) && n.record.Orderly >= d.record.Orderly {
		d.record = n.record
	}
	if n.verdict != nil {
		d.verdict = new(*n.verdict)
		d.can.HandOver = d.can.HandOver && !n.verdict.refused
	}
	if w, ok := m.work.Get(workKey); ok {
		d.work = new(w)
	}
	if d.arrived.DeliveryCount > 1 {
		n.last = d.follow(n.last)
		m.notes.Add(noteKey, n)
	}
}

// isNew reports whether the message cannot have been here before. Leaving a session spends no delivery.
func (d *delivery) isNew() bool { return d.Message.DeliveryCount == 1 && !d.way.Ordered }

// follow returns d's sighting. The last one did not crash this program, even if it left no record, as
// when its lock was lost. An outage would otherwise make suspects of all, and their children slow the recovery.
func (d *delivery) follow(last sighting) sighting {
	now := sighting{d.arrived.DeliveryCount, d.unrecorded()}
	if between := now.deliveryCount - last.deliveryCount - 1; last.deliveryCount > 0 {
		d.survived = max(now.lost-last.lost-int(max(between, 0)), 0)
		now.lost -= d.survived
	}
	return now
}

func (d *delivery) noteKey() string {
	if r := d.retry; r != nil {
		return fmt.Sprint(d.names().arrival, r.Resubmits, r.Copies)
	}
	return d.names().arrival
}

func (d *delivery) workKey() string { return d.names().arrival + d.names().identity.Revision }

func (d *delivery) remember(record message.Attempts) {
	m, key := d.memory, d.noteKey()
	m.mu.Lock()
	defer m.mu.Unlock()
	n, _ := m.notes.Get(key)
	n.record, n.verdict = record, d.verdict
	m.notes.Add(key, n)
}

// forgetNote follows the end of a message that will not come back.
func (d *delivery) forgetNote() {
	if d.Lease == nil || d.isNew() {
		return
	}
	m, key := d.memory, d.noteKey()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.notes.Remove(key)
}

// keepWork spares a redelivery the run, even one that overlaps this delivery.
func (d *delivery) keepWork() {
	if d.Lease == nil || d.work.size > maxKeptBytes {
		return
	}
	m, key := d.memory, d.workKey()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.work.Remove(key)
	d.work.kept = true
	m.work.Add(key, *d.work)
	for m.bytes += d.work.size; m.bytes > maxKeptBytes; {
		m.work.RemoveOldest()
	}
}

func (d *delivery) forgetWork() {
	if d.work == nil || !d.work.kept {
		return
	}
	m, key := d.memory, d.workKey()
	m.mu.Lock()
	defer m.mu.Unlock()
	m.work.Remove(key)
}
