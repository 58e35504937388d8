package apptest

import (
	"context"
	"sync"

	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/trigger"
)

// RunTwice has each message that succeeds from now on delivered once more, as when the
// handler crashes after its sends and before the message is completed. Use it to show that a
// process is idempotent. It does not repeat a timer, or a message that is consumed immediately.
func (a *App) RunTwice() {
	a.repeats.mu.Lock()
	defer a.repeats.mu.Unlock()
	if a.repeats.succeeded == nil {
		a.repeats.succeeded, a.repeats.repeated = map[string]bool{}, map[place]bool{}
	}
}

// repeats picks the completions to lose. A failure that has gone to a retry queue is completed too, and is not one of them.
type repeats struct {
	mu        sync.Mutex
	succeeded map[string]bool // by lock token; nil until RunTwice
	repeated  map[place]bool
}

type place struct {
	entity         string
	sequenceNumber int64
}

func (r *repeats) watch(next pipeline.Process) pipeline.Process {
	return func(ctx context.Context, data *trigger.Data) (any, error) {
		token := data.LockToken() // the process may change its data
		result, err := next(ctx, data)
		r.mu.Lock()
		defer r.mu.Unlock()
		if err == nil && r.succeeded != nil {
			r.succeeded[token] = true
		}
		return result, err
	}
}

func (r *repeats) due(entity string, m broker.Message) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	at := place{entity, m.SequenceNumber}
	if !r.succeeded[m.LockToken.String()] || r.repeated[at] {
		return false
	}
	r.repeated[at] = true
	return true
}
