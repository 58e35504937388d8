package standalone

import (
	"cmp"
	"context"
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

// maxLinger bounds the wait for more places, before messages are asked for.
const maxLinger = 2 * time.Millisecond

// listenToMessages receives from an entity without sessions.
func (l *listener) listenToMessages(ctx context.Context) {
	atOnce := l.host.MaxConcurrentCalls
	if l.Function.Batch {
		atOnce = l.host.MaxBatchSize
	}
	stock := newStock(atOnce, l.host.PrefetchCount)
	defer close(stock.waiting)
	// Holds end only when receiving has, or their messages would come straight back.
	endHolds := make(chan struct{})
	defer close(endHolds)
	way := l.way(endHolds)
	if l.Function.Batch {
		l.running.Go(func() { l.runBatches(way, stock.waiting) })
	} else {
		for range cap(stock.turns) + cap(stock.finishing) {
			l.running.Go(func() { l.runSingly(way, stock) })
		}
	}

	stayConnected(ctx, l, servicebus.NewSource(l.Side).OpenReceiver, func(r *servicebus.Receiver, taken *sync.WaitGroup) error {
		in := &intake{listener: l, receiver: r, stock: stock, taken: taken}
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
	stock    *stock
	taken    *sync.WaitGroup
	// owed counts the messages that were asked for and have not come. The broker may send them at any time.
	owed int
	// linger is how long to wait for more places. The SDK cannot ask for more while it waits for
	// messages, so a place that is freed a moment too late stays empty for a whole round trip.
	linger time.Duration
}

func (in *intake) take(ctx context.Context, most int) error {
	reserved := in.stock.places.reserve(ctx, in.receiver.Broken(), most, in.linger)
	if reserved == 0 {
		return cmp.Or(ctx.Err(), in.receiver.Err())
	}
	asked := time.Now()
	received, err := in.receiver.Receive(ctx, reserved)
	if in.owed, in.linger = reserved-len(received), 0; in.owed == 0 {
		in.linger = min(time.Since(asked)/4, maxLinger)
	}
	in.stock.places.free(in.owed)
	for _, m := range received {
		in.stock.add(m, in.taken, in.log)
	}
	return err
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
func (l *listener) runSingly(way *pipeline.Way, stock *stock) {
	for p := stock.next(); p != nil; p = stock.next() {
		l.Pipeline.Handle(l.working, way, p.Delivery)
	}
}
