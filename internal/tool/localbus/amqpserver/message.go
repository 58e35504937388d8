package amqpserver

import (
	"bytes"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/sbfunc/sbfunc/internal/format/amqp"
	"github.com/sbfunc/sbfunc/internal/format/duration"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
)

// Message annotations.
const (
	partitionKey     = "x-opt-partition-key"
	scheduledTime    = "x-opt-scheduled-enqueue-time"
	sequenceNumber   = "x-opt-sequence-number"
	enqueuedTime     = "x-opt-enqueued-time"
	lockedUntil      = "x-opt-locked-until"
	messageState     = "x-opt-message-state"
	deadLetterSource = "x-opt-deadletter-source"
	lockToken        = "x-opt-lock-token" // a delivery annotation
)

// brokerAnnotations are dropped from what a sender wrote, so that a resent message shows no stale ones.
var brokerAnnotations = []string{
	partitionKey, scheduledTime, sequenceNumber, enqueuedTime, lockedUntil, messageState,
	"x-opt-enqueue-sequence-number", deadLetterSource, lockToken,
}

const (
	stateDeferred  int32       = 1
	stateScheduled int32       = 2
	timeSpan       amqp.Symbol = "com.microsoft:timespan"
)

func decodeMessage(encoded []byte) (broker.Message, error) {
	encoded = bytes.Clone(encoded) // or one stored message would keep its whole batch in memory
	wire, err := amqp.ParseMessage(encoded)
	if err != nil {
		return broker.Message{}, err
	}
	p := wire.Properties
	m := broker.Message{
		Encoded:          encoded,
		Body:             bodyOf(wire),
		ContentType:      string(p.ContentType),
		MessageID:        idText(p.MessageID),
		CorrelationID:    idText(p.CorrelationID),
		SessionID:        valueOf(p.GroupID),
		EmptySessionID:   p.GroupID != nil && *p.GroupID == "",
		Label:            p.Subject,
		ReplyTo:          p.ReplyTo,
		ReplyToSessionID: p.ReplyToGroupID,
		To:               p.To,
		PartitionKey:     amqp.Text(wire.Annotations.Get(partitionKey)),
		TimeToLive:       timeToLive(wire),
	}
	if value := wire.Annotations.Get(scheduledTime); value != nil {
		var ok bool
		if m.ScheduledEnqueueTime, ok = value.(time.Time); !ok {
			return broker.Message{}, fmt.Errorf("%w: %s must be a timestamp", broker.ErrInvalid, scheduledTime)
		}
	}
	m.Properties, err = decodeProperties(wire.ApplicationProperties)
	return m, err
}

// maxHeaderTTL is the longest time to live that a header holds, 49.7 days.
const maxHeaderTTL = math.MaxUint32 * time.Millisecond

// timeToLive reads one that is too long for the header as .NET writes it: the expiry less the creation time.
func timeToLive(wire amqp.Message) time.Duration {
	ttl := time.Duration(valueOf(wire.Header.TTL)) * time.Millisecond
	created, hasCreation := wire.Properties.CreationTime.(time.Time)
	expiry, hasExpiry := wire.Properties.AbsoluteExpiryTime.(time.Time)
	switch long := expiry.Sub(created); {
	case ttl == 0 || !hasCreation || !hasExpiry || long <= maxHeaderTTL:
		return ttl
	case long == duration.Max:
		return 0
	default:
		return long
	}
}

// bodyOf is the body for another protocol. A value other than text or bytes has no such form.
func bodyOf(wire amqp.Message) []byte {
	switch value := wire.Value.(type) {
	case string:
		return []byte(value)
	case []byte:
		return value
	}
	if len(wire.Data) == 1 {
		return wire.Data[0]
	}
	return slices.Concat(wire.Data...)
}

// idText spells an id, which may also be a number, a UUID or bytes.
func idText(id any) string {
	switch id := id.(type) {
	case nil:
		return ""
	case []byte:
		return fmt.Sprintf("%x", id)
	}
	return fmt.Sprint(id)
}

func decodeProperties(entries amqp.Map) (map[string]any, error) {
	if len(entries) == 0 {
		return nil, nil
	}
	properties := make(map[string]any, len(entries))
	for _, e := range entries {
		name, value := amqp.Text(e.Key), e.Value
		switch v := value.(type) {
		case []any, amqp.Array, amqp.Map:
			return nil, fmt.Errorf("%w: property %.100q is a list or map, and must be a simple value", broker.ErrInvalid, name)
		case amqp.Described:
			if ticks, ok := v.Value.(int64); ok && amqp.Text(v.Descriptor) == string(timeSpan) && ticks == int64(time.Duration(ticks)*tick/tick) {
				value = time.Duration(ticks) * tick
			}
		}
		properties[name] = value
	}
	return properties, nil
}

