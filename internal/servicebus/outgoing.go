package servicebus

import (
	"fmt"
	"maps"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/go-amqp"

	"github.com/sbfunc/sbfunc/internal/message"
)

// ToSDK returns m as the SDK sends it. A time to live that cannot be sent is left to the entity's default.
func ToSDK(m *message.Message) *azservicebus.Message {
	out := &azservicebus.Message{
		MessageID:             ifSet(m.MessageID),
		CorrelationID:         ifSet(m.CorrelationID),
		SessionID:             ifSet(m.SessionID),
		ReplyTo:               ifSet(m.ReplyTo),
		ReplyToSessionID:      ifSet(m.ReplyToSessionID),
		To:                    ifSet(m.To),
		PartitionKey:          ifSet(m.PartitionKey),
		Body:                  []byte(m.Body),
		ContentType:           ifSet(m.ContentType),
		Subject:               ifSet(m.Label),
		ApplicationProperties: typedProperties(m),
		ScheduledEnqueueTime:  ifSet(m.ScheduledEnqueueTime.UTC()), // the zero time of any zone is not set
	}
	if 0 < m.TimeToLive && m.TimeToLive <= message.MaxTimeToLive {
		out.TimeToLive = new(m.TimeToLive)
	}
	return out
}

// typedProperties returns m's custom properties, each with the type that it was received with.
func typedProperties(m *message.Message) map[string]any {
	if len(m.Typed) == 0 {
		return m.Properties
	}
	properties := maps.Clone(m.Properties)
	for name, value := range m.Typed {
		if _, kept := properties[name]; kept {
			properties[name] = value
		}
	}
	return properties
}

func ifSet[T comparable](value T) *T {
	var unset T
	if value == unset {
		return nil
	}
	return &value
}

// CheckEncoding fails for a message that AMQP cannot encode, such as one whose label
// is not UTF-8. The SDK would take that for a lost connection, and drop the
// connection with every other call on it.
func CheckEncoding(m *azservicebus.Message) error {
	headers := amqp.Message{
		ApplicationProperties: m.ApplicationProperties,
		Properties: &amqp.MessageProperties{
			MessageID: orZero(m.MessageID), CorrelationID: orZero(m.CorrelationID), ContentType: m.ContentType, Subject: m.Subject,
			To: m.To, ReplyTo: m.ReplyTo, GroupID: m.SessionID, ReplyToGroupID: m.ReplyToSessionID,
		},
		Annotations: amqp.Annotations{"partition-key": orZero(m.PartitionKey)},
	}
	if _, err := headers.MarshalBinary(); err != nil {
		return fmt.Errorf("a property cannot be encoded: %w", err)
	}
	return nil
}
