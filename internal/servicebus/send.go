package servicebus

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/go-amqp"

	"github.com/sbfunc/sbfunc/internal/message"
)

// maxBatchSize leaves room for framing within the 256 KB that every tier takes.
const maxBatchSize = 200 << 10

// Prepare starts to open the link to entity, unless it is open, and returns at once.
// That takes fifteen round trips or more, which a later Send then need not wait for.
func (s *SidePath) Prepare(entity string) {
	if c := s.acquire(); c != nil {
		defer c.tries.Done()
		if !c.hasSender(entity) {
			call, _ := s.sendCall(context.Background(), entity, nil) // there is nothing to encode
			go s.try(context.Background(), tryTimeout, call)         //nolint:errcheck // the send that follows reports it
		}
	}
}

// Send sends messages in order and in few calls, and returns how many the broker has accepted.
// An error wraps [message.ErrUnsendable], [message.ErrRefused], or neither if its reason may pass.
func (s *SidePath) Send(ctx context.Context, entity string, messages ...*message.Message) (sent int, err error) {
	singly := !s.takesBatches(entity)
	for sent < len(messages) {
		next := messages[sent : sent+1]
		if !singly {
			next = firstBatch(messages[sent:])
		}
		call, err := s.sendCall(ctx, entity, next)
		if err == nil {
			// A second more for each MiB. Only a message that goes alone can be that large.
			err = s.retry(ctx, tryTimeout+time.Duration(len(next[0].Body)>>20)*time.Second, call)
		}
		switch {
		case err == nil:
			sent += len(next)
		case len(next) > 1 && ctx.Err() == nil && !refusesAll(err):
			singly = true // one bad message fails its whole batch
		default:
			return sent, withKind(err, next[0])
		}
	}
	return sent, nil
}

// IsPremium reports whether entity may take a message over [message.StandardSize]. Its errors are as Send's.
func (s *SidePath) IsPremium(ctx context.Context, entity string) (bool, error) {
	var premium atomic.Bool // a try may outlast ctx
	err := s.retry(ctx, tryTimeout, func(ctx context.Context, c *connection) error {
		return c.useSender(entity, func(sender *azservicebus.Sender) error {
			batch, err := sender.NewMessageBatch(ctx, nil)
			premium.Store(err == nil && IsPremiumBatch(batch))
			return err
		})
	})
	if err != nil {
		return false, withKind(err, new(message.Message))
	}
	return premium.Load(), nil
}

// IsPremiumBatch reports whether an empty batch takes more than the Standard tier does, and uses it up.
// A message by itself may then be larger than any batch, and the SDK does not tell by how much.
func IsPremiumBatch(batch *azservicebus.MessageBatch) bool {
	return batch.AddMessage(&azservicebus.Message{Body: make([]byte, 2*message.StandardSize)}, nil) == nil
}

func (s *SidePath) takesBatches(entity string) bool {
	_, refused := s.unbatched.Load(strings.ToLower(entity))
	return !refused
}

// firstBatch returns the first of messages, and as many more as can go in one call. Those have
// one schedule: the SDK gives a batch its first message's, and the broker may go by that.
func firstBatch(messages []*message.Message) []*message.Message {
	size := messages[0].Size()
	for i, m := range messages[1:] {
		if size += m.Size(); size > maxBatchSize || !m.ScheduledEnqueueTime.Equal(messages[0].ScheduledEnqueueTime) {
			return messages[:i+1]
		}
	}
	return messages
}

// sendCall returns a call that sends messages, unless wanted has ended by the time that the link is open.
func (s *SidePath) sendCall(wanted context.Context, entity string, messages []*message.Message) (func(context.Context, *connection) error, error) {
	converted := make([]*azservicebus.Message, len(messages))
	for i, m := range messages {
		converted[i] = ToSDK(m)
		if err := CheckEncoding(converted[i]); err != nil {
			return nil, fmt.Errorf("%w: %w", message.ErrUnsendable, err)
		}
	}
	return func(ctx context.Context, c *connection) error {
		err := c.useSender(entity, func(sender *azservicebus.Sender) error { return sendOn(ctx, wanted, sender, converted) })
		if RefusesMixedBatch(err) {
			s.unbatched.Store(strings.ToLower(entity), true)
		}
		return err
	}, nil
}

// sendOn makes one call, which the broker accepts or refuses whole.
func sendOn(ctx, wanted context.Context, sender *azservicebus.Sender, messages []*azservicebus.Message) error {
	batch, err := sender.NewMessageBatch(ctx, nil) // which opens the link, and is otherwise free
	switch {
	case err != nil || len(messages) == 0:
		return err
	case wanted.Err() != nil:
		return errUnwanted
	case len(messages) == 1:
		return sender.SendMessage(ctx, messages[0], nil)
	}
	for _, m := range messages {
		if err := batch.AddMessage(m, nil); err != nil {
			return err
		}
	}
	return sender.SendMessageBatch(ctx, batch, nil)
}

func refusesAll(err error) bool {
	return hasCode(err, azservicebus.CodeNotFound) || hasCode(err, azservicebus.CodeUnauthorizedAccess) ||
		hasCondition(err, amqp.ErrCondNotFound, amqp.ErrCondUnauthorizedAccess, amqp.ErrCondResourceLimitExceeded, entityDisabled)
}

// withKind says whose fault it is that m was not sent.
func withKind(err error, m *message.Message) error {
	kind := message.ErrUnsendable
	switch {
	case refusesAll(err):
		kind = message.ErrRefused
	case Passing(err) || errors.Is(err, errClosed) || errors.Is(err, message.ErrUnsendable):
		return err
	case m.SessionID == "" && notAllowed(err, "session"):
		kind = message.ErrNeedsSession
	}
	return fmt.Errorf("%w: %w", kind, err)
}
