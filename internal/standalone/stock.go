package standalone

import (
	"log/slog"
	"sync"
	"time"

	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/servicebus"
)

// maxFinishing leaves room for large batches below the 5,000 unsettled messages at which the broker ends a link.
const maxFinishing = 1000

// stock is the messages that a listener has taken. It bounds them, so that a backlog stays with the broker.
type stock struct {
	// A message has one of places from before it is asked for, and one of turns while it may run.
	places, turns room
	// Once its process has succeeded, it moves to finishing if that has room. Its reply and
	// its completion take two round trips, which the next message then need not wait for.
	finishing room
	waiting   chan *parcel
}

func newStock(atOnce, prefetch int) *stock {
	finishing := min(2*atOnce, maxFinishing)
	if atOnce == 1 { // whoever asks for one at a time wants what they send in order too
		finishing = 0
	}
	return &stock{
		places: make(room, atOnce+prefetch), turns: make(room, atOnce), finishing: make(room, finishing),
		waiting: make(chan *parcel, atOnce+prefetch),
	}
}

// parcel is a message in stock.
type parcel struct {
	pipeline.Delivery
	stock              *stock
	taken              *sync.WaitGroup
	hasTurn, finishing bool
}

// add takes a message for which a place is reserved. It keeps the lock, and counts in taken, until it has ended.
func (s *stock) add(m servicebus.Received, taken *sync.WaitGroup, log *slog.Logger) {
	taken.Add(1)
	p := &parcel{stock: s, taken: taken}
	p.Delivery = pipeline.Delivery{
		Message: m.Message, Incomplete: m.Incomplete, Succeeded: p.succeeded, Ended: p.ended,
		Lease: pipeline.NewLease(m.Lock).Keep(m.Lock, m.LockedUntil, log, slog.String("messageId", m.Message.MessageID)),
	}
	s.waiting <- p
}

// next waits for a turn, and then for a message to give it to. It returns nil once no more will come.
func (s *stock) next() *parcel {
	s.turns <- struct{}{}
	p := <-s.waiting
	if p == nil {
		s.turns.free(1)
		return nil
	}
	p.hasTurn, p.Arrived = true, time.Now() // its budget leaves out the time that it was prefetched
	return p
}

func (p *parcel) succeeded() {
	if p.finishing = p.stock.finishing.tryReserve(); p.finishing {
		p.makeWay()
	}
}

func (p *parcel) ended() {
	p.Lease.Release()
	if p.finishing {
		p.stock.finishing.free(1)
	} else {
		p.makeWay()
	}
	p.taken.Done()
}

func (p *parcel) makeWay() {
	if p.hasTurn {
		p.stock.turns.free(1)
	}
	p.stock.places.free(1)
}
