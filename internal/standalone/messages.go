package standalone

import (
	"cmp"
	"context"
	"sync"
	"time"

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
	waiting := make(chan *lease, cap(places))
	defer close(waiting)
	// Holds end only when receiving has, or their messages would come straight back.
	holding, endHolds := context.WithCancel(context.WithoutCancel(ctx))
	defer endHolds()
	if l.Function.Batch {
		l.running.Go(func() { l.runBatches(holding, waiting) })
	} else {
		for range atOnce {
			l.running.Go(func() { l.runSingly(holding, waiting) })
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
	waiting  chan<- *lease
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
		in.waiting <- in.newLease(m, in)
	}
	return err
}

func (in *intake) release() {
	in.places.free(1)
	in.taken.Done()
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
func (l *listener) runSingly(holding context.Context, waiting <-chan *lease) {
	for m := range waiting {
		if !m.dropIfLost() {
			m.end(holding, l.Pipeline.Handle(l.working, m.delivery()))
		}
	}
}
