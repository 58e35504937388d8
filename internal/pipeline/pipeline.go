// Package pipeline takes a message from its arrival to its end, in three stages:
//
//	admit   opens a copy, counts the failures, and takes a turn and a slot
//	run     calls the user's code and nothing else, and returns effects or an error
//	finish  sends the effects, and carries out what [Decide] chooses
//
// It knows of whoever delivered the message only what a [Way] says.
package pipeline

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"

	"github.com/sbfunc/sbfunc/internal/format/redact"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/settings"
	"github.com/sbfunc/sbfunc/trigger"
)

// Process does the work for one message. Its result is a [message.Reply], or the body of one.
type Process = func(context.Context, *trigger.Data) (any, error)

// Sender sends to the broker. It returns by its context's deadline, and retries
// passing faults until then. Its errors wrap those of package message.
type Sender interface {
	// Send sends in order, and returns how many messages the broker has accepted.
	Send(ctx context.Context, entity string, messages ...*message.Message) (sent int, err error)
}

// openAhead has a sender that keeps links start to open the one to entity. That takes 15 round
// trips, which then pass while the process runs.
func openAhead(s Sender, entity string) {
	if links, ok := s.(interface{ Prepare(entity string) }); ok && entity != "" {
		links.Prepare(entity)
	}
}

// Config is what a pipeline is made of.
type Config struct {
	Function settings.Function
	Process  Process
	// FinalFailure runs before a message is given up. It may be nil.
	FinalFailure FinalFailure
	// Sender sends replies and copies, in the trigger's namespace.
	Sender      Sender
	Destination Destination
	Log         *slog.Logger
	Providers   Providers
	// Secrets are hidden wherever a process's text leaves. It may be nil.
	Secrets *redact.Redactor
	// Quarantine is shared by an instance's pipelines. If it is nil, no process runs in a child.
	Quarantine *Quarantine
	// Clock is the real one if it is nil.
	Clock Clock

	// Stopping ends when the program is told to stop. It may be nil.
	Stopping context.Context
	// Restart asks for a new program, which alone can free the slots of stuck processes. It may be nil.
	Restart func(why error)
}

// Pipeline handles the messages of one function. It is safe for concurrent use.
type Pipeline struct {
	Config
	telemetry *telemetry
	// functionLedger is nil unless the process has one as its label.
	functionLedger *Ledger
	metrics        *metrics

	// slots bound the running processes, and callSlots the calls of a [BatchFunc]. With
	// one bound for both, a call could wait for messages that middleware holds until it ends.
	slots, callSlots chan struct{}
	// gathers means that the process has reached a BatchFunc, and so probably will again.
	gathers  atomic.Bool
	stuck    stuckProcesses
	throttle *throttle
	holds    holds
	memory   *memory
	// lock is the function's own entity's, and retryLock its retry queue's.
	lock, retryLock lockDuration
}

// New returns the pipeline of one function.
func New(c Config) *Pipeline {
	c.Log = c.Log.With("function", c.Function.Name)
	c.Stopping = cmp.Or(c.Stopping, context.Background())
	c.Clock = cmp.Or(c.Clock, Clock(realClock{}))
	t := newTelemetry(c.Function, c.Providers)
	return &Pipeline{
		Config:    c,
		telemetry: t,
		metrics:   t.metrics,
		slots:     make(chan struct{}, c.Function.MaxConcurrent),
		callSlots: make(chan struct{}, c.Function.MaxConcurrent),
		lock:      lockDuration{known: c.Function.LockDuration},
		retryLock: lockDuration{known: c.Function.LockDuration},
		throttle:  newThrottle(c.Stopping, c.Function.ThrottleAfter, c.Clock, c.Log, t.metrics),
		memory:    newMemory(),

		functionLedger: LedgerOf(c.Process),
	}
}

// Handle takes messages that arrived together to their ends, each with its own outcome, and
// returns their results in order. Cancelling ctx interrupts them, which spends no attempt.
func (p *Pipeline) Handle(ctx context.Context, way *Way, in ...Delivery) []Result {
	deliveries := p.open(ctx, way, in)
	results := make([]Result, len(in))
	inParallel(len(in), func(i int) { results[i] = deliveries[i].deliver(ctx) })
	for i := range deliveries {
		deliveries[i].Lease.Release()
	}
	return results
}

// inParallel calls f for each number below n. A new goroutine costs more than a quick
// attempt, so each worker takes number after number. A spare one is always ready to
// start, so a call that waits delays no other.
func inParallel(n int, f func(i int)) {
	if n == 1 {
		f(0)
		return
	}
	var (
		workers  sync.WaitGroup
		taken    atomic.Int64
		hasSpare atomic.Bool
		work     func()
	)
	work = func() {
		hasSpare.Store(false)
		for i := int(taken.Add(1)) - 1; i < n; i = int(taken.Add(1)) - 1 {
			if !hasSpare.Swap(true) {
				workers.Go(work)
			}
			f(i)
		}
	}
	work()
	workers.Wait()
}
