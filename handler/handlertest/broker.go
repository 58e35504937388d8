package handlertest

import (
	"context"
	"maps"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/settings"
	"github.com/sbfunc/sbfunc/reply"
)

// namespace is the brokers of the messages that are being delivered, in their order.
type namespace struct{ brokers []*broker }

func (ns *namespace) Send(ctx context.Context, entity string, messages ...*message.Message) (int, error) {
	for i, m := range messages {
		if err := ns.brokers[pipeline.Position(ctx)].accept(entity, m); err != nil {
			return i, err
		}
	}
	return len(messages), nil
}

func (ns *namespace) IsPremium(context.Context, string) (bool, error) {
	return ns.brokers[0].settings.MaxMessageSize > message.StandardSize, nil
}

// destination is the namespace as handler.Send reaches it.
type destination struct{ *namespace }

func (d destination) Send(ctx context.Context, entity string, messages ...*message.Message) (int, error) {
	return d.brokers[pipeline.Position(ctx)].sent.Send(ctx, entity, messages...)
}

// broker holds one message, or the copy that took its place. It is never away, and
// writes what it is told into a result. It is also the message's lock and its clock.
type broker struct {
	settings Settings
	// now starts when the message was enqueued, so that a saved one has not expired, and skips each wait.
	now    time.Time
	result Result
	sent   outbox

	message        *message.Message
	isCopy         bool
	holdsMessage   bool
	carriesVerdict bool
}

func newBroker(m *message.Message, s Settings) *broker {
	return &broker{settings: s, now: m.EnqueuedTime, sent: outbox{maxSize: s.MaxMessageSize}, message: m, holdsMessage: true}
}

// maxAttempts ends a message that is always postponed.
const maxAttempts = 10_000

func (b *broker) isDone() bool { return !b.holdsMessage || len(b.result.Attempts) == maxAttempts }

func (b *broker) deliver() pipeline.Delivery {
	b.message.DeliveryCount++
	m := *b.message // a process that ignores its deadline may still be reading the last delivery
	m.LockToken = uuid.New()
	var lock pipeline.Lock
	if !b.settings.Sessions || b.isCopy {
		lock = b
	}
	return pipeline.Delivery{Message: &m, Lease: pipeline.NewLease(lock), Arrived: time.Now(), Clock: b}
}

func (b *broker) settle(ended pipeline.Result) {
	if !b.carriesVerdict {
		b.result.Attempts = append(b.result.Attempts, Attempt{Err: ended.Err, Hold: ended.Wait, Rescheduled: ended.Outcome == pipeline.Rescheduled})
	}
	b.carriesVerdict = ended.Outcome == pipeline.HandedOver
	switch ended.Outcome {
	case pipeline.Rescheduled:
		b.now = b.now.Add(ended.Wait)
	case pipeline.Retrying, pipeline.Postponed, pipeline.HandedOver:
	case pipeline.Failed:
		if b.settings.Sessions {
			b.result.DeadLetter = &DeadLetter{Reason: "MaxDeliveryCountExceeded", Description: "The broker dead-lettered it. The log has the reason, " + ended.Reason + "."}
		}
		fallthrough
	default:
		b.holdsMessage = false
	}
}

func (b *broker) Now() time.Time { return b.now }

func (b *broker) After(wait time.Duration, _ <-chan struct{}) (<-chan time.Time, func()) {
	b.now = b.now.Add(wait)
	return time.After(0), func() {}
}

func (*broker) Pause(time.Duration) time.Duration { return 0 }

func (*broker) Renew(context.Context) (time.Time, error) {
	return time.Now().Add(settings.DefaultLockDuration), nil
}

func (*broker) Complete(context.Context) error { return nil }

func (b *broker) Abandon(_ context.Context, properties map[string]any) error {
	b.message.Properties = maps.Clone(b.message.Properties)
	maps.Copy(b.message.Properties, properties)
	return nil
}

func (b *broker) DeadLetter(_ context.Context, reason, description string) error {
	b.result.DeadLetter = &DeadLetter{Reason: reason, Description: description}
	return nil
}

// accept takes a copy or a reply.
func (b *broker) accept(entity string, r *message.Message) error {
	if strings.EqualFold(entity, b.settings.RetryQueue) {
		b.message, b.isCopy = r, true
		return nil
	}
	if err := checkSize(r, b.settings.MaxMessageSize); err != nil {
		return err
	}
	status, _ := r.Properties[reply.StatusProperty].(string)
	b.result.Replies = append(b.result.Replies, Reply{
		Entity:               entity,
		Status:               status,
		SessionID:            r.SessionID,
		CorrelationID:        r.CorrelationID,
		Body:                 r.Body,
		ContentType:          r.ContentType,
		Label:                r.Label,
		Properties:           r.Properties,
		TimeToLive:           r.TimeToLive,
		ScheduledEnqueueTime: r.ScheduledEnqueueTime,
	})
	return nil
}
