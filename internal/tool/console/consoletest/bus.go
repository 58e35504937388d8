package consoletest

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"golang.org/x/sync/errgroup"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/servicebus"
)

// A Letter is a message, and why it is to be dead-lettered.
type Letter struct {
	ID, Body            string
	Reason, Description string
	ContentType, Label  string
	Session             string
	Properties          map[string]any
}

func (l Letter) message() *azservicebus.Message {
	m := &azservicebus.Message{MessageID: &l.ID, Body: []byte(l.Body), ContentType: &l.ContentType, ApplicationProperties: l.Properties}
	if l.Label != "" {
		m.Subject = &l.Label
	}
	if l.Session != "" {
		m.SessionID = &l.Session
	}
	return m
}

func (l Letter) verdict() *azservicebus.DeadLetterOptions {
	return &azservicebus.DeadLetterOptions{Reason: &l.Reason, ErrorDescription: &l.Description}
}

// Letters returns n dead letters. The id and the description are formats for a number, which counts from first.
func Letters(n, first int, id, reason, description string) []Letter {
	letters := make([]Letter, n)
	for i := range letters {
		letters[i] = Letter{
			ID: fmt.Sprintf(id, first+i), Reason: reason, Description: fmt.Sprintf(description, first+i), ContentType: message.JSON,
			Body: fmt.Sprintf(`{"orderId": "%d", "sku": "tea", "quantity": 2}`, first+i),
		}
	}
	return letters
}

// Send sends messages to a queue or a topic.
func (r *Rig) Send(name string, messages ...*azservicebus.Message) {
	r.t.Helper()
	ctx := r.context()
	sender, err := r.Client.NewSender(name, nil)
	must(r.t, err)
	defer sender.Close(ctx)
	for _, m := range messages {
		must(r.t, sender.SendMessage(ctx, m, nil))
	}
}

// Bury makes dead letters of an entity in which no message is waiting. Their ids must differ.
func (r *Rig) Bury(path string, letters ...Letter) {
	r.t.Helper()
	entity := app.ParseEntity(path)
	receiver, err := servicebus.NewReceiver(r.Client, entity)
	must(r.t, err)
	defer receiver.Close(r.t.Context())
	for chunk := range slices.Chunk(letters, 200) {
		ctx, byID := r.context(), map[string]Letter{}
		for _, l := range chunk {
			byID[l.ID] = l
		}
		r.sendInBatches(entity.Name, chunk)
		var calls errgroup.Group
		for left := len(chunk); left > 0; {
			received, err := receiver.ReceiveMessages(ctx, left, nil)
			must(r.t, err)
			left -= len(received)
			for _, m := range received {
				calls.Go(func() error { return receiver.DeadLetterMessage(ctx, m, byID[m.MessageID].verdict()) })
			}
		}
		must(r.t, calls.Wait())
	}
}

func (r *Rig) sendInBatches(name string, letters []Letter) {
	r.t.Helper()
	ctx := r.context()
	sender, err := r.Client.NewSender(name, nil)
	must(r.t, err)
	defer sender.Close(ctx)
	batch, err := sender.NewMessageBatch(ctx, nil)
	must(r.t, err)
	for _, l := range letters {
		m := l.message()
		if batch.AddMessage(m, nil) == nil {
			continue
		}
		must(r.t, sender.SendMessageBatch(ctx, batch, nil)) // it is full
		batch, err = sender.NewMessageBatch(ctx, nil)
		must(r.t, err)
		must(r.t, batch.AddMessage(m, nil))
	}
	must(r.t, sender.SendMessageBatch(ctx, batch, nil))
}

// BuryInSession is [Rig.Bury] for a queue that requires sessions.
func (r *Rig) BuryInSession(queue string, letters ...Letter) {
	r.t.Helper()
	for _, l := range letters {
		ctx := r.context()
		r.Send(queue, l.message())
		session, err := r.Client.AcceptSessionForQueue(ctx, queue, l.Session, nil)
		must(r.t, err)
		received, err := session.ReceiveMessages(ctx, 1, nil)
		must(r.t, err)
		must(r.t, session.DeadLetterMessage(ctx, received[0], l.verdict()))
		must(r.t, session.Close(ctx))
	}
}

// Deliver receives a queue's next message, and has settle settle it.
func (r *Rig) Deliver(queue string, settle func(context.Context, *azservicebus.Receiver, *azservicebus.ReceivedMessage) error) {
	r.t.Helper()
	ctx := r.context()
	receiver, err := r.Client.NewReceiverForQueue(queue, nil)
	must(r.t, err)
	defer receiver.Close(ctx)
	received, err := receiver.ReceiveMessages(ctx, 1, nil)
	must(r.t, err)
	must(r.t, settle(ctx, receiver, received[0]))
}

// Retry has a message of Orders wait in its retry queue.
func (r *Rig) Retry(id string, attempts int64, due time.Time, lastError string) {
	r.t.Helper()
	original := &message.Message{MessageID: id, SequenceNumber: 1, EnqueuedTime: time.Now()}
	retry := message.NewRetry(original, "key of "+id).Next(attempts, due, lastError)
	r.Send("orders-retry", &azservicebus.Message{
		MessageID: new(retry.CopyID()), Body: []byte("again"), ScheduledEnqueueTime: &due,
		ApplicationProperties: map[string]any{message.RetryProperty: retry.Property()},
	})
}

// Peek returns all that an entity or a dead-letter queue holds.
func (r *Rig) Peek(path string) (all []*azservicebus.ReceivedMessage) {
	r.t.Helper()
	ctx := r.context()
	receiver, err := servicebus.NewReceiver(r.Client, app.ParseEntity(path))
	must(r.t, err)
	defer receiver.Close(ctx)
	for {
		page, err := receiver.PeekMessages(ctx, 250, nil)
		must(r.t, err)
		if all = append(all, page...); len(page) == 0 {
			return all
		}
	}
}

// Answer takes the next request from a queue, replies to it, and returns it.
func (r *Rig) Answer(queue, body string, properties map[string]any) *azservicebus.ReceivedMessage {
	r.t.Helper()
	ctx := r.context()
	receiver, err := r.Client.NewReceiverForQueue(queue, &azservicebus.ReceiverOptions{ReceiveMode: azservicebus.ReceiveModeReceiveAndDelete})
	must(r.t, err)
	defer receiver.Close(ctx)
	received, err := receiver.ReceiveMessages(ctx, 1, nil)
	must(r.t, err)
	request := received[0]
	r.Send(*request.ReplyTo, &azservicebus.Message{
		SessionID: request.ReplyToSessionID, CorrelationID: &request.MessageID, Body: []byte(body), ApplicationProperties: properties,
	})
	return request
}
