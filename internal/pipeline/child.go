package pipeline

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/trigger"
)

// Child is a second copy of the program, which has reached handler.Start and runs one job.
type Child interface {
	// Run returns the child's answer, or a [*Crash]. The end of ctx cancels the child's process.
	Run(ctx context.Context, job []byte) (answer []byte, err error)
	// Close returns once the child is gone. One that has not answered is killed at once.
	Close()
}

// Crash is the end of a child that gave no answer.
type Crash struct {
	// Status is such as "exit status 2". Cause is the first line of the panic, if there was one.
	Status, Cause string
	Trace         string
}

func (c *Crash) Error() string {
	if c.Cause == "" {
		return "the process crashed the program: " + c.Status
	}
	return "the process crashed the program: " + c.Status + ": " + c.Cause
}

// job is all that the run stage needs. Both sides are one build, so it has no version.
type job struct {
	Function    string
	Data        message.Line
	Attempt     int
	Key         string
	Identity    message.Identity
	WantsResult bool
	ReplyTo     string
	Deadline    time.Time
	Trace       propagation.MapCarrier
}

// answer is the run stage's result.
type answer struct {
	Effects       message.Effects
	Err, ReplyErr *sentError
	Route         *Route
	// Ledger is the number of the one that the process reached, and the rest is as in [work] and [attempt].
	Ledger              int
	Committed, Unmarked bool
	Queued, Committing  bool
}

// sentError is what the pipeline reads from an error.
type sentError struct {
	Kind        kind
	Reason      string
	Delay       time.Duration
	Text, Stack string
}

func toSent(err error) *sentError {
	if err == nil {
		return nil
	}
	e := endingOf(err)
	sent := &sentError{Kind: e.kind, Reason: e.reason, Delay: e.delay, Text: err.Error()}
	if p, ok := errors.AsType[*panicError](err); ok {
		sent.Stack = p.stack
	}
	return sent
}

func (e *sentError) err() error {
	if e == nil {
		return nil
	}
	cause := errors.New(e.Text)
	if e.Stack != "" {
		cause = &panicError{e.Text, e.Stack}
	}
	return &ending{kind: e.Kind, reason: e.Reason, delay: e.Delay, cause: cause}
}

// runInChild is the parent's side of [RunJob].
func (a *attempt) runInChild(ctx context.Context, data *trigger.Data) returned {
	j := job{
		Function: a.Function.Name, Data: message.Line{Body: data.Body, Properties: data.Properties}, Attempt: a.number,
		Key: a.Key(), Identity: a.names().identity, WantsResult: a.wantsResult, ReplyTo: a.replyTo, Deadline: a.deadline, Trace: propagation.MapCarrier{},
	}
	propagation.TraceContext{}.Inject(ctx, j.Trace)
	var got answer
	text, err := json.Marshal(j)
	if err == nil {
		text, err = a.child.Run(ctx, text)
	}
	if err == nil {
		err = json.Unmarshal(text, &got)
	}
	a.route.Store(got.Route)
	a.reached.Store(ledgerNumbered(got.Ledger))
	a.queued.Store(got.Queued)
	a.committing.Store(got.Committing)

	switch crash, crashed := errors.AsType[*Crash](err); {
	case crashed && ctx.Err() == nil:
		a.metrics.add(ctx, crashes, 1)
		q := a.Quarantine
		q.change(func() { q.until = time.Now().Add(quarantineTime) })
		return returned{err: &ending{reason: message.Crashed, cause: &panicError{crash.Error(), crash.Trace}}}
	case err != nil:
		return returned{err: fmt.Errorf("the child gave no answer: %w", err)}
	case got.Err != nil:
		return returned{err: got.Err.err()}
	}
	w := newWork(got.Effects, got.ReplyErr.err())
	w.ledger, w.committed, w.unmarked = a.usedLedger(), got.Committed, got.Unmarked
	return returned{work: w}
}

// RunJob is the run stage in a child. pipelineOf returns the pipeline of a function, by its name.
func RunJob(ctx context.Context, text []byte, pipelineOf func(function string) (*Pipeline, error)) ([]byte, error) {
	var j job
	if err := json.Unmarshal(text, &j); err != nil {
		return nil, err
	}
	p, err := pipelineOf(j.Function)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithDeadline(propagation.TraceContext{}.Extract(ctx, j.Trace), j.Deadline)
	defer cancel()

	data := &trigger.Data{Body: j.Data.Body, Properties: j.Data.Properties}
	d := &delivery{Pipeline: p, wantsResult: j.WantsResult, replyTo: j.ReplyTo}
	d.Message = &message.Message{MessageID: data.MessageID(), CorrelationID: data.CorrelationID(), SessionID: data.SessionID()}
	d.keys.once.Do(func() { d.keys.identity, d.keys.work = j.Identity, j.Key })
	newGroup(ctx, 1).add(d, 0)
	a := &attempt{delivery: d, number: j.Attempt, span: trace.SpanFromContext(ctx), deadline: j.Deadline}
	a.root = call{attempt: a, outbox: &a.outbox}

	done := make(chan returned, 1)
	go a.callInto(NewContext(ctx, &a.root), data, done)
	r := a.orCommitted(ctx, <-done)
	got := answer{Err: toSent(r.err), Route: a.route.Load(), Ledger: numberOf(a.reached.Load()), Queued: a.queued.Load(), Committing: a.committing.Load()}
	if w := r.work; r.err == nil {
		got.Effects, got.ReplyErr, got.Committed, got.Unmarked = w.Effects, toSent(w.replyErr), w.committed, w.unmarked
	}
	return json.Marshal(got)
}
