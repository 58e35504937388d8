// Package message is the one model of a Service Bus message, whether it has
// arrived or is about to be sent. It knows neither the SDK nor HTTP.
package message

import (
	"slices"
	"time"

	"github.com/google/uuid"
)

// Message is sbfunc's private copy, which no process can change. A field that is
// unset, or that cannot be trusted, is zero.
type Message struct {
	Body string
	// Decoded means that the host has turned Body into UTF-8, whichever charset ContentType names.
	Decoded bool
	// Properties are the custom ones, under the names that the sender gave them.
	Properties map[string]any
	// Typed has, as they were on the wire, the custom properties whose value above is not exact, such as
	// a UUID's text. Only package servicebus looks inside. It sends one in place of its namesake above.
	Typed map[string]any

	MessageID        string
	CorrelationID    string
	SessionID        string
	ReplyTo          string
	ReplyToSessionID string
	Label            string
	ContentType      string
	To               string
	PartitionKey     string

	// These two are only sent. The host passes neither on.
	TimeToLive           time.Duration
	ScheduledEnqueueTime time.Time

	// The broker sets these.
	DeadLetterSource   string
	LockToken          uuid.UUID
	DeliveryCount      int64
	SequenceNumber     int64
	EnqueuedTime       time.Time
	ExpiresAt          time.Time
	SessionLockedUntil time.Time

	// Manual marks a run from the portal, the admin API or a timer: no broker holds the message.
	Manual bool
	// Overwritten names the host's metadata that fields of the body replaced.
	Overwritten []string
	// BadDates names the host's dates that did not parse.
	BadDates []string
}

// StringProperty returns a custom property that is a string, or "".
func (m *Message) StringProperty(name string) string {
	text, _ := m.Properties[name].(string)
	return text
}

// MayHaveLostTypes reports whether a custom property could have had another type before the host made JSON of it.
func (m *Message) MayHaveLostTypes() bool {
	for name, value := range m.Properties {
		if _, isBool := value.(bool); value != nil && !isBool && !IsOwnProperty(name) && !isTraceProperty(name) {
			return true
		}
	}
	return false
}

func isTraceProperty(name string) bool {
	return name == DiagnosticID || name == TraceParent || name == TraceState
}

// ReplyAddressOverwritten reports whether the body hid where the reply should go.
func (m *Message) ReplyAddressOverwritten() bool {
	return slices.Contains(m.Overwritten, "ReplyTo") || slices.Contains(m.Overwritten, "ReplyToSessionId")
}
