package standalone

import (
	"sync"
	"time"

	"github.com/sbfunc/sbfunc/internal/pipeline"
)

// A batch that has its minimum still takes the messages that follow within batchGap
// of each other, as the host's does, but for no longer than batchLinger.
const (
	batchGap    = 20 * time.Millisecond
	batchLinger = 250 * time.Millisecond
)

// runBatches runs one batch at a time, as the host does. Unlike the host, it settles
// each message as it ends, and does not keep the next batch waiting for a hold.
func (l *listener) runBatches(way *pipeline.Way, waiting <-chan *parcel) {
	for first := range waiting {
		batch := l.gather(first, waiting)
		var busy sync.WaitGroup
		busy.Add(len(batch))
		for i := range batch {
			batch[i].Arrived, batch[i].Idle = time.Now(), busy.Done
		}
		l.running.Go(func() { l.Pipeline.Handle(l.working, way, batch...) })
		busy.Wait()
	}
}

func (l *listener) gather(first *parcel, waiting <-chan *parcel) []pipeline.Delivery {
	batch := []pipeline.Delivery{first.Delivery}
	timer := time.NewTimer(l.host.MaxBatchWait)
	defer timer.Stop()
	add := func() bool {
		m, ok := next(waiting, timer.C)
		if ok {
			batch = append(batch, m.Delivery)
		}
		return ok
	}
	for len(batch) < l.host.MinBatchSize {
		if !add() {
			return batch
		}
	}
	for end := time.Now().Add(batchLinger); len(batch) < l.host.MaxBatchSize; {
		timer.Reset(min(batchGap, time.Until(end)))
		if !add() {
			break
		}
	}
	return batch
}

// next prefers a message that is there to a timeout that has passed.
func next(waiting <-chan *parcel, timeout <-chan time.Time) (m *parcel, ok bool) {
	select {
	case m, ok = <-waiting:
	default:
		select {
		case m, ok = <-waiting:
		case <-timeout:
		}
	}
	return m, ok
}
