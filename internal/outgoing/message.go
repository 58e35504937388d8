// Package outgoing builds the messages that sbfunc sends: a reply, and a caller's request.
package outgoing

import (
	"math"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
)

// MaxTimeToLive is the most that AMQP's header holds, 49 days. The SDK lets more wrap around.
const MaxTimeToLive = math.MaxUint32 * time.Millisecond

// Message is ready for the broker. A zero field is not set.
type Message struct {
	MessageID     string
	CorrelationID string
	SessionID     string

	Body                 []byte
	ContentType          string
	Label                string
	Properties           map[string]any
	TimeToLive           time.Duration
	ScheduledEnqueueTime time.Time
}

// SDK returns m in the SDK's form. A time to live that cannot be sent is left to the entity's default.
func (m Message) SDK() *azservicebus.Message {
	if m.TimeToLive < 0 || m.TimeToLive > MaxTimeToLive {
		m.TimeToLive = 0
	}
	return &azservicebus.Message{
		MessageID:             ifSet(m.MessageID),
		CorrelationID:         ifSet(m.CorrelationID),
		SessionID:             ifSet(m.SessionID),
		Body:                  m.Body,
		ContentType:           ifSet(m.ContentType),
		Subject:               ifSet(m.Label),
		ApplicationProperties: m.Properties,
		TimeToLive:            ifSet(m.TimeToLive),
		ScheduledEnqueueTime:  ifSet(m.ScheduledEnqueueTime.UTC()), // the zero time of any zone is not set
	}
}

func ifSet[T comparable](value T) *T {
	var unset T
	if value == unset {
		return nil
	}
	return &value
}
