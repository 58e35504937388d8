package stack

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/servicebus"
)

// Bus is a namespace as a client sees it. Its helpers use nothing but the SDK, so
// they hold for any broker. An entity is a path, as in Function.
type Bus struct {
	Client           *azservicebus.Client
	ConnectionString string
	RESTURL          string // with no slash at the end
	// RetryQueues, by entity, has the helpers follow a message into its retry queue.
	// They then see a copy under its original's id, and take "retry 1s" for its delay.
	RetryQueues map[string]string

	t testing.TB
}

// Connect returns a Bus whose client is closed when the test ends.
func Connect(t testing.TB, connectionString string) *Bus {
	t.Helper()
	return connect(t, connectionString, nil)
}

func connect(t testing.TB, connectionString string, options *azservicebus.ClientOptions) *Bus {
	t.Helper()
	client, err := azservicebus.NewClientFromConnectionString(connectionString, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { release(client) })
	return &Bus{Client: client, ConnectionString: connectionString, t: t}
}

// DeadLetters returns the path of an entity's dead-letter queue.
func DeadLetters(entity string) string { return entity + "/$DeadLetterQueue" }

// Send sends the messages to a queue or a topic, in order.
func (b *Bus) Send(entity string, messages ...*azservicebus.Message) {
	b.t.Helper()
	sender, err := b.Client.NewSender(entity, nil)
	b.check(err, entity)
	defer release(sender)
	for _, m := range messages {
		b.check(sender.SendMessage(b.context(), m, nil), entity)
	}
}

// SendAMQP sends a message that Send cannot express, such as one with a value body.
func (b *Bus) SendAMQP(entity string, m *azservicebus.AMQPAnnotatedMessage) {
	b.t.Helper()
	sender, err := b.Client.NewSender(entity, nil)
	b.check(err, entity)
	defer release(sender)
	b.check(sender.SendAMQPAnnotatedMessage(b.context(), m, nil), entity)
}

// receiver is one with or without a session.
type receiver interface {
	ReceiveMessages(context.Context, int, *azservicebus.ReceiveMessagesOptions) ([]*azservicebus.ReceivedMessage, error)
	PeekMessages(context.Context, int, *azservicebus.PeekMessagesOptions) ([]*azservicebus.ReceivedMessage, error)
	CompleteMessage(context.Context, *azservicebus.ReceivedMessage, *azservicebus.CompleteMessageOptions) error
	Close(context.Context) error
}

// Receive waits for an entity's next message, such as a reply, and completes it.
func (b *Bus) Receive(entity string) *azservicebus.ReceivedMessage {
	b.t.Helper()
	return b.take(b.open(entity), entity)
}

// ReceiveInSession is Receive in one session.
func (b *Bus) ReceiveInSession(entity, session string) *azservicebus.ReceivedMessage {
	b.t.Helper()
	return b.take(b.openSession(entity, session), entity)
}

// Peek returns all that an entity holds, locked messages included.
func (b *Bus) Peek(entity string) []*azservicebus.ReceivedMessage {
	b.t.Helper()
	held := b.peek(b.open(entity), entity)
	source, dead := strings.CutSuffix(entity, DeadLetters(""))
	queue, ok := b.RetryQueues[source]
	if !ok {
		return held
	}
	if dead {
		queue = DeadLetters(queue)
	}
	for _, m := range b.Peek(queue) {
		copied := servicebus.FromSDK(m)
		retry, err := message.ReadRetry(copied)
		b.check(err, queue)
		m.MessageID = retry.Original(copied).MessageID
		held = append(held, m)
	}
	return held
}

// PeekSession is Peek in one session. It waits until no one else holds the session.
func (b *Bus) PeekSession(entity, session string) []*azservicebus.ReceivedMessage {
	b.t.Helper()
	return b.peek(b.openSession(entity, session), entity)
}

// AwaitHolds waits until an entity holds the messages with these ids, in this
// order, and no others. With no ids, it waits until the entity is empty.
func (b *Bus) AwaitHolds(entity string, ids ...string) {
	b.t.Helper()
	var held []string
	if !eventually(func() bool { held = IDs(b.Peek(entity)); return slices.Equal(held, ids) }) {
		b.t.Fatalf("%s holds %q, want %q", entity, held, ids)
	}
}

// AssertHolds is AwaitHolds for what must be true already.
func (b *Bus) AssertHolds(entity string, ids ...string) {
	b.t.Helper()
	if held := IDs(b.Peek(entity)); !slices.Equal(held, ids) {
		b.t.Errorf("%s holds %q, want %q", entity, held, ids)
	}
}

// AwaitDeadLetter returns a message once it is in the entity's dead-letter queue, and leaves it there.
func (b *Bus) AwaitDeadLetter(entity, id string) *azservicebus.ReceivedMessage {
	b.t.Helper()
	var held []*azservicebus.ReceivedMessage
	if !eventually(func() bool { held = b.Peek(DeadLetters(entity)); return slices.Contains(IDs(held), id) }) {
		b.t.Fatalf("%q was not dead-lettered: %s holds %q", id, DeadLetters(entity), IDs(held))
	}
	return held[slices.Index(IDs(held), id)]
}

// IDs returns the messages' ids.
func IDs(messages []*azservicebus.ReceivedMessage) []string {
	var ids []string
	for _, m := range messages {
		ids = append(ids, m.MessageID)
	}
	return ids
}

func (b *Bus) open(entity string) receiver {
	b.t.Helper()
	r, err := servicebus.NewReceiver(b.Client, app.ParseEntity(entity))
	b.check(err, entity)
	return r
}

func (b *Bus) openSession(entity, session string) receiver {
	b.t.Helper()
	var r receiver
	var err error
	eventually(func() bool {
		r, err = b.Client.AcceptSessionForQueue(b.context(), entity, session, nil)
		return err == nil
	})
	b.check(err, entity)
	return r
}

func (b *Bus) take(r receiver, entity string) *azservicebus.ReceivedMessage {
	b.t.Helper()
	defer release(r)
	for ctx := b.context(); ; {
		messages, err := r.ReceiveMessages(ctx, 1, nil)
		b.check(err, entity)
		if len(messages) > 0 {
			b.check(r.CompleteMessage(ctx, messages[0], nil), entity)
			return messages[0]
		}
	}
}

func (b *Bus) peek(r receiver, entity string) []*azservicebus.ReceivedMessage {
	b.t.Helper()
	defer release(r)
	var all []*azservicebus.ReceivedMessage
	for ctx := b.context(); ; {
		page, err := r.PeekMessages(ctx, 250, nil)
		b.check(err, entity)
		if len(page) == 0 {
			return all
		}
		all = append(all, page...)
	}
}

func (b *Bus) context() context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	b.t.Cleanup(cancel)
	return ctx
}

func (b *Bus) check(err error, entity string) {
	b.t.Helper()
	if err != nil {
		b.t.Fatalf("%s: %v", entity, err)
	}
}

// release closes a link or a client. The test may have stopped the bus, so a failure is no fault.
func release(c interface{ Close(context.Context) error }) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	_ = c.Close(ctx)
}
