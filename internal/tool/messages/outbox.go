package messages

import (
	"context"
	"errors"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
)

const maxBatch = 100

// A parcel is a message to send, in either of the SDK's forms.
type parcel interface {
	addTo(*azservicebus.MessageBatch) error
	sendAlone(context.Context, *azservicebus.Sender) error
	route() route
}

// A route is what the broker reads from a batch's envelope, which the SDK copies from the first message.
type route struct {
	session, partitionKey string
	schedule              time.Time
}

// A grain says which messages an entity takes together.
type grain int

const (
	anyMessages  grain = iota
	onePartition       // a partitioned entity
	oneMessage         // a partitioned entity with duplicate detection
)

// An outbox sends to one queue or topic, in order and in few calls.
type outbox struct {
	target *Target
	name   string
	sender *azservicebus.Sender
	notify Notifier
	grain  grain // as far as the entity's refusals have shown
}

// openOutbox attaches at once, so that a wrong name or credential is found before any work.
func (t *Target) openOutbox(ctx context.Context, name string, notify Notifier) (*outbox, error) {
	if t.fault != nil {
		return nil, t.fault
	}
	sender, err := t.client.NewSender(name, nil)
	if err != nil {
		return nil, err
	}
	o := &outbox{target: t, name: name, sender: sender, notify: notify}
	if _, err := o.newBatch(ctx); err != nil {
		o.close()
		return nil, t.explain(name, err)
	}
	return o, nil
}

func (o *outbox) close() { shut(o.sender) }

func (o *outbox) newBatch(ctx context.Context) (*azservicebus.MessageBatch, error) {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	return o.sender.NewMessageBatch(ctx, nil)
}

// sendSome sends the first parcel and as many more as go with it, and returns how many the
// broker has accepted. An error is about the parcel after those.
func (o *outbox) sendSome(ctx context.Context, parcels []parcel) (int, error) {
	batch, err := o.pack(ctx, parcels)
	if err != nil {
		return 0, err
	}
	size := int(batch.NumMessages())
	if size <= 1 { // a message may fit only without a batch's envelope
		return o.sendSingly(ctx, parcels[:1])
	}
	err = o.transfer(ctx, size, func(ctx context.Context) error { return o.sender.SendMessageBatch(ctx, batch, nil) })
	switch {
	case err == nil:
		return size, nil
	case !mayBeOfTheBatch(err):
		return 0, err
	}
	sent, err := o.sendSingly(ctx, parcels[:size])
	if err == nil { // so no message was at fault
		o.grain = oneMessage
		for _, p := range parcels[:size] {
			if p.route() != parcels[0].route() {
				o.grain = onePartition
			}
		}
	}
	return sent, err
}

// mayBeOfTheBatch reports whether the broker has refused a whole batch for its mixture, or for one message.
func mayBeOfTheBatch(err error) bool {
	return isNotAllowed(err) || errors.Is(err, azservicebus.ErrMessageTooLarge)
}

func (o *outbox) pack(ctx context.Context, parcels []parcel) (*azservicebus.MessageBatch, error) {
	batch, err := o.newBatch(ctx)
	if err != nil || o.grain == oneMessage {
		return batch, err
	}
	first := parcels[0].route()
	for _, p := range parcels[:min(len(parcels), maxBatch, o.target.pace.most())] {
		if r := p.route(); r.schedule != first.schedule || o.grain == onePartition && r != first || p.addTo(batch) != nil {
			break
		}
	}
	return batch, nil
}

func (o *outbox) sendSingly(ctx context.Context, parcels []parcel) (int, error) {
	for i, p := range parcels {
		if err := o.transfer(ctx, 1, func(ctx context.Context) error { return p.sendAlone(ctx, o.sender) }); err != nil {
			return i, err
		}
	}
	return len(parcels), nil
}

// transfer lets an interrupt end a wait but not a send, or nobody would know whether that had arrived.
func (o *outbox) transfer(ctx context.Context, size int, send func(context.Context) error) error {
	return o.target.call(ctx, o.notify, func() (int, error) {
		return size, within(context.WithoutCancel(ctx), transferTimeout, send)
	})
}

// composed is a message that a person wrote.
type composed struct{ *azservicebus.Message }

func (c composed) addTo(b *azservicebus.MessageBatch) error { return b.AddMessage(c.Message, nil) }

func (c composed) sendAlone(ctx context.Context, s *azservicebus.Sender) error {
	return s.SendMessage(ctx, c.Message, nil)
}

func (c composed) route() route {
	return route{value(c.SessionID), value(c.PartitionKey), value(c.ScheduledEnqueueTime).UTC()}
}

func (c outgoing) addTo(b *azservicebus.MessageBatch) error {
	return b.AddAMQPAnnotatedMessage(c.draft, nil)
}

func (c outgoing) sendAlone(ctx context.Context, s *azservicebus.Sender) error {
	return s.SendAMQPAnnotatedMessage(ctx, c.draft, nil)
}

func (c outgoing) route() route {
	key, _ := c.MessageAnnotations[partitionKey].(string)
	return route{session: value(c.Properties.GroupID), partitionKey: key}
}
