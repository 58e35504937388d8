package pipeline_test

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/format/redact"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/program"
	"github.com/sbfunc/sbfunc/internal/scrape"
	"github.com/sbfunc/sbfunc/internal/settings"
	"github.com/sbfunc/sbfunc/reply"
	"github.com/sbfunc/sbfunc/trigger"
)

// These tests cover the timing and the order of steps, on a fake clock and a
// scripted side path. Those in tests/ cover each outcome on a real connection.

var (
	errFailed = errors.New("failed")
	// errStall makes a call on the side path wait for its deadline.
	errStall = errors.New("stall")
)

// rig is a pipeline with replies and retries on, and is its own side path and log.
type rig struct {
	*pipeline.Pipeline
	t        *testing.T
	scraped  *scrape.Endpoint
	sessions bool
	peek     func(context.Context, int64) (*message.Message, error)
	stopping context.Context
	stop     context.CancelCauseFunc

	mu          sync.Mutex
	faults      map[string]error // by step
	steps       []string
	sentIDs     []string
	copies      []message.Message
	replies     []message.Message
	modified    map[string]map[string]any // by message id
	description string
	log         strings.Builder
}

func newRig(t *testing.T, change func(*settings.Function), process pipeline.Process) *rig {
	f := settings.Function{
		Function:           app.Function{Name: "orders", Entity: app.Entity{Name: "orders"}},
		Policy:             settings.Policy{RetryOnError: true, MaxAttempts: 5},
		FunctionTimeout:    10 * time.Minute,
		MaxAutoLockRenewal: app.Unlimited,
		MaxConcurrent:      8,
		LockDuration:       time.Minute,
		Reply:              true,
		ReplyErrors:        true,
		ReplyRules:         settings.ReplyRules{Default: "replies"},
	}
	if change != nil {
		change(&f)
	}
	r := &rig{t: t, scraped: scrape.New(), sessions: f.Sessions, faults: map[string]error{}, modified: map[string]map[string]any{}}
	r.stopping, r.stop = context.WithCancelCause(t.Context())
	r.Pipeline = pipeline.New(pipeline.Config{
		Function: f,
		Process: program.Chain(func(ctx context.Context, data *trigger.Data) (any, error) {
			r.record("process")
			return process(ctx, data)
		}, nil),
		Providers:   pipeline.Providers{Scraped: r.scraped.Provider},
		Secrets:     redact.New([]string{"hunter2"}),
		Destination: pipeline.Destination{Sender: destination{r}},
		Sender:      r, Log: slog.New(slog.NewTextHandler(r, nil)), Stopping: r.stopping, Restart: r.stop,
	})
	return r
}

func succeed(context.Context, *trigger.Data) (any, error) { return "done", nil }
func fail(context.Context, *trigger.Data) (any, error)    { return nil, errFailed }

