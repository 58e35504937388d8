package broker

import (
	"fmt"
	"maps"
	"time"
	"unicode/utf16"

	"github.com/google/uuid"

	"github.com/sbfunc/sbfunc/internal/format/duration"
)

// MaxMessageSize is the Standard tier's limit in bytes on a message, a batch and a session's state.
const MaxMessageSize = 256 << 10

const (
	maxPropertySize   = 32 << 10
	maxPropertiesSize = 64 << 10
	maxIDLength       = 128
	maxReasonLength   = 4096
)

// The custom properties in which a dead letter says why it is one.
const (
	DeadLetterReason      = "DeadLetterReason"
	DeadLetterDescription = "DeadLetterErrorDescription"
)

// Message is a message in plain Go values. Copies share their slices and map,
// so nobody may change those once the message is sent.
type Message struct {
	Body             []byte
	ContentType      string
	MessageID        string // the broker makes one up if it is empty
	CorrelationID    string
	SessionID        string
	EmptySessionID   bool // the session id is "", which is not the same as none
	Label            string
	ReplyTo          string
	ReplyToSessionID string
	To               string
	PartitionKey     string

	// TimeToLive is cut to the entity's default. Zero means that the message never expires.
	TimeToLive           time.Duration
	ScheduledEnqueueTime time.Time

	// Properties are the custom properties: nil, string, bool, sized integers and floats,
	// []byte, time.Time, time.Duration or uuid.UUID. A value of any other type, such as
	// a decimal, is AMQP's own. Rules can read it, and other protocols should leave it out.
	Properties map[string]any

	// Encoded is the message as its sender's protocol wrote it, if that protocol wants
	// to deliver the same bytes. The broker only measures it.
	Encoded []byte

	// The broker sets the rest, and ignores them on a send.
	Receipt
}

// Receipt is what the broker knows about a message.
type Receipt struct {
	SequenceNumber   int64
	EnqueuedTime     time.Time
	DeliveryCount    int       // 1 on the first delivery, and when peeked before it
	LockToken        uuid.UUID // zero unless delivered under a lock
	LockedUntil      time.Time
	Scheduled        bool   // still waiting for its ScheduledEnqueueTime
	Deferred         bool   // set aside until it is asked for by its sequence number
	Amended          bool   // a field has changed since Encoded was written
	DeadLetterSource string // the entity that forwarded it as a dead letter
}

// HasSession reports whether the message has a session id, which may be empty.
func (m *Message) HasSession() bool { return m.SessionID != "" || m.EmptySessionID }

func (m *Message) size() int {
	if m.Encoded != nil {
		return len(m.Encoded)
	}
	return len(m.Body) + m.headerSize()
}

func (m *Message) headerSize() int {
	size := len(m.ContentType) + len(m.MessageID) + len(m.CorrelationID) + len(m.SessionID) + len(m.Label) +
		len(m.ReplyTo) + len(m.ReplyToSessionID) + len(m.To) + len(m.PartitionKey)
	for name, value := range m.Properties {
		size += propertySize(name, value)
	}
	return size
}

func propertySize(name string, value any) int {
	switch v := value.(type) {
	case string:
		return len(name) + len(v)
	case []byte:
		return len(name) + len(v)
	default:
		return len(name) + 8
	}
}

func (m *Message) validate() error {
	for _, id := range []struct{ name, value string }{
		{"MessageId", m.MessageID},
		{"SessionId", m.SessionID},
		{"ReplyToSessionId", m.ReplyToSessionID},
		{"PartitionKey", m.PartitionKey},
	} {
		if err := checkLength(id.name, id.value, maxIDLength); err != nil {
			return err
		}
	}
	if m.SessionID != "" && m.PartitionKey != "" && m.SessionID != m.PartitionKey {
		return fmt.Errorf("%w: SessionId and PartitionKey must be equal when both are set", ErrInvalid)
	}
	if m.TimeToLive < 0 {
		return fmt.Errorf("%w: TimeToLive must be positive", ErrInvalid)
	}
	return m.validateProperties()
}

func (m *Message) validateProperties() error {
	for name, value := range m.Properties {
		if size := propertySize(name, value); size > maxPropertySize {
			return fmt.Errorf("%w: property %.100q has %d bytes, and the limit is %d", ErrTooLarge, name, size, maxPropertySize)
		}
	}
	if size := m.headerSize(); size > maxPropertiesSize {
		return fmt.Errorf("%w: the properties have %d bytes together, and the limit is %d", ErrTooLarge, size, maxPropertiesSize)
	}
	return nil
}

// checkLength counts characters as Azure does, in UTF-16.
func checkLength(name, value string, limit int) error {
	length := 0
	for _, r := range value {
		length += utf16.RuneLen(r)
	}
	if length > limit {
		return fmt.Errorf("%w: %s has %d characters, and the limit is %d", ErrInvalid, name, length, limit)
	}
	return nil
}

// amend sets properties on a map of the message's own.
func (m *Message) amend(properties map[string]any) {
	if len(properties) == 0 {
		return
	}
	merged := make(map[string]any, len(m.Properties)+len(properties))
	maps.Copy(merged, m.Properties)
	maps.Copy(merged, properties)
	m.Properties, m.Amended = merged, true
}

// limitTimeToLive applies an entity's default, which is also its maximum.
func (m *Message) limitTimeToLive(limit time.Duration) {
	// The longest duration is how "for ever" is written in .NET.
	if limit > 0 && limit < duration.Max && (m.TimeToLive == 0 || m.TimeToLive > limit) {
		m.TimeToLive = limit
	}
}
