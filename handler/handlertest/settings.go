package handlertest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"time"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/envelopes"
	"github.com/sbfunc/sbfunc/internal/settings"
	"github.com/sbfunc/sbfunc/trigger"
)

// Settings are the SBFUNC_ app settings of the same names. A zero field has the
// same default, so retries and replies are off unless you turn them on.
type Settings struct {
	RetryOnError bool
	MaxAttempts  int
	RetryDelay   []time.Duration
	// RetryQueue is the name of a retry queue, whose function is implied.
	RetryQueue         string
	Timeout            time.Duration
	ConsumeImmediately bool
	Reply              bool
	ReplyErrors        bool
	// DefaultReplyQueue is "replies-default" if empty.
	DefaultReplyQueue string
	// ReplyAllow are the patterns that a ReplyTo must match, if there are any.
	ReplyAllow []string
	IdentifyBy string

	// MaxMessageSize is the most bytes that the namespace takes in a send or a reply. The default is Standard's 256 KB.
	MaxMessageSize int

	// Sessions is isSessionsEnabled in function.json. A message with no session id gets "session-1".
	Sessions bool

	// Middleware wraps the process, as handler.WithMiddleware does.
	Middleware []func(handler.Process) handler.Process
	// FinalFailure is what handler.WithFinalFailure takes.
	FinalFailure func(context.Context, *trigger.Data, handler.Failure) error
	// Logger receives the log, which is otherwise dropped.
	Logger *slog.Logger
}

const (
	functionName = "test"
	// entityName is one that no ReplyTo is likely to have, which would count as a loop.
	entityName = "handlertest"
)

// function judges s as start-up does.
func (s Settings) function(messages []*trigger.Data, batch bool) settings.Function {
	f := app.Function{Name: functionName, Entity: app.Entity{Name: entityName}, Sessions: s.Sessions, Batch: batch, AutoComplete: true}
	for _, m := range messages {
		if address, err := url.Parse(replyAddress(m)); err == nil {
			f.Connection.Namespace = cmp.Or(f.Connection.Namespace, address.Host) // a saved message's namespace counts as the test's
		}
	}
	// A process that ignores its deadline keeps its slot, so there are plenty.
	const slots = 1 << 20
	a := &app.App{
		Host:      app.Host{FunctionTimeout: app.Unlimited, MaxAutoLockRenewal: app.Unlimited, MaxConcurrentCalls: slots, MaxConcurrentSessions: slots},
		Functions: []app.Function{f},
	}
	if s.RetryQueue != "" {
		a.Functions = append(a.Functions, app.Function{Name: "retry", Entity: app.Entity{Name: s.RetryQueue}, Connection: f.Connection, AutoComplete: true, Binary: true})
	}
	judged := settings.Judge(a, map[string]settings.Values{functionName: s.values()}, func(string) bool { return true })
	if err := errors.Join(judged.Errors...); err != nil {
		panic("handlertest: the handler would not start with these settings: " + err.Error())
	}
	return judged.Functions[0]
}

// replyAddress returns where a message asks to be answered.
func replyAddress(data *trigger.Data) string {
	if caller := envelopes.ReadData(data, nil).Caller(); caller != nil {
		return cmp.Or(caller.Addresses())
	}
	return data.ReplyTo()
}

func (s Settings) values() settings.Values {
	var delays []string
	for _, delay := range s.RetryDelay {
		delays = append(delays, delay.String())
	}
	return settings.Values{
		RetryOnError:       ifSet(s.RetryOnError),
		MaxAttempts:        ifSet(s.MaxAttempts),
		RetryDelay:         strings.Join(delays, ","),
		RetryQueue:         s.RetryQueue,
		Timeout:            ifSet(s.Timeout),
		ConsumeImmediately: ifSet(s.ConsumeImmediately),
		Reply:              ifSet(s.Reply),
		ReplyErrors:        ifSet(s.ReplyErrors),
		DefaultReplyQueue:  cmp.Or(s.DefaultReplyQueue, "replies-default"),
		ReplyAllow:         strings.Join(s.ReplyAllow, ","),
		IdentifyBy:         s.IdentifyBy,
		LockDuration:       settings.DefaultLockDuration.String(),
	}
}

func ifSet[T comparable](value T) string {
	var unset T
	if value == unset {
		return ""
	}
	return fmt.Sprint(value)
}