func untilCancelled(ctx context.Context, _ *trigger.Data) (any, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

// delivery returns a message whose deliveries before this one have all failed.
func delivery(count int64) *message.Message {
	m := &message.Message{Body: "secret body", MessageID: "m1", SequenceNumber: 7, DeliveryCount: count, LockToken: uuid.New(), Properties: map[string]any{}}
	if count > 1 {
		record := message.NewAttempts(m)
		record.Failures, record.Orderly = int(count-1), int(count-1)
		m.Properties[message.AttemptsProperty] = record.Property()
	}
	return m
}

// unrecorded returns a message whose deliveries before this one have all ended with no word from the handler.
func unrecorded(count int64) *message.Message {
	m := delivery(1)
	m.DeliveryCount = count
	return m
}

// again returns m's next delivery, with what an abandon has set.
func (r *rig) again(m *message.Message) *message.Message {
	r.mu.Lock()
	defer r.mu.Unlock()
	next := *m
	next.DeliveryCount++
	next.Properties = maps.Clone(m.Properties)
	maps.Copy(next.Properties, r.modified[m.MessageID])
	return &next
}

// delivery gives m a lease as the host's way in would.
func (r *rig) delivery(m *message.Message) pipeline.Delivery {
	d := pipeline.Delivery{Message: m, Arrived: time.Now()}
	switch {
	case m.Manual:
	case m.LockToken == uuid.Nil || r.way(m).Ordered:
		d.Lease = pipeline.NewLease(nil)
	default:
		d.Lease = pipeline.NewLease(lock{r, m.MessageID})
	}
	return d
}

func (r *rig) way(m *message.Message) *pipeline.Way {
	isCopy := m.SequenceNumber == copySequenceNumber
	return &pipeline.Way{Answered: true, Ordered: r.sessions && !isCopy, RetryQueue: isCopy, Peek: r.peek}
}

// handle returns the result of one delivery, and how long it took.
func (r *rig) handle(ctx context.Context, m *message.Message) (pipeline.Result, time.Duration) {
	start := time.Now()
	result := r.Handle(ctx, r.way(m), r.delivery(m))[0]
	return result, time.Since(start)
}

// toItsEnd delivers m until it is not given back.
func (r *rig) toItsEnd(m *message.Message) pipeline.Result {
	for ; ; m = r.again(m) {
		result, _ := r.handle(r.t.Context(), m)
		if !slices.Contains([]pipeline.Outcome{pipeline.Retrying, pipeline.Postponed, pipeline.Interrupted}, result.Outcome) {
			return result
		}
	}
}

// expect handles m, and checks its outcome and all that was done for it.
func (r *rig) expect(m *message.Message, want pipeline.Outcome, steps ...string) (pipeline.Result, time.Duration) {
	r.t.Helper()
	result, took := r.handle(r.t.Context(), m)
	r.mu.Lock()
	defer r.mu.Unlock()
	if result.Outcome != want || !slices.Equal(r.steps, steps) {
		r.t.Errorf("got %+v after %q, want %s after %q", result, r.steps, want, steps)
	}
	r.steps = nil
	return result, took
}

func (r *rig) record(step string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.steps = append(r.steps, step)
}

func (r *rig) call(ctx context.Context, step string) error {
	r.record(step)
	if _, ok := ctx.Deadline(); !ok || ctx.Err() != nil {
		r.t.Errorf("%s has no deadline, or no time: %v", step, ctx.Err())
	}
	r.mu.Lock()
	err := r.faults[step]
	r.mu.Unlock()
	if errors.Is(err, errStall) {
		<-ctx.Done()
	}
	return err
}

func (r *rig) fault(step string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.faults[step] = err
}

// lock is the rig as one message's lock.
type lock struct {
	*rig
	id string
}

func (l lock) Abandon(ctx context.Context, properties map[string]any) error {
	err := l.call(ctx, "abandon")
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		l.modified[l.id] = properties
	}
	return err
}

func (r *rig) Renew(ctx context.Context) (time.Time, error) {
	return time.Now().Add(20*time.Second - 30*time.Millisecond), r.call(ctx, "renew")
}

func (r *rig) Complete(ctx context.Context) error { return r.call(ctx, "complete") }

func (r *rig) DeadLetter(ctx context.Context, reason, description string) error {
	r.mu.Lock()
	r.description = description
	r.mu.Unlock()
	return r.call(ctx, "dead-letter "+reason)
}

func (r *rig) Send(ctx context.Context, _ string, messages ...*message.Message) (int, error) {
	sent := messages[0]
	if _, isCopy := sent.Properties[message.RetryProperty]; isCopy {
		r.mu.Lock()
		r.copies = append(r.copies, *sent)
		r.mu.Unlock()
		return 1, r.call(ctx, "copy")
	}
	r.mu.Lock()
	r.replies = append(r.replies, *sent)
	r.mu.Unlock()
	return 1, r.call(ctx, "reply "+sent.Properties[reply.StatusProperty].(string))
}

func (r *rig) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(line)
}

func (r *rig) logged() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.String()
}