// decodeChanges reads the properties that a settlement sets. SDKs send null for a reason that is not given.
func decodeChanges(entries amqp.Map) (map[string]any, error) {
	return decodeProperties(slices.DeleteFunc(slices.Clone(entries), func(e amqp.Entry) bool { return e.Value == nil }))
}

func encodeProperties(properties map[string]any) amqp.Map {
	var entries amqp.Map
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		value := properties[name]
		if d, ok := value.(time.Duration); ok {
			value = amqp.Described{Descriptor: timeSpan, Value: int64(d / tick)}
		}
		entries = append(entries, amqp.Entry{Key: name, Value: value})
	}
	return entries
}

// encodeMessage writes the broker's header and annotations. Every other section of a message that
// came over AMQP is sent as it arrived, unless the broker gave it an id or an expiry, or changed its properties.
func encodeMessage(m broker.Message) []byte {
	wire, err := amqp.ParseMessage(m.Encoded)
	if m.Encoded == nil || err != nil {
		wire = amqp.Message{Header: &amqp.Header{}, Properties: &amqp.Properties{}, Data: [][]byte{m.Body}}
	}
	if m.Amended || idText(wire.Properties.MessageID) == "" {
		restate(wire.Properties, m)
		wire.RawProperties = nil
	}
	if wire.Properties.AbsoluteExpiryTime != nil || m.TimeToLive > maxHeaderTTL {
		restateExpiry(wire.Properties, m)
		wire.RawProperties = nil
	}
	if m.Encoded == nil || m.Amended {
		wire.ApplicationProperties, wire.RawApplicationProperties = encodeProperties(m.Properties), nil
	}
	wire.Header.DeliveryCount = uint32(m.DeliveryCount - 1)
	wire.Header.TTL = nil
	if m.TimeToLive > 0 {
		wire.Header.TTL = new(uint32(min(m.TimeToLive, maxHeaderTTL).Milliseconds()))
	}
	wire.Annotations = annotate(wire.Annotations, m)
	wire.DeliveryAnnotations = withoutBrokers(wire.DeliveryAnnotations)
	if m.LockToken != uuid.Nil {
		wire.DeliveryAnnotations = append(wire.DeliveryAnnotations, amqp.Entry{Key: amqp.Symbol(lockToken), Value: m.LockToken})
	}
	return wire.Append(make([]byte, 0, max(len(m.Encoded), len(m.Body))+512))
}

// restateExpiry replaces the expiry that a sender worked out by its own clock, which
// Service Bus ignores. Some SDKs read the time to live as expiry minus creation time.
func restateExpiry(p *amqp.Properties, m broker.Message) {
	p.AbsoluteExpiryTime = nil
	if m.TimeToLive > 0 {
		p.CreationTime, p.AbsoluteExpiryTime = m.EnqueuedTime, m.EnqueuedTime.Add(m.TimeToLive)
	}
}

// restate writes the broker's values over a sender's. An id that has not changed keeps its type.
func restate(p *amqp.Properties, m broker.Message) {
	p.To, p.Subject, p.ReplyTo, p.ReplyToGroupID = m.To, m.Label, m.ReplyTo, m.ReplyToSessionID
	p.ContentType = amqp.Symbol(m.ContentType)
	p.GroupID = nil
	if m.HasSession() {
		p.GroupID = new(m.SessionID)
	}
	if idText(p.MessageID) != m.MessageID {
		p.MessageID = m.MessageID
	}
	if idText(p.CorrelationID) != m.CorrelationID {
		p.CorrelationID = m.CorrelationID
	}
}

// annotate must keep these exact types: the Go SDK panics on any other.
func annotate(sent amqp.Map, m broker.Message) amqp.Map {
	annotations := withoutBrokers(sent)
	add := func(name amqp.Symbol, value any) {
		annotations = append(annotations, amqp.Entry{Key: name, Value: value})
	}
	add(sequenceNumber, m.SequenceNumber)
	add(enqueuedTime, m.EnqueuedTime)
	if !m.LockedUntil.IsZero() {
		add(lockedUntil, m.LockedUntil)
	}
	if m.PartitionKey != "" {
		add(partitionKey, m.PartitionKey)
	}
	if !m.ScheduledEnqueueTime.IsZero() {
		add(scheduledTime, m.ScheduledEnqueueTime)
	}
	if m.Scheduled {
		add(messageState, stateScheduled)
	}
	if m.Deferred {
		add(messageState, stateDeferred)
	}
	if m.DeadLetterSource != "" {
		add(deadLetterSource, m.DeadLetterSource)
	}
	return annotations
}

func withoutBrokers(sent amqp.Map) amqp.Map {
	return slices.DeleteFunc(sent, func(e amqp.Entry) bool { return slices.Contains(brokerAnnotations, amqp.Text(e.Key)) })
}
