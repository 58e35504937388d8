package pipeline

import (
	"context"
	"errors"
	"log/slog"
	"time"
)

const binaryFix = `set "dataType": "binary" in function.json`

// LogStart says what the function will do, and how long an outage its retries outlast.
func (p *Pipeline) LogStart(ctx context.Context) {
	f := p.Function
	if f.Timer {
		p.Log.InfoContext(ctx, "function ready", "trigger", "timer")
		return
	}
	attrs := []slog.Attr{
		slog.String("entity", f.Entity.String()),
		slog.String("namespace", f.Connection.Namespace),
		slog.Int("maxConcurrent", f.MaxConcurrent),
		slog.Bool("consumeImmediately", f.ConsumeImmediately),
		slog.Bool("reply", f.Reply),
		slog.Bool("replyErrors", f.ReplyErrors),
		slog.Bool("retryOnError", f.RetryOnError),
	}
	if f.RetryQueue != "" {
		attrs = append(attrs, slog.String("retryQueue", f.RetryQueue), slog.String("retryFunction", f.RetryFunction.Name))
	}
	if f.ThrottleAfter > 0 {
		attrs = append(attrs, slog.Int("throttleAfter", f.ThrottleAfter))
	}
	if f.RetryOnError && !f.Entity.DeadLetters {
		lock := p.lock.get()
		longest := Budget(f, lock)
		if f.RetryQueue != "" && !f.Sessions {
			longest = forever
		}
		outage := f.Outlasts(lock, longest)
		attrs = append(attrs, slog.Int("maxAttempts", f.MaxAttempts), slog.Duration("outlastsOutage", outage))
		if f.LockDuration == 0 && len(f.Delays) == 0 {
			attrs = append(attrs, slog.Duration("assumedLockDuration", lock))
		}
	}
	p.Log.LogAttrs(ctx, slog.LevelInfo, "function ready", attrs...)
}

// Logger returns the logger for the process.
func (a *attempt) Logger() *slog.Logger {
	return slog.New(redacting{a.Log.Handler().WithAttrs(a.appendIDs(nil)), a.Secrets})
}

func (a *attempt) appendIDs(attrs []slog.Attr) []slog.Attr {
	m := a.Message
	if !a.Function.Timer {
		attrs = append(attrs, slog.String("messageId", m.MessageID), slog.Int("attempt", a.number))
		if m.DeliveryCount > int64(a.number) {
			attrs = append(attrs, slog.Int64("deliveryCount", m.DeliveryCount))
		}
	}
	if route := a.route.Load(); route != nil && route.Type != "" {
		attrs = append(attrs, slog.String("type", route.Type))
	}
	for _, id := range [...]struct{ key, value string }{
		{"correlationId", m.CorrelationID}, {"sessionId", m.SessionID}, {"invocationId", a.InvocationID},
	} {
		if id.value != "" {
			attrs = append(attrs, slog.String(id.key, id.value))
		}
	}
	if span := a.span.SpanContext(); span.HasTraceID() {
		attrs = append(attrs, slog.String("traceId", span.TraceID().String()))
	}
	if a.retry != nil {
		attrs = append(attrs, slog.Int("copy", a.retry.Copies))
		if a.retry.Resubmits > 0 {
			attrs = append(attrs, slog.Int("resubmits", a.retry.Resubmits))
		}
	}
	if a.child != nil {
		attrs = append(attrs, slog.Bool("isolated", true))
	}
	if m.Manual && !a.Function.Timer {
		attrs = append(attrs, slog.Bool("manual", true))
	}
	return attrs
}

// logLine is Logger().LogAttrs without the cost of a new logger.
func (a *attempt) logLine(ctx context.Context, level slog.Level, text string, attrs ...slog.Attr) {
	if a.Log.Enabled(ctx, level) {
		var line [12]slog.Attr
		record := slog.NewRecord(time.Now(), level, text, 0) // looking up the caller is slow, and it is always this
		record.AddAttrs(append(a.appendIDs(line[:0]), attrs...)...)
		_ = a.Log.Handler().Handle(ctx, record) // as a Logger does
	}
}

func (a *attempt) logArrival(ctx context.Context) {
	// An attempt that crashes has no other line. A first delivery can do without
	// this one, since its redelivery will have it. A consumed message cannot.
	level := slog.LevelInfo
	if a.Message.DeliveryCount == 1 && a.retry == nil && !a.Function.ConsumeImmediately {
		level = slog.LevelDebug
	}
	a.logLine(ctx, level, "attempt started", slog.Int("bodyBytes", len(a.Message.Body)))
	if dates := a.Message.BadDates; len(dates) > 0 {
		a.logLine(ctx, slog.LevelWarn, "the host sent dates that cannot be read, which are left out", slog.Any("properties", dates))
	}
	if lost := a.Message.Overwritten; len(lost) > 0 {
		a.logLine(ctx, slog.LevelWarn, "fields of the body overwrote the message's properties, which are left out: "+binaryFix, slog.Any("properties", lost))
	}
}

func (a *attempt) logResult(ctx context.Context, r Result, took time.Duration) {
	attrs := append(make([]slog.Attr, 0, 6), slog.String("outcome", string(r.Outcome)), slog.Duration("duration", took.Round(time.Microsecond)))
	if r.Outcome == Retrying || r.Outcome == Postponed {
		attrs = append(attrs, slog.Duration("hold", r.Wait.Round(time.Millisecond)))
	}
	if r.Outcome == Rescheduled {
		attrs = append(attrs, slog.Duration("delay", r.Wait.Round(time.Millisecond)))
		if !a.due.IsZero() {
			attrs = append(attrs, slog.Time("due", a.due))
		}
	}
	if r.Reason != "" {
		attrs = append(attrs, slog.String("reason", r.Reason))
	}
	attrs = a.appendError(attrs, r.Err)

	level := slog.LevelWarn
	switch {
	case r.Outcome == Completed:
		level = slog.LevelInfo
		if a.way.Together || !a.way.Answered {
			ctx = context.WithValue(ctx, unhurriedKey{}, true)
		}
	case r.Reason != "" && r.Outcome != Skipped: // a final failure, whether or not it took effect
		level = slog.LevelError
	case errors.Is(r.Err, errNotConsumed): // this line may be all that is left of the message
		level = slog.LevelError
	}
	a.logLine(ctx, level, "attempt ended", attrs...)
}

func (a *attempt) appendError(attrs []slog.Attr, err error) []slog.Attr {
	if err == nil {
		return attrs
	}
	attrs = append(attrs, slog.String("error", a.describe(err)))
	if p, ok := errors.AsType[*panicError](err); ok && p.stack != "" {
		attrs = append(attrs, slog.String("stack", a.Secrets.Replace(p.stack)))
	}
	return attrs
}

type unhurriedKey struct{}

// Unhurried reports whether the log line with this context may wait a moment to be
// written with others. Only a line that tells of a success may.
func Unhurried(ctx context.Context) bool { return ctx.Value(unhurriedKey{}) != nil }
