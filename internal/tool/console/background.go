package console

import (
	"context"
	"sync"
	"time"
)

// background runs what outlasts a request.
type background struct {
	ctx    context.Context
	cancel context.CancelFunc
	now    func() time.Time

	mu      sync.Mutex // orders start and stop
	running sync.WaitGroup
}

func newBackground(now func() time.Time) *background {
	b := &background{now: now}
	b.ctx, b.cancel = context.WithCancel(context.Background())
	return b
}

// A task is one piece of background work. The zero task has ended.
type task struct {
	cancel context.CancelFunc
	done   chan struct{}
}

// start does not run f once the console has closed.
func (b *background) start(f func(context.Context)) task {
	b.mu.Lock()
	defer b.mu.Unlock()
	ctx, cancel := context.WithCancel(b.ctx)
	t := task{cancel, make(chan struct{})}
	if ctx.Err() == nil {
		b.running.Go(func() {
			defer close(t.done)
			defer cancel()
			f(ctx)
		})
	}
	return t
}

func (b *background) stop() {
	b.mu.Lock()
	b.cancel()
	b.mu.Unlock()
	b.running.Wait()
}

// moment is how long a page waits for a task, so that a quick one never shows as loading.
const moment = 250 * time.Millisecond

// await waits until the tasks have ended, for a moment at most.
func await(tasks ...task) {
	deadline := time.After(moment)
	for _, t := range tasks {
		if t.done == nil {
			continue
		}
		select {
		case <-t.done:
		case <-deadline:
			return
		}
	}
}
