package messages

import (
	"cmp"
	"slices"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/go-amqp"

	codec "github.com/sbfunc/sbfunc/internal/format/amqp"
	"github.com/sbfunc/sbfunc/internal/servicebus/legible"
)

// The broker's annotations.
const (
	partitionKey      = "x-opt-partition-key"
	sequenceNumberKey = "x-opt-sequence-number"
	enqueuedTimeKey   = "x-opt-enqueued-time"
	lockedUntilKey    = "x-opt-locked-until"
	sourceKey         = "x-opt-deadletter-source"
)

// toWire returns a message that the SDK has read in a form that encodes as it first did.
// The SDK has this conversion and the next, and exports neither.
func toWire(raw *azservicebus.AMQPAnnotatedMessage) *amqp.Message {
	header := value(raw.Header)
	wire := &amqp.Message{
		Header:                &amqp.MessageHeader{DeliveryCount: header.DeliveryCount, TTL: header.TTL},
		Annotations:           restored(raw.MessageAnnotations),
		Properties:            &amqp.MessageProperties{},
		ApplicationProperties: restored(raw.ApplicationProperties),
		Data:                  raw.Body.Data,
		Value:                 legible.Restore(raw.Body.Value),
		Footer:                restored(raw.Footer),
	}
	for _, section := range raw.Body.Sequence {
		wire.Sequence = append(wire.Sequence, legible.Restore(section).([]any))
	}
	if p := raw.Properties; p != nil {
		wire.Properties = &amqp.MessageProperties{
			MessageID: p.MessageID, CorrelationID: p.CorrelationID, UserID: p.UserID, Subject: p.Subject,
			To: p.To, ReplyTo: p.ReplyTo, ReplyToGroupID: p.ReplyToGroupID, GroupID: p.GroupID, GroupSequence: p.GroupSequence,
			ContentType: p.ContentType, ContentEncoding: p.ContentEncoding, AbsoluteExpiryTime: p.AbsoluteExpiryTime,
		}
	}
	return wire
}

// marshalInOrder sorts each section's keys, which go-amqp writes in any order, so that two listings can be compared.
func marshalInOrder(wire *amqp.Message) (sorted []byte, err error) {
	rest, err := wire.MarshalBinary()
	for err == nil && len(rest) > 0 {
		var decoded any
		decoded, rest, err = codec.Decode(rest)
		section, _ := decoded.(codec.Described)
		fields, _ := section.Value.(codec.Map)
		slices.SortStableFunc(fields, func(a, b codec.Entry) int { return cmp.Compare(codec.Text(a.Key), codec.Text(b.Key)) })
		sorted = codec.Append(sorted, section)
	}
	return sorted, err
}

func restored[K comparable](section map[K]any) map[K]any {
	if section == nil {
		return nil
	}
	return legible.Restore(section).(map[K]any)
}

// fromWire returns a message as a peek would have, as far as the tools read one.
func fromWire(wire *amqp.Message) *azservicebus.ReceivedMessage {
	p, header := wire.Properties, value(wire.Header)
	return &azservicebus.ReceivedMessage{
		RawAMQPMessage: &azservicebus.AMQPAnnotatedMessage{
			Body:                  azservicebus.AMQPAnnotatedMessageBody{Data: wire.Data, Value: wire.Value, Sequence: wire.Sequence},
			MessageAnnotations:    wire.Annotations,
			ApplicationProperties: wire.ApplicationProperties,
			Footer:                wire.Footer,
			Properties: &azservicebus.AMQPAnnotatedMessageProperties{
				MessageID: p.MessageID, CorrelationID: p.CorrelationID, UserID: p.UserID, Subject: p.Subject,
				To: p.To, ReplyTo: p.ReplyTo, ReplyToGroupID: p.ReplyToGroupID, GroupID: p.GroupID, GroupSequence: p.GroupSequence,
				ContentType: p.ContentType, ContentEncoding: p.ContentEncoding, AbsoluteExpiryTime: p.AbsoluteExpiryTime,
			},
		},
		ApplicationProperties:      wire.ApplicationProperties,
		MessageID:                  value(ifA[string](p.MessageID)),
		SessionID:                  p.GroupID,
		ReplyTo:                    p.ReplyTo,
		ReplyToSessionID:           p.ReplyToGroupID,
		Subject:                    p.Subject,
		ContentType:                p.ContentType,
		To:                         p.To,
		DeliveryCount:              header.DeliveryCount + 1,
		TimeToLive:                 &header.TTL,
		PartitionKey:               ifA[string](wire.Annotations[partitionKey]),
		SequenceNumber:             ifA[int64](wire.Annotations[sequenceNumberKey]),
		EnqueuedTime:               ifA[time.Time](wire.Annotations[enqueuedTimeKey]),
		DeadLetterSource:           ifA[string](wire.Annotations[sourceKey]),
		DeadLetterReason:           ifA[string](wire.ApplicationProperties[reasonProperty]),
		DeadLetterErrorDescription: ifA[string](wire.ApplicationProperties[descriptionProperty]),
	}
}

// ifA returns nil unless v is a T.
func ifA[T any](v any) *T {
	if typed, ok := v.(T); ok {
		return &typed
	}
	return nil
}
