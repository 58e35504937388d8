package pipeline

import (
	"context"
	"errors"
	"log/slog"

	"github.com/sbfunc/sbfunc/internal/message"
)

// Attempt is what the user's code can learn and do through its context. Its answers
// are methods so that a process that asks for none pays for none.
type Attempt interface {
	Logger() *slog.Logger
	Key() string
	FunctionName() string
	// Send takes over m, whose id it sets if it has none.
	Send(ctx context.Context, entity string, m *message.Message) error
}

type contextKey struct{}

// NewContext returns a context that carries a.
func NewContext(ctx context.Context, a Attempt) context.Context {
	return context.WithValue(ctx, contextKey{}, a)
}

// WithLogger returns a context whose [Logger] is log until an attempt starts in it.
func WithLogger(ctx context.Context, log *slog.Logger) context.Context {
	return NewContext(ctx, noMessage{log: log, cannotSend: errNoAttempt})
}

var errNoAttempt = errors.New("the context is not that of a process or of an HTTP function's request")

// FromContext never returns nil: outside an attempt, what it returns has no key and cannot send.
func FromContext(ctx context.Context) Attempt {
	if a, ok := ctx.Value(contextKey{}).(Attempt); ok {
		return a
	}
	return noMessage{log: slog.Default(), cannotSend: errNoAttempt}
}

// Logger returns a logger whose lines carry the message's ids, or the default
// logger outside an attempt.
func Logger(ctx context.Context) *slog.Logger { return FromContext(ctx).Logger() }

// Key returns a hash that is the same on every attempt at one message and differs
// between messages, even those that share an id. It is empty outside an attempt.
func Key(ctx context.Context) string { return FromContext(ctx).Key() }

// Position returns which of the deliveries given to [Pipeline.Handle] an attempt's context belongs to.
func Position(ctx context.Context) int { return FromContext(ctx).(*call).position }

// noMessage is the Attempt of code that does not run for one message.
type noMessage struct {
	log        *slog.Logger
	function   string
	cannotSend error
}

func (n noMessage) Logger() *slog.Logger { return n.log }
func (n noMessage) Key() string          { return "" }
func (n noMessage) FunctionName() string { return n.function }

func (n noMessage) Send(context.Context, string, *message.Message) error { return n.cannotSend }
