// Package pipeline takes one delivery of a message from arrival to its outcome:
// it runs the process, has package outcome decide, and carries the decision out.
package pipeline

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/google/uuid"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/sbfunc/sbfunc/internal/invocation"
	"github.com/sbfunc/sbfunc/internal/outgoing"
	"github.com/sbfunc/sbfunc/internal/settings"
	"github.com/sbfunc/sbfunc/internal/telemetry"
	"github.com/sbfunc/sbfunc/trigger"
)

// Process does the work for one message.
type Process = func(context.Context, *trigger.Data) (any, error)

// SidePath does at the broker what the host cannot. Each call returns by its
// context's deadline, and retries passing faults until then.
type SidePath interface {
	// RenewLock returns when the renewed lock ends.
	RenewLock(ctx context.Context, token uuid.UUID) (time.Time, error)
	Complete(ctx context.Context, token uuid.UUID) error
	DeadLetter(ctx context.Context, token uuid.UUID, reason, description string) error
	Send(ctx context.Context, entity string, r outgoing.Message) error
}

// ErrLockLost is what a SidePath wraps when the lock token is no longer good.
var ErrLockLost = errors.New("the message's lock was lost")

// Outcome says how an attempt ended, in logs and metrics.
type Outcome string

// Only Completed lets the host complete the message.
const (
	Completed    Outcome = "completed"
	Retrying     Outcome = "retry"
	DeadLettered Outcome = "dead-lettered"
	// Failed is final without a dead letter of ours: the message was consumed, is
	// in a session, or came from a manual run.
	Failed Outcome = "failed"
	// Skipped is the redelivery of a session's message that has failed for good.
	Skipped     Outcome = "skipped"
	Interrupted Outcome = "interrupted"
)

// Result is how an attempt ended.
type Result struct {
	Outcome Outcome
	Reason  string
	Err     error
	// Hold is how long to wait before answering the host, which spaces the retries.
	Hold time.Duration
}

// Pipeline handles the messages of one function. It is safe for concurrent use.
type Pipeline struct {
	function  settings.Function
	process   Process
	side      SidePath
	log       *slog.Logger
	telemetry *telemetry.Function

	slots chan struct{}
	lock  lockDuration
	// verdicts are the final failures in sessions, by the message's key.
	verdicts *lru.Cache[string, Result]
}

// maxVerdicts far exceeds the sessions that one host can hold, each of which has
// at most one message that is still being redelivered.
const maxVerdicts = 4096

// New returns the pipeline of function f.
func New(f settings.Function, process Process, side SidePath, log *slog.Logger, providers telemetry.Providers) *Pipeline {
	verdicts, _ := lru.New[string, Result](maxVerdicts) // fails only for a size below 1
	return &Pipeline{
		function:  f,
		process:   process,
		side:      side,
		log:       log.With("function", f.Name),
		telemetry: telemetry.NewFunction(f.Function, providers),
		slots:     make(chan struct{}, f.MaxConcurrent),
		lock:      lockDuration{known: f.LockDuration},
		verdicts:  verdicts,
	}
}

// Handle makes one attempt at m, and logs how it ended. Cancelling ctx interrupts
// the attempt, which is then not held against the message.
func (p *Pipeline) Handle(ctx context.Context, m *invocation.Message, invocationID string, arrived time.Time) Result {
	ctx, span := p.telemetry.Start(ctx, m)
	d := &delivery{Pipeline: p, message: m, invocationID: invocationID, arrived: arrived, span: span}
	d.learnLockDuration(ctx)
	d.budget = newBudget(p.function, arrived, p.lock.get())

	result := d.handle(ctx)
	result.Hold = max(min(result.Hold, time.Until(d.budget.end)), 0)

	took := time.Since(arrived)
	d.logResult(ctx, result, took)
	p.telemetry.End(ctx, span, string(result.Outcome), result.Reason, result.Err, took)
	return result
}
