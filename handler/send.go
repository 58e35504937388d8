package handler

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/sbfunc/sbfunc/handler/envelope"
	"github.com/sbfunc/sbfunc/internal/envelopes"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/pipeline"
)

// Message is a message for [Send]. A zero field is not set.
type Message struct {
	// Body is sent as text if it is a string, as it is if it is a []byte, empty
	// if it is nil, as an event if it is an [envelope.CloudEvent], and as JSON otherwise.
	Body any

	// ContentType replaces the one that follows from the type of Body.
	ContentType string
	// Label is what newer SDKs call the subject.
	Label string

	// MessageID is derived if it is empty: see [Send]. It and the other ids may have 128 characters.
	MessageID     string
	CorrelationID string

	// SessionID is needed by an entity that requires sessions.
	SessionID string
	// PartitionKey must equal SessionID if both are set.
	PartitionKey string

	To               string
	ReplyTo          string
	ReplyToSessionID string

	// Properties are the custom properties: strings, bools, numbers, times and
	// bytes. Each may have 32 KB, and all of them 64 KB.
	Properties map[string]any

	// TimeToLive is the entity's default if zero, and may be 49 days at most.
	TimeToLive time.Duration
	// ScheduledEnqueueTime hides the message until then, if it is set.
	ScheduledEnqueueTime time.Time
}

// Send sends a message to a queue or topic, and passes the trace of ctx on. It uses
// the connection that SBFUNC_SEND_CONNECTION names, or else the trigger's. For a timer
// or an HTTP function, that is the app's connection if it has only one.
//
// In a process, Send checks the message and keeps a copy. The kept messages go out once
// the process has succeeded, in order for each entity, and before its reply. If it fails,
// none does. An outage only delays them. A message that the broker will never take is
// SendFailed at once, and one for a missing or full entity after the attempts. An empty
// MessageID is derived from the idempotency key, the entity and the message's position,
// so a destination with duplicate detection drops what a second attempt repeats.
// One attempt may send 10,000 messages, of 100 MB together. Whether a message is too
// large for the namespace's tier (256 KB on Standard) is only found when it goes out.
//
// In an HTTP handler, Send sends at once, and returns the broker's answer within 30
// seconds. An empty MessageID is random there.
//
// It is safe for concurrent use, but positions then differ from one attempt to the
// next: set MessageID yourself.
func Send(ctx context.Context, entity string, message Message) error {
	m, err := message.encode()
	if err == nil {
		err = pipeline.FromContext(ctx).Send(ctx, entity, m)
	}
	if err != nil {
		return fmt.Errorf("handler.Send: %w", err)
	}
	return nil
}

func (m Message) encode() (*message.Message, error) {
	out := &message.Message{
		ContentType:          m.ContentType,
		Label:                m.Label,
		MessageID:            m.MessageID,
		CorrelationID:        m.CorrelationID,
		SessionID:            m.SessionID,
		PartitionKey:         m.PartitionKey,
		To:                   m.To,
		ReplyTo:              m.ReplyTo,
		ReplyToSessionID:     m.ReplyToSessionID,
		TimeToLive:           m.TimeToLive,
		ScheduledEnqueueTime: m.ScheduledEnqueueTime,
	}
	if event, ok := m.Body.(*envelope.CloudEvent); ok && event != nil {
		m.Body = *event
	}
	if event, ok := m.Body.(envelope.CloudEvent); ok {
		return out, cmp.Or(out.SetContent(nil, m.Properties), envelopes.Event(event).Encode(out))
	}
	return out, out.SetContent(m.Body, m.Properties)
}
