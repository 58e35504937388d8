package live_test

import (
	"context"
	"log/slog"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/google/uuid"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/servicebus"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

// testAbandoning plays the host, so it must run before the handler does. The count of a message's
// failures rests on this: a property set by lock token stays, and the host's own abandon changes nothing.
func testAbandoning(t *testing.T, bus *stack.Bus) {
	ctx, cancel := context.WithTimeout(t.Context(), stack.Patience)
	defer cancel()
	connection, err := app.ParseConnection(connectionVariable, bus.ConnectionString)
	check(t, err)
	side, err := servicebus.NewSidePath(connection, app.ParseEntity(consumed), func(context.Context) *slog.Logger { return slog.New(slog.DiscardHandler) })
	check(t, err)
	defer side.Close()
	host, err := bus.Client.NewReceiverForQueue(consumed, nil)
	check(t, err)
	defer host.Close(ctx)

	id := uuid.NewString()
	bus.Send(consumed, &azservicebus.Message{MessageID: &id, ApplicationProperties: map[string]any{"tenant": "acme"}})
	receive := func() *azservicebus.ReceivedMessage {
		for {
			messages, err := host.ReceiveMessages(ctx, 1, nil)
			check(t, err)
			for _, m := range messages {
				if m.MessageID == id {
					return m
				}
				check(t, host.CompleteMessage(ctx, m, nil)) // an earlier run left it
			}
		}
	}

	m := receive()
	for i, record := range []string{"first", "second"} {
		peeked, err := side.Peek(ctx, *m.SequenceNumber)
		if err != nil || peeked.MessageID != id {
			t.Errorf("a peek by sequence number did not find the locked message: %v", err)
		}
		check(t, side.Lock(m.LockToken).Abandon(ctx, map[string]any{message.AttemptsProperty: record}))
		_ = host.AbandonMessage(ctx, m, nil) // which finds its lock gone
		before := *m.SequenceNumber
		m = receive()
		if got := m.ApplicationProperties; got[message.AttemptsProperty] != record || got["tenant"] != "acme" {
			t.Errorf("after the %s abandon the properties are %v", record, got)
		}
		if int(m.DeliveryCount) != i+2 || *m.SequenceNumber != before {
			t.Errorf("after the %s abandon this is delivery %d of number %d, want %d of %d", record, m.DeliveryCount, *m.SequenceNumber, i+2, before)
		}
	}
	check(t, host.CompleteMessage(ctx, m, nil))
}
