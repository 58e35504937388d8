// Package handlertest runs a process through the handler's real pipeline in a test.
// The broker is in memory, and a wait for a retry is recorded and not waited for, so five
// attempts take no longer than the process itself.
package handlertest

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/program"
	"github.com/sbfunc/sbfunc/internal/settings"
	"github.com/sbfunc/sbfunc/trigger"
)

// Result is all that became of a message.
type Result struct {
	Attempts []Attempt
	Replies  []Reply
	// Sent are the messages that went out through handler.Send, in order.
	Sent []Sent
	// DeadLetter is nil unless the message ended in the dead-letter queue.
	DeadLetter *DeadLetter
}

// Attempt is one delivery. One that was postponed is listed too, though it spends none.
type Attempt struct {
	// Err is nil if the attempt succeeded. It wraps the process's own error.
	Err error
	// Hold is how long the next attempt would have waited.
	Hold time.Duration
	// Rescheduled means that the wait is in the retry queue, where it is up to a tenth longer.
	Rescheduled bool
}

// Reply is a message that the caller would receive.
type Reply struct {
	// Entity is the queue or topic that it was sent to.
	Entity string
	// Status is reply.StatusOK, or reply.StatusError with a reply.Error as the body.
	Status        string
	SessionID     string
	CorrelationID string

	Body                 string
	ContentType          string
	Label                string
	Properties           map[string]any
	TimeToLive           time.Duration
	ScheduledEnqueueTime time.Time
}

// DeadLetter is why a message was dead-lettered.
type DeadLetter struct {
	Reason      string
	Description string
}

// Run delivers message to process until it succeeds, fails for good, has had 10,000
// attempts, or ctx ends. Deliveries count from 1 whatever message says, and the process sees each custom
// property with the type that the host would give it. Run does not change message.
// If ctx ends, the last attempt's error wraps ctx's, and nothing is dead-lettered.
//
// Give Run the same message again, or an equal one that has an id, to test a repeat: it has
// the same idempotency key. Any other message has another.
//
// It panics if a property is of a type that no message can have, or if the handler
// would refuse to start with these settings.
func Run(ctx context.Context, process handler.Process, message *trigger.Data, s Settings) Result {
	return run(ctx, process, []*trigger.Data{message}, s, false)[0]
}

// RunBatch is [Run] for messages that arrive in one batch, and returns each one's
// result. The copies of those that fail arrive together in the next. A batch needs a
// retry queue, so RetryQueue is "retries" if empty. A message with no id or sequence
// number gets its own, counting from 1.
func RunBatch(ctx context.Context, process handler.Process, messages []*trigger.Data, s Settings) []Result {
	s.RetryQueue = cmp.Or(s.RetryQueue, "retries")
	return run(ctx, process, messages, s, true)
}

func run(ctx context.Context, process handler.Process, messages []*trigger.Data, s Settings, batch bool) []Result {
	f := s.function(messages, batch)
	var brokers []*broker
	seen := map[string]bool{}
	for i, data := range messages {
		m := enqueue(data, i+1, f)
		key := m.Key("", "")
		if seen[key] {
			panic(fmt.Sprintf("handlertest: the batch has the message %q twice", m.MessageID))
		}
		seen[key], brokers = true, append(brokers, newBroker(m, s))
	}
	ns := new(namespace)
	p := newPipeline(f, process, s, ns)

	for held := slices.Clone(brokers); len(held) > 0; held = slices.DeleteFunc(held, (*broker).isDone) {
		isCopy := held[0].isCopy
		ns.brokers = slices.DeleteFunc(slices.Clone(held), func(b *broker) bool { return b.isCopy != isCopy })
		var deliveries []pipeline.Delivery
		for _, b := range ns.brokers {
			deliveries = append(deliveries, b.deliver())
		}
		way := &pipeline.Way{Together: batch, Ordered: s.Sessions && !isCopy, Answered: s.Sessions, RetryQueue: isCopy, RunsOnce: true}
		for i, r := range p.Handle(ctx, way, deliveries...) {
			ns.brokers[i].settle(r)
		}
	}
	results := make([]Result, len(brokers))
	for i, b := range brokers {
		results[i] = b.result
		results[i].Sent = b.sent.messages
	}
	return results
}

func newPipeline(f settings.Function, process handler.Process, s Settings, ns *namespace) *pipeline.Pipeline {
	var options program.Options
	handler.WithMiddleware(s.Middleware...)(&options)
	if s.FinalFailure != nil {
		handler.WithFinalFailure(s.FinalFailure)(&options)
	}
	return pipeline.New(pipeline.Config{
		Function:     f,
		Process:      program.Chain(process, options.Middleware),
		FinalFailure: options.FinalFailure,
		Sender:       ns,
		Destination:  pipeline.Destination{Namespace: f.Connection.Namespace, Sender: destination{ns}},
		Log:          cmp.Or(s.Logger, slog.New(slog.DiscardHandler)),
	})
}
