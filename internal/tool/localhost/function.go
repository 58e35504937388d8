package localhost

import (
	"context"
	"log/slog"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/google/uuid"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/servicebus"
	"github.com/sbfunc/sbfunc/internal/servicebus/legible"
	"github.com/sbfunc/sbfunc/internal/tool/localhost/payload"
)

const (
	retryPause = 500 * time.Millisecond
	// outageLogInterval keeps a bus that is down from filling the screen.
	outageLogInterval = 30 * time.Second
)

// function carries one trigger's messages to the handler.
type function struct {
	app.Function
	host    app.Host
	trigger payload.Trigger
	client  *azservicebus.Client
	post    invoker
	log     *slog.Logger

	outageLogged time.Time
}

func newFunction(config app.Function, host app.Host, post invoker, log *slog.Logger) (*function, error) {
	client, err := servicebus.NewClient(config.Connection, &azservicebus.ClientOptions{
		// The SDK's own retries back off for minutes, and a local bus comes back sooner.
		RetryOptions:     azservicebus.RetryOptions{MaxRetries: 1, RetryDelay: retryPause / 5, MaxRetryDelay: retryPause},
		NewWebSocketConn: legible.Dial(config.Connection),
	})
	if err != nil {
		return nil, err
	}
	return &function{
		Function: config,
		host:     host.For(config),
		client:   client,
		post:     post,
		log:      log.With("function", config.Name),
		trigger: payload.Trigger{
			Function:  config.Name,
			Binding:   config.Binding,
			Binary:    config.Binary,
			Batch:     config.Batch,
			Namespace: config.Connection.Namespace,
			ClientID:  uuid.NewString(),
		},
	}, nil
}

func (f *function) listen(ctx context.Context) {
	defer closeSoon(f.client)
	var err error
	switch {
	case f.Sessions:
		f.listenToSessions(ctx)
	case f.Batch:
		err = f.listenToBatches(ctx)
	default:
		err = f.listenToMessages(ctx)
	}
	if err != nil {
		f.log.Error("host: cannot listen", "error", err)
	}
}

// invoke posts one message, or one batch.
func (f *function) invoke(messages []*azservicebus.ReceivedMessage, sessionLockedUntil time.Time) error {
	for _, m := range messages {
		for name, value := range m.ApplicationProperties {
			if kind := legible.Type(value); kind == "decimal" || kind == "char" {
				f.messageLog(m).Warn("host: the handler gets this property as it would on Azure, but the Go SDK by itself cannot receive such a message",
					"property", name, "type", kind)
			}
		}
	}
	request, err := f.trigger.Messages(messages, sessionLockedUntil)
	if err != nil {
		return err
	}
	return f.post(f.Name, request)
}

func (f *function) runManually(input string) error {
	request, err := f.trigger.Manual(input)
	if err != nil {
		return err
	}
	return f.post(f.Name, request)
}

// settler is a receiver, with or without a session.
type settler interface {
	CompleteMessage(context.Context, *azservicebus.ReceivedMessage, *azservicebus.CompleteMessageOptions) error
	AbandonMessage(context.Context, *azservicebus.ReceivedMessage, *azservicebus.AbandonMessageOptions) error
}

// settle completes a success if autoCompleteMessages is on, and abandons a failure whatever it says.
func (f *function) settle(ctx context.Context, receiver settler, m *azservicebus.ReceivedMessage, failure error) {
	ctx, cancel := outlast(ctx)
	defer cancel()
	log := f.messageLog(m)
	var done string
	var err error
	switch {
	case failure != nil:
		log = log.With("cause", failure)
		done, err = "host: abandoned", receiver.AbandonMessage(ctx, m, nil)
	case f.AutoComplete:
		done, err = "host: completed", receiver.CompleteMessage(ctx, m, nil)
	default:
		done = "host: left unsettled, because autoCompleteMessages is off"
	}
	switch {
	case err == nil:
		log.Info(done)
	case hasCode(err, azservicebus.CodeLockLost):
		log.Error("host: lock lost: the handler settled the message first, or the lock expired")
	default:
		log.Error("host: cannot settle", "error", err)
	}
}

func (f *function) messageLog(m *azservicebus.ReceivedMessage) *slog.Logger {
	return f.log.With("messageId", m.MessageID, "delivery", m.DeliveryCount)
}

// pauseAfter logs why receiving failed, now and then, and waits before the next try.
func (f *function) pauseAfter(ctx context.Context, err error) {
	if ctx.Err() == nil && time.Since(f.outageLogged) > outageLogInterval {
		f.outageLogged = time.Now()
		f.log.Error("host: cannot receive, and will keep trying: check that the bus is up and has this entity",
			"entity", f.Entity, "namespace", f.Connection.Namespace, "error", err)
	}
	sleep(ctx, retryPause)
}
