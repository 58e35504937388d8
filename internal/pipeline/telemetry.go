package pipeline

import (
	"cmp"
	"context"
	"net/url"
	"strconv"
	"time"

	semconv "go.opentelemetry.io/otel/semconv/v1.45.0"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"

	"github.com/sbfunc/sbfunc/internal/envelopes"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/settings"
)

const scope = "github.com/sbfunc/sbfunc"

// Providers are where spans and metrics go. A nil one is OpenTelemetry's global one.
type Providers struct {
	Tracer trace.TracerProvider
	Meter  metric.MeterProvider
	// Scraped gets the metrics too, unless it is nil.
	Scraped metric.MeterProvider
}

// telemetry reports a function's attempts through the OpenTelemetry API, by its
// conventions for messaging. With no provider set, it only passes the trace on.
type telemetry struct {
	tracer   trace.Tracer
	timer    bool
	spanName string
	options  []trace.SpanStartOption
	metrics  *metrics
}

// convention is how OpenTelemetry describes one kind of function.
type convention struct {
	spanName                 string
	spanKind                 trace.SpanKind
	attributes               []attribute.KeyValue
	counter, unit, histogram string
}

func timerConvention(f settings.Function) convention {
	return convention{
		spanName: f.Name, spanKind: trace.SpanKindServer,
		attributes: []attribute.KeyValue{semconv.FaaSName(f.Name), semconv.FaaSTriggerTimer},
		counter:    "faas.invocations", unit: "{invocation}", histogram: "faas.invoke_duration",
	}
}

func messagingConvention(f settings.Function) convention {
	server := url.URL{Host: f.Connection.Namespace}
	common := []attribute.KeyValue{
		semconv.MessagingSystemNameAzureServiceBus,
		semconv.MessagingOperationName("process"),
		semconv.MessagingOperationTypeProcess,
		semconv.MessagingDestinationName(f.Entity.Name),
		semconv.ServerAddress(server.Hostname()),
		semconv.FaaSName(f.Name),
	}
	if port, err := strconv.Atoi(server.Port()); err == nil {
		common = append(common, semconv.ServerPort(port))
	}
	if f.Entity.Subscription != "" {
		common = append(common, semconv.MessagingDestinationSubscriptionName(f.Entity.Subscription))
	}
	return convention{
		spanName: "process " + f.Entity.Name, spanKind: trace.SpanKindConsumer, attributes: common,
		counter: "messaging.client.consumed.messages", unit: "{message}", histogram: "messaging.process.duration",
	}
}

func newTelemetry(f settings.Function, providers Providers) *telemetry {
	c := messagingConvention(f)
	if f.Timer {
		c = timerConvention(f)
	}
	if providers.Tracer == nil {
		providers.Tracer = otel.GetTracerProvider()
	}
	if providers.Meter == nil {
		providers.Meter = otel.GetMeterProvider()
	}
	meters := []metric.MeterProvider{providers.Meter}
	if providers.Scraped != nil {
		meters = append(meters, providers.Scraped)
	}
	return &telemetry{
		tracer:   providers.Tracer.Tracer(scope, trace.WithSchemaURL(semconv.SchemaURL)),
		timer:    f.Timer,
		spanName: c.spanName,
		options:  []trace.SpanStartOption{trace.WithSpanKind(c.spanKind), trace.WithAttributes(c.attributes...)},
		metrics:  newMetrics(c, meters),
	}
}

// start opens the span of one attempt, inside the sender's trace if it has one.
// It names the original even when a copy arrived, so one search by its id finds every attempt.
func (f *telemetry) start(ctx context.Context, a *attempt) (context.Context, trace.Span) {
	m, retry := a.Message, a.retry
	ctx, span := f.tracer.Start(withSendersTrace(ctx, a.incoming), f.spanName, f.options...)
	if span.IsRecording() && !f.timer {
		span.SetAttributes(
			semconv.MessagingMessageID(m.MessageID),
			semconv.MessagingMessageBodySize(len(m.Body)),
			semconv.AzureServiceBusMessageDeliveryCountKey.Int64(m.DeliveryCount),
			attribute.Int("sbfunc.attempt", a.number),
		)
		if retry != nil {
			span.SetAttributes(attribute.Int("sbfunc.retry.copies", retry.Copies), attribute.Int("sbfunc.retry.resubmits", retry.Resubmits))
		}
		if !m.EnqueuedTime.IsZero() {
			span.SetAttributes(semconv.AzureServiceBusMessageEnqueuedTimeKey.Int64(m.EnqueuedTime.Unix()))
		}
		if m.CorrelationID != "" {
			span.SetAttributes(semconv.MessagingMessageConversationID(m.CorrelationID))
		}
	}
	return ctx, span
}

func withSendersTrace(ctx context.Context, m *envelopes.Incoming) context.Context {
	parents, state := [...]string{m.StringProperty(message.DiagnosticID), m.StringProperty(message.TraceParent)}, m.StringProperty(message.TraceState)
	if cmp.Or(parents[:]...) == "" {
		parents[0], state = m.Trace()
	}
	for _, parent := range parents { // the last valid one wins
		if parent != "" {
			ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{message.TraceParent: parent, message.TraceState: state})
		}
	}
	return ctx
}

// end closes the span and counts the attempt.
func (f *telemetry) end(ctx context.Context, a *attempt, r Result, took time.Duration) {
	ending := []attribute.KeyValue{attribute.String("sbfunc.outcome", string(r.Outcome))}
	if r.Err != nil {
		ending = append(ending, semconv.ErrorTypeKey.String(cmp.Or(r.Reason, "_OTHER")))
		a.span.SetStatus(codes.Error, a.describe(r.Err))
	}
	if route := a.route.Load(); route != nil {
		ending = append(ending, attribute.String("sbfunc.route", route.Name))
		if a.span.IsRecording() && route.Type != "" {
			a.span.SetAttributes(attribute.String("sbfunc.message.type", route.Type))
		}
	}
	a.span.SetAttributes(ending...)
	a.span.End()
	f.metrics.ended(ctx, a, r, ending, took)
}
