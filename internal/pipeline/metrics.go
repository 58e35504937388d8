package pipeline

import (
	"context"
	"errors"
	"slices"
	"time"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"github.com/sbfunc/sbfunc/internal/message"
)

// metrics are a function's instruments, once for each provider. No attribute's value is a sender's to choose.
type metrics struct {
	sets   []instruments
	common []attribute.KeyValue
	// plain has just the common attributes, and is made once.
	plain []metric.AddOption
}

type instruments struct {
	attempts, sent, lostLocks, crashes metric.Int64Counter
	running, held, throttled           metric.Int64UpDownCounter
	duration, age                      metric.Float64Histogram
}

func newMetrics(c convention, providers []metric.MeterProvider) *metrics {
	m := &metrics{common: c.attributes, plain: []metric.AddOption{metric.WithAttributeSet(attribute.NewSet(slices.Clone(c.attributes)...))}}
	for _, provider := range providers {
		m.sets = append(m.sets, newInstruments(c, provider.Meter(scope, metric.WithSchemaURL(semconv.SchemaURL))))
	}
	for _, pick := range []func(*instruments) adder{lostLocks, crashes, running, held, throttled} {
		m.add(context.Background(), pick, 0) // an alert on a rise needs the value before it
	}
	return m
}

func newInstruments(c convention, meter metric.Meter) instruments {
	counter := func(name, unit, description string) metric.Int64Counter {
		return reported(meter.Int64Counter(name, metric.WithUnit(unit), metric.WithDescription(description)))
	}
	level := func(name, unit, description string) metric.Int64UpDownCounter {
		return reported(meter.Int64UpDownCounter(name, metric.WithUnit(unit), metric.WithDescription(description)))
	}
	seconds := func(name, description string, bounds ...float64) metric.Float64Histogram {
		return reported(meter.Float64Histogram(name, metric.WithUnit("s"), metric.WithDescription(description), metric.WithExplicitBucketBoundaries(bounds...)))
	}
	return instruments{
		attempts:  counter(c.counter, c.unit, "Attempts at a message, by outcome."),
		sent:      counter("messaging.client.sent.messages", "{message}", "Messages that the handler tried to send, by kind."),
		lostLocks: counter("sbfunc.locks.lost", "{lock}", "Deliveries whose lock the broker said was lost."),
		crashes:   counter("sbfunc.crashes", "{crash}", "Processes that crashed the child in which they ran."),
		running:   level("sbfunc.messages.running", "{message}", "Messages whose process is running."),
		held:      level("sbfunc.messages.held", "{message}", "Messages that wait under their lock for the next attempt."),
		throttled: level("sbfunc.throttled", "{function}", "1 while the throttle is on."),
		duration: seconds(c.histogram, "Time from an attempt's start to its outcome.",
			0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10, 30, 60, 300),
		age: seconds("sbfunc.message.age", "Time from when a message was enqueued to its end, over all of its attempts.",
			1, 2, 5, 10, 30, 60, 300, 900, 3600, 4*3600, 24*3600, 7*24*3600),
	}
}

// reported returns the instrument, which works even with an error.
func reported[T any](instrument T, err error) T {
	if err != nil {
		otel.Handle(err)
	}
	return instrument
}

type adder interface {
	Enabled(context.Context) bool
	Add(context.Context, int64, ...metric.AddOption)
}

func lostLocks(i *instruments) adder { return i.lostLocks }
func crashes(i *instruments) adder   { return i.crashes }
func running(i *instruments) adder   { return i.running }
func held(i *instruments) adder      { return i.held }
func throttled(i *instruments) adder { return i.throttled }

func (m *metrics) add(ctx context.Context, pick func(*instruments) adder, n int64) {
	for i := range m.sets {
		if instrument := pick(&m.sets[i]); instrument.Enabled(ctx) {
			instrument.Add(ctx, n, m.plain...)
		}
	}
}

func (m *metrics) with(more ...attribute.KeyValue) metric.MeasurementOption {
	return metric.WithAttributeSet(attribute.NewSet(slices.Concat(m.common, more)...))
}

// ended counts an attempt, and measures the message's age if that was its last.
func (m *metrics) ended(ctx context.Context, a *attempt, r Result, ending []attribute.KeyValue, took time.Duration) {
	last := r.Outcome == Completed || r.Outcome == DeadLettered || r.Outcome == Failed
	for i := range m.sets {
		set := &m.sets[i]
		if !set.attempts.Enabled(ctx) && !set.duration.Enabled(ctx) && !set.age.Enabled(ctx) {
			continue
		}
		attributes := m.with(ending...)
		set.attempts.Add(ctx, 1, attributes)
		set.duration.Record(ctx, took.Seconds(), attributes)
		if enqueued := a.Message.EnqueuedTime; last && !enqueued.IsZero() {
			set.age.Record(ctx, max(a.clock.Now().Sub(enqueued), 0).Seconds(), attributes)
		}
	}
}

// sendKind is what a message is sent as.
type sendKind string

const (
	asSend  sendKind = "send"
	asReply sendKind = "reply"
	asCopy  sendKind = "copy"
)

// send is the one way by which a pipeline's messages leave.
func (p *Pipeline) send(ctx context.Context, kind sendKind, entity string, messages ...*message.Message) (int, error) {
	sender := p.Sender
	if kind == asSend {
		sender = p.Destination.Sender
	}
	sent, err := sender.Send(ctx, entity, messages...)
	for i := range p.metrics.sets {
		if counter := p.metrics.sets[i].sent; counter.Enabled(ctx) {
			as := attribute.String("sbfunc.send.kind", string(kind))
			counter.Add(ctx, int64(sent), p.metrics.with(as))
			if err != nil {
				counter.Add(ctx, int64(len(messages)-sent), p.metrics.with(as, semconv.ErrorTypeKey.String(sendFault(err))))
			}
		}
	}
	return sent, err
}

func sendFault(err error) string {
	switch {
	case errors.Is(err, message.ErrUnsendable):
		return "unsendable"
	case errors.Is(err, message.ErrRefused):
		return "refused"
	}
	return "passing"
}
