// Package messages does an operator's jobs on a function's messages: counting, reading,
// finding, sending, resubmitting and deleting. The commands and the console share it.
//
// It prints nothing. An error or a note is one line for a person, with the cause and the
// next step. It may quote a message, so whoever shows it must escape it. Only the rights
// to send and to receive are needed.
package messages

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus/admin"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/servicebus"
	"github.com/sbfunc/sbfunc/internal/servicebus/legible"
	"github.com/sbfunc/sbfunc/internal/settings"
)

const (
	// answerTimeout bounds an exchange with the broker, signing in included.
	answerTimeout = 15 * time.Second
	// transferTimeout bounds an exchange that carries bodies.
	transferTimeout = 2 * time.Minute
	// settleTimeout leaves room for the SDK's own waits on a busy broker, which no option changes.
	settleTimeout = time.Minute
	closeTimeout  = 3 * time.Second
	// bodyBudget is about how many bytes of messages one job holds at a time.
	bodyBudget = 16 << 20
)

// Target is a function's entity together with its retry queue, or else one entity.
// It is safe for concurrent use, and connects again by itself when the bus comes back.
type Target struct {
	dir        string
	connection app.Connection
	entity     app.Entity
	// function is the one that the entity belongs to, or zero.
	function settings.Function
	// alone means that the user named the entity, so the function's other queue is left out.
	alone      bool
	passedOver []string
	replyQueue string
	// connectionNamed means that the user gave --connection.
	connectionNamed bool
	pace            pace // shared by the targets on a namespace
	client          *azservicebus.Client
	admin           func() (*admin.Client, error)
	// fault is why there is no client, or nil.
	fault error
}

// connect makes the client, which dials on first use.
func (t *Target) connect() (err error) {
	t.admin = sync.OnceValues(t.newAdminClient)
	t.client, err = servicebus.NewClient(t.connection, &azservicebus.ClientOptions{
		NewWebSocketConn: legible.Dial(t.connection),
		// Someone is waiting, and the SDK's default retries take most of a minute.
		RetryOptions: azservicebus.RetryOptions{MaxRetries: 3, RetryDelay: 100 * time.Millisecond},
	})
	return err
}

// Close closes the links and the connection.
func (t *Target) Close() {
	if t.fault == nil {
		shut(t.client)
	}
}

// Function returns the function's name, or "" for an entity that belongs to none.
func (t *Target) Function() string { return t.function.Name }

// Entity returns the queue or subscription.
func (t *Target) Entity() app.Entity { return t.entity }

// RetryQueue returns the name of the function's retry queue, or "".
func (t *Target) RetryQueue() string { return t.function.RetryQueue }

// Namespace returns the host name of the namespace, which is no secret.
func (t *Target) Namespace() string { return t.connection.Namespace }

// A Notifier hears what a person should know, and what does not stop the job. It may be nil.
type Notifier func(note string)

func (n Notifier) notef(format string, args ...any) {
	if n != nil {
		n(fmt.Sprintf(format, args...))
	}
}

func shut(link interface{ Close(context.Context) error }) {
	_ = within(context.Background(), closeTimeout, link.Close) // the work is over either way
}

func within(ctx context.Context, timeout time.Duration, f func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return f(ctx)
}

// Plural returns "1 message" or "2 messages".
func Plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}

func value[T any](p *T) (v T) {
	if p != nil {
		v = *p
	}
	return v
}
