package standalone

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/servicebus"
)

// At a stop, no more messages are taken to be on their way once none has come for
// windDownQuiet, or at windDownLimit. That must be well within the drain time, or an
// interrupted message would come straight back.
const (
	windDownQuiet = 250 * time.Millisecond
	windDownLimit = 2 * time.Second
)

// listenToMessages receives from an entity without sessions. A message has its place
// from before it is asked for until it is settled, so that a backlog stays with the broker.
func (l *listener) listenToMessages(ctx context.Context) {
	atOnce := l.host.MaxConcurrentCalls
	if l.Function.Batch {
		atOnce = l.host.MaxBatchSize
	}
	places := make(room, atOnce+l.host.PrefetchCount)
	waiting := make(chan pipeline.Delivery, cap(places))
	defer close(waiting)
	// Holds end only when receiving has, or their messages would come straight back.
	endHolds := make(chan struct{})
	defer close(endHolds)
	way := l.way(endHolds)
	if l.Function.Batch {
		l.running.Go(func() { l.runBatches(way, waiting) })
	} else {
		for range atOnce {
			l.running.Go(func() { l.runSingly(way, waiting) })
		}
	}

	stayConnected(ctx, l, servicebus.NewSource(l.Side).OpenReceiver, func(r *servicebus.Receiver, taken *sync.WaitGroup) error {
		in := &intake{listener: l, receiver: r, places: places, waiting: waiting, taken: taken}
		for {
			err := in.take(ctx, servicebus.MaxReceive)
			if ctx.Err() != nil {
				in.windDown()
				return ctx.Err()
			}
			if err != nil {
				return err
			}
		}
	})
}

// intake fills a listener's free places from one receiver.
type intake struct {
	*listener
	receiver *servicebus.Receiver
	places   room
	waiting  chan<- pipeline.Delivery
	taken    *sync.WaitGroup
	// owed counts the messages that were asked for and have not come. The broker may send them at any time.
	owed int
}

func (in *intake) take(ctx context.Context, most int) error {
	reserved := in.places.reserve(ctx, in.receiver.Broken(), most)
	if reserved == 0 {
		return cmp.Or(ctx.Err(), in.receiver.Err())
	}
	received, err := in.receiver.Receive(ctx, reserved)
	in.owed = reserved - len(received)
	in.places.free(in.owed)
	in.taken.Add(len(received))
	for _, m := range received {
		in.waiting <- in.delivery(m)
	}
	return err
}

// delivery keeps m's lock, and its place, until it has ended.
func (in *intake) delivery(m servicebus.Received) pipeline.Delivery {
	lease := pipeline.NewLease(m.Lock).Keep(m.Lock, m.LockedUntil, in.log, slog.String("messageId", m.Message.MessageID))
	return pipeline.Delivery{Message: m.Message, Incomplete: m.Unreadable, Lease: lease, Ended: func() {
		lease.Release()
		in.places.free(1)
		in.taken.Done()
	}}
}

// windDown takes the messages that are on their way, and then refuses the rest that are
// owed. One that met a closed link would stay locked, and would spend a delivery.
func (in *intake) windDown() {
	limit, cancel := context.WithTimeout(context.Background(), windDownLimit)
	defer cancel()
	for in.owed > 0 {
		quiet, cancel := context.WithTimeout(limit, windDownQuiet)
		err := in.take(quiet, in.owed)
		cancel()
		if err != nil {
			in.receiver.Detach()
			return
		}
	}
}

// runSingly also runs the messages that are waiting when the program is told to stop:
// the SDK has no way to give one back that would not spend a delivery.
func (l *listener) runSingly(way *pipeline.Way, waiting <-chan pipeline.Delivery) {
	for d := range waiting {
		d.Arrived = time.Now() // so that its budget leaves out the time that it was prefetched
		l.Pipeline.Handle(l.working, way, d)
	}
}
