package message

import (
	"fmt"
	"math"
	"time"
	"unicode/utf16"
	"unicode/utf8"
)

// Service Bus's limits, which the SDK does not check.
const (
	// MaxTimeToLive is the most that AMQP's header holds, 49 days. The SDK lets more wrap around.
	MaxTimeToLive = math.MaxUint32 * time.Millisecond
	// MaxSize is the largest message of any tier, and StandardSize the largest that every tier takes.
	MaxSize      = 100 << 20
	StandardSize = 256 << 10

	maxIDLength     = 128
	maxPropertySize = 32 << 10
	maxHeaderSize   = 64 << 10
	// maxReasonLength is the limit on a dead letter's reason or description, in UTF-16 units.
	maxReasonLength = 4096
)

// Check returns why no namespace would take m, or nil if one might.
func (m *Message) Check() error {
	for _, field := range m.texts() {
		if !utf8.ValidString(field.value) {
			return fmt.Errorf("its %s is not valid UTF-8", field.name)
		}
		if field.isID && len(cutUnits(field.value, maxIDLength)) < len(field.value) {
			return fmt.Errorf("its %s is longer than %d characters", field.name, maxIDLength)
		}
	}
	for name, value := range m.Properties {
		if text, _ := value.(string); !utf8.ValidString(name) || !utf8.ValidString(text) {
			return fmt.Errorf("its property %.100q is not valid UTF-8: send bytes as a []byte", name)
		}
		if m.propertySize(name) > maxPropertySize {
			return fmt.Errorf("its property %.100q is larger than %d KB", name, maxPropertySize>>10)
		}
	}
	switch size := m.Size(); {
	case size-len(m.Body) > maxHeaderSize:
		return fmt.Errorf("its properties are larger than %d KB together", maxHeaderSize>>10)
	case size > MaxSize:
		return fmt.Errorf("it is too large: no namespace takes more than %d MB", MaxSize>>20)
	case m.SessionID != "" && m.PartitionKey != "" && m.PartitionKey != m.SessionID:
		return fmt.Errorf("its PartitionKey must be empty or equal its SessionID, %q", m.SessionID)
	}
	return nil
}

// Size returns about how many bytes m has on the wire.
func (m *Message) Size() int {
	const framing = 128
	size := framing + len(m.Body)
	for _, field := range m.texts() {
		size += len(field.value)
	}
	for name := range m.Properties {
		size += m.propertySize(name)
	}
	return size
}

func (m *Message) propertySize(name string) int {
	const framing = 10 // also room for any number or time
	value := m.Properties[name]
	if bytes, ok := m.Typed[name].([]byte); ok { // which are fewer than their base64
		value = bytes
	}
	switch v := value.(type) {
	case string:
		return framing + len(name) + len(v)
	case []byte:
		return framing + len(name) + len(v)
	}
	return framing + len(name)
}

type textField struct {
	name, value string
	isID        bool
}

func (m *Message) texts() [9]textField {
	return [...]textField{
		{"MessageID", m.MessageID, true},
		{"SessionID", m.SessionID, true},
		{"ReplyToSessionID", m.ReplyToSessionID, true},
		{"PartitionKey", m.PartitionKey, true},
		{"CorrelationID", m.CorrelationID, false},
		{"ReplyTo", m.ReplyTo, false},
		{"To", m.To, false},
		{"Label", m.Label, false},
		{"ContentType", m.ContentType, false},
	}
}

// Clip returns text as a dead letter's reason or description: valid UTF-8, within the broker's limit.
func Clip(text string) string {
	return string([]rune(cutUnits(text, maxReasonLength)))
}

// cutUnits returns as much of text as .NET, which counts UTF-16 units, fits in limit.
func cutUnits(text string, limit int) string {
	for i, r := range text {
		if limit -= utf16.RuneLen(r); limit < 0 {
			return text[:i]
		}
	}
	return text
}
