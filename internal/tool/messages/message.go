package messages

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/envelopes"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/servicebus"
	"github.com/sbfunc/sbfunc/internal/tool/compose"
	"github.com/sbfunc/sbfunc/internal/tool/terminal"
	"github.com/sbfunc/sbfunc/reply"
	"github.com/sbfunc/sbfunc/trigger"
)

// The custom properties that the broker and the tools add.
const (
	reasonProperty      = "DeadLetterReason"
	descriptionProperty = "DeadLetterErrorDescription"
	originalIDProperty  = "OriginalMessageId"
)

// State says what a message is doing.
type State string

const (
	Active    State = "active"
	Scheduled State = "scheduled"
	Deferred  State = "deferred"
	Retrying  State = "retrying" // a copy in the retry queue
	Dead      State = "dead"
)

// Message is a message where it lies. It holds its body, so keep few.
type Message struct {
	// Message is what a process would see. For a copy in the retry queue, that is the original.
	*message.Message

	Entity   app.Entity
	Position Position
	State    State
	Attempts int64     // those that have failed
	Due      time.Time // when a scheduled message or a retry is delivered, or zero
	// Reason and Description say why a dead letter is one. A retry's Description is its last failure.
	Reason, Description string

	stored       *azservicebus.ReceivedMessage
	origin       origin
	inRetryQueue bool
	sessionless  bool           // see queue
	retry        *message.Retry // of a copy
	notACopy     error          // why it is no copy, though it claims to be
	succeeded    bool           // by the handler's record
	// A dead letter from a file has these. editedLine is its line, if that is not as sbfunc wrote it.
	restoredFrom string
	editedLine   []byte
}

func newMessage(stored *azservicebus.ReceivedMessage, q queue) *Message {
	m := &Message{
		Message:     servicebus.FromSDK(stored),
		Entity:      q.Entity,
		Position:    Position{q.second, value(stored.SequenceNumber)},
		State:       Active,
		Reason:      value(stored.DeadLetterReason),
		Description: value(stored.DeadLetterErrorDescription),
		stored:      stored,
		origin:      q.origin,
		sessionless: q.sessionless,
	}
	switch {
	case q.DeadLetters:
		m.State = Dead
	case isScheduled(stored):
		m.State, m.Due = Scheduled, value(stored.ScheduledEnqueueTime)
	case stored.State == azservicebus.MessageStateDeferred:
		m.State = Deferred
	}
	record := message.ReadAttempts(m.Message) // a copy's is of its own deliveries
	if m.inRetryQueue = q.retry; q.retry {
		m.openCopy()
	}
	m.countAttempts(record)
	for name, v := range m.Properties { // only as text can a number of over 64 bits be sent from a file
		if number, ok := v.(json.Number); ok {
			if _, err := strconv.ParseUint(number.String(), 10, 64); err != nil {
				m.Properties[name] = number.String()
			}
		}
	}
	return m
}

// countAttempts goes by what the handler has recorded. The broker's count also has the deliveries that a restart took.
func (m *Message) countAttempts(record message.Attempts) {
	before := value(m.retry)
	m.Attempts, m.succeeded = before.Attempts+int64(record.Failures), before.Succeeded || record.Succeeded
	if m.State == Dead && m.Reason != "" && m.brokerHint() == "" && before.Verdict == nil && !m.wasNotRun() {
		m.Attempts++ // the last, which ended with no record
	}
	if m.State != Dead && record.Due.After(time.Now()) {
		m.Due = record.Due
	}
}

// wasNotRun reports whether the delivery that made it a dead letter never reached the process.
func (m *Message) wasNotRun() bool {
	return m.Reason == message.SessionHalted || m.Reason == reply.ReasonExpired && strings.HasPrefix(m.Description, message.NotRun)
}

func isScheduled(m *azservicebus.ReceivedMessage) bool {
	return m.State == azservicebus.MessageStateScheduled
}

// Type returns the kind of message, as a route would take it, or "".
func (m *Message) Type() string {
	if m.Reason == message.UnknownType { // the router may have read it from a property of the app's own
		if seen := envelopes.UnroutedType(m.Description); seen != "" {
			return seen
		}
	}
	return envelopes.TypeOf(m.Message)
}

// HasID reports whether id, as it is or as a table shows it, is the MessageId of this
// message, of the first request, or of the copy that the retry queue holds.
func (m *Message) HasID(id string) bool {
	same := func(own string) bool { return own != "" && (own == id || terminal.Line(own) == id) }
	return m.MessageID == id || same(m.MessageID) || same(m.OriginalID()) || same(m.stored.MessageID)
}

// Text returns the body as text, as trigger.Data does.
func (m *Message) Text() string { return m.Data(time.Time{}).Text() }

// JSON returns the message as one line of ASCII, with no line break, in the form that
// send --jsonl and handlertest.Load read.
func (m *Message) JSON() ([]byte, error) {
	data := m.Data(time.Time{})
	if data.TimeToLive() <= 0 { // in whole seconds, which a short one does not reach, and then it could not be sent
		delete(data.Properties, trigger.TimeToLive)
	}
	if m.State == Scheduled && !m.Due.IsZero() {
		data.Properties[compose.ScheduledEnqueueTimeUTC] = m.Due.UTC()
	}
	line, err := json.Marshal(data)
	if err != nil {
		return nil, fmt.Errorf("message %s: %w", m.Position, err)
	}
	return terminal.JSON(line), nil
}

// Property is a custom property. Type is the one that the broker holds, such as int32 or uuid.
type Property struct{ Name, Type, Value string }

// TypedProperties returns the custom properties by name, without the broker's and sbfunc's own.
func (m *Message) TypedProperties() []Property {
	var all []Property
	for _, name := range slices.Sorted(maps.Keys(m.Properties)) {
		if !isBookkeeping(name) {
			shown := cmp.Or[any](m.Properties[name], "null")
			all = append(all, Property{name, typeName(m.stored.ApplicationProperties[name]), fmt.Sprint(shown)})
		}
	}
	return all
}

func isBookkeeping(property string) bool {
	return property == reasonProperty || property == descriptionProperty || message.IsOwnProperty(property)
}

// hasValueBody reports whether the body is an AMQP value or sequence, and not data.
func (m *Message) hasValueBody() bool {
	body := m.stored.RawAMQPMessage.Body
	return body.Value != nil || body.Sequence != nil
}

// size is about how many bytes the message takes.
func (m *Message) size() int {
	const headers = 1 << 10
	size := headers + len(m.Body)
	for name, v := range m.Properties {
		text, _ := v.(string)
		size += len(name) + len(text)
	}
	return size
}
