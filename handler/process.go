package handler

import (
	"context"
	"log/slog"
	"time"

	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/trigger"
)

// Process does the work for one message. Several run at once.
//
// With SBFUNC_REPLY on, the result is the reply: a string as text, a []byte as it
// is, nil as an empty body, a reply.Message as it says, and anything else as JSON.
//
// An error, a panic or a timeout is a failure. With SBFUNC_RETRY_ON_ERROR on, the
// first is retried at once, the next three after a lock duration each, and the
// fifth is dead-lettered. With it off, the first is dead-lettered. The error's text
// reaches the log, the dead letter and the error reply, so keep secrets out of it.
//
// ctx ends at the deadline, on shutdown, when the host hangs up, and when the message's
// lock is known to be lost. A process that ignores it is not stopped, and may overlap its own retry.
type Process func(ctx context.Context, data *trigger.Data) (any, error)

// Functions are an app's processes, by the name of the function's folder. A timer's
// process gets an empty body, and its failure is only logged.
type Functions map[string]Process

// DeadLetter returns an error that dead-letters the message now, whatever attempts
// remain. Use it when no retry can help. reason is a short name to filter by, such
// as UnknownCustomer, and the error's text is the description. cause may be nil.
//
// It keeps its meaning when wrapped with %w.
func DeadLetter(reason string, cause error) error {
	return pipeline.DeadLetter(reason, cause)
}

// RetryAfter returns a failure that is retried after delay, even with
// SBFUNC_RETRY_ON_ERROR off. It counts as an attempt, so the last is still
// dead-lettered. With a retry queue the wait may be days. Without one, it is cut short
// where it would outlast the host's functionTimeout. A message that was consumed
// immediately is never retried. cause may be nil.
//
// It keeps its meaning when wrapped with %w.
func RetryAfter(delay time.Duration, cause error) error {
	return pipeline.RetryAfter(delay, cause)
}

// Postpone is [RetryAfter] for a wait that is nobody's failure, such as a 429. It spends
// no attempt, and does not count for the throttle. delay is 100 ms at least.
//
// Only a message's time to live, or without a retry queue the entity's
// MaxDeliveryCount, ends one that is always postponed.
func Postpone(delay time.Duration, cause error) error {
	return pipeline.Postpone(delay, cause)
}

// Logger returns a logger whose lines carry the function, the message's id, the
// attempt and the trace id. With an HTTP request's context it returns the app's
// logger, and elsewhere [slog.Default].
func Logger(ctx context.Context) *slog.Logger {
	return pipeline.Logger(ctx)
}

// IdempotencyKey returns 64 hex digits that are the same on every attempt at a
// message, and after a resubmit or a restore. They differ between a topic's subscriptions,
// and between messages, even those that share an id, unless SBFUNC_IDENTIFY_BY says
// that they are one. Store the key with the work, and a repeat can do nothing.
//
// An endpoint gets it as the Idempotency-Key header, and a command as IDEMPOTENCY_KEY.
// Each run of a timer has its own. Outside a process it is empty.
func IdempotencyKey(ctx context.Context) string {
	return pipeline.Key(ctx)
}

// FunctionName returns the folder name of the function whose process is running. For a
// retry, that is the retry queue's owner. Outside a process it is empty.
func FunctionName(ctx context.Context) string {
	return pipeline.FromContext(ctx).FunctionName()
}
