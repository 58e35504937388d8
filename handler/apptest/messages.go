package apptest

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/format/redact"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/servicebus"
	"github.com/sbfunc/sbfunc/internal/settings"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/trigger"
)

// Send sends m to a queue or topic, by the rules of [handler.Send]. It does not wait for a process to run.
func (a *App) Send(entity string, m handler.Message) {
	a.t.Helper()
	ctx, cancel := a.context()
	defer cancel()
	outside := pipeline.NewRequest(pipeline.Destination{Namespace: busAddress, Sender: a.sender}, slog.New(slog.DiscardHandler), redact.New(nil))
	if err := handler.Send(pipeline.NewContext(ctx, outside), entity, m); err != nil {
		a.t.Fatalf("apptest: %v", err)
	}
}

// Receive takes the next message from a queue, or from a subscription such as
// "events/Subscriptions/audit". It fails the test if the app settles and there is none. It
// does not move the clock, and no function of the app may listen on the entity.
func (a *App) Receive(entity string) *trigger.Data {
	a.t.Helper()
	from := app.ParseEntity(entity)
	config, found := a.entities.Find(source(from).String())
	switch {
	case !found:
		a.t.Fatalf("apptest: cannot receive from %s, which is not in emulator.json", from)
	case a.slots(from.String()) > 0:
		a.t.Fatalf("apptest: cannot receive from %s, because a function of the app takes its messages", from)
	}
	hasOne := func() bool {
		return slices.ContainsFunc(a.bus.Census(), func(c broker.Count) bool { return strings.EqualFold(c.Path, from.String()) && c.Ready > 0 })
	}
	a.await("a message on "+from.String(), func() bool { return hasOne() || a.idle() })
	if !hasOne() {
		a.t.Fatalf("apptest: the app has settled, and %s has no message to receive", from)
	}
	m, err := a.take(from, config.RequiresSession && !from.DeadLetters)
	if err != nil {
		a.t.Fatalf("apptest: receive from %s: %v", from, err)
	}
	return asSent(m)
}

func (a *App) take(from app.Entity, sessions bool) (_ *azservicebus.ReceivedMessage, err error) {
	ctx, cancel := a.context()
	defer cancel()
	var receiver interface {
		ReceiveMessages(context.Context, int, *azservicebus.ReceiveMessagesOptions) ([]*azservicebus.ReceivedMessage, error)
		CompleteMessage(context.Context, *azservicebus.ReceivedMessage, *azservicebus.CompleteMessageOptions) error
		Close(context.Context) error
	}
	if sessions {
		receiver, err = a.client.AcceptNextSessionForQueue(ctx, from.String(), nil)
	} else {
		receiver, err = servicebus.NewReceiver(a.client, from)
	}
	if err != nil {
		return nil, err
	}
	defer a.release(receiver)
	received, err := receiver.ReceiveMessages(ctx, 1, nil)
	if len(received) == 0 {
		return nil, fmt.Errorf("the SDK gave no message (error: %w)", err)
	}
	return received[0], receiver.CompleteMessage(ctx, received[0], nil)
}

// DeadLetters lets the app settle, and returns the dead letters of the function in the folder of
// that name, followed by those of its retry queue. They stay where they are. The properties
// "DeadLetterReason" and "DeadLetterErrorDescription" say why each is there.
func (a *App) DeadLetters(function string) []*trigger.Data {
	a.t.Helper()
	judged := settings.Load(a.files, func(string) bool { return true })
	all := slices.Concat(judged.Functions, judged.Disabled)
	i := slices.IndexFunc(all, func(f settings.Function) bool {
		return strings.EqualFold(f.Name, function) || f.RetryQueue != "" && strings.EqualFold(f.RetryFunction.Name, function)
	})
	if i < 0 {
		a.t.Fatalf("apptest: the app has no Service Bus function in a folder named %q", function)
	}
	a.Settle()
	dead := a.peekDeadLetters(all[i].Entity)
	if queue := all[i].RetryQueue; queue != "" {
		dead = append(dead, a.peekDeadLetters(app.Entity{Name: queue})...)
	}
	return dead
}

func (a *App) peekDeadLetters(of app.Entity) (dead []*trigger.Data) {
	a.t.Helper()
	ctx, cancel := a.context()
	defer cancel()
	of.DeadLetters = true
	receiver, err := servicebus.NewReceiver(a.client, of)
	if err != nil {
		a.t.Fatalf("apptest: read %s: %v", of, err)
	}
	defer a.release(receiver)
	for {
		const pageSize = 250
		page, err := receiver.PeekMessages(ctx, pageSize, nil)
		if err != nil {
			a.t.Fatalf("apptest: read %s: %v", of, err)
		}
		if len(page) == 0 {
			return dead
		}
		for _, m := range page {
			dead = append(dead, asSent(m))
		}
	}
}

// asSent returns a message as a process would see it, so a retry queue's copy stands for its original.
func asSent(received *azservicebus.ReceivedMessage) *trigger.Data {
	m := servicebus.FromSDK(received)
	if retry, err := message.ReadRetry(m); err == nil {
		m = retry.Original(m)
	}
	return m.Data(time.Time{})
}

// context does not end with the test, so that a clean-up can use the app too.
func (a *App) context() (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.Background(), a.patience)
}

// release closes a link or a client. Whatever it leaves open ends with the bus.
func (a *App) release(c interface{ Close(context.Context) error }) {
	ctx, cancel := a.context()
	defer cancel()
	_ = c.Close(ctx)
}
