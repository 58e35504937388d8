package handler

import (
	"context"
	"log/slog"

	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/program"
	"github.com/sbfunc/sbfunc/trigger"
)

// Option sets what an app setting cannot.
type Option func(*program.Options)

// WithLogger sends the log to logger, which then decides the level in place of
// SBFUNC_LOG_LEVEL. By default it goes to the console, where the host reads it.
func WithLogger(logger *slog.Logger) Option {
	return func(o *program.Options) { o.Logger = logger }
}

// WithTracerProvider sets where each attempt's span goes. The default is
// OpenTelemetry's global provider.
func WithTracerProvider(provider trace.TracerProvider) Option {
	return func(o *program.Options) { o.Providers.Tracer = provider }
}

// WithMeterProvider sets where outcome counts and durations go. The default is
// OpenTelemetry's global provider.
func WithMeterProvider(provider metric.MeterProvider) Option {
	return func(o *program.Options) { o.Providers.Meter = provider }
}

// WithMiddleware wraps every process, commands, endpoints and timers included. The
// first is the outermost. Each runs within the process's deadline, and its
// error or panic counts as the process's own. [FunctionName] tells the functions apart.
// What a call of next gave to [Send] is dropped if that call fails.
func WithMiddleware(middleware ...func(Process) Process) Option {
	return func(o *program.Options) {
		for _, wrap := range middleware {
			o.Middleware = append(o.Middleware, func(next pipeline.Process) pipeline.Process { return wrap(next) })
		}
	}
}

// Failure is why a message is given up.
type Failure struct {
	// Reason is the dead letter's.
	Reason string
	// Err is the last attempt's error, and wraps the process's own unless that ran in a child.
	Err      error
	Attempts int
}

// WithFinalFailure has f called when a message has failed for good, before it is
// dead-lettered, and so before its session moves on. [Send] works in it.
//
// If f fails, it is tried again for up to a minute, without the process running, and the
// message is then dead-lettered with both errors. After a crash it may be called again.
func WithFinalFailure(f func(ctx context.Context, data *trigger.Data, failure Failure) error) Option {
	return func(o *program.Options) {
		o.FinalFailure = func(ctx context.Context, data *trigger.Data, failure pipeline.Failure) error {
			return f(ctx, data, Failure(failure))
		}
	}
}

// WithCleanup has f called when the handler stops, once the processes have ended.
// Use it in place of defer, such as to flush spans. As with defer, the last one
// given runs first. Each has five seconds, and its error or panic is only logged.
//
// Nothing runs when the host kills the handler, which is how it usually stops it.
func WithCleanup(f func(context.Context) error) Option {
	return func(o *program.Options) { o.Cleanups = append(o.Cleanups, f) }
}
