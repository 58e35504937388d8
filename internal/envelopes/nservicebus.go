package envelopes

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sbfunc/sbfunc/internal/message"
)

const (
	nsb           = "NServiceBus."
	enclosedTypes = nsb + "EnclosedMessageTypes"
	intent        = nsb + "MessageIntent"
)

func readNServiceBus(m *Incoming) (*Envelope, error) {
	if m.Properties[enclosedTypes] == nil {
		return nil, nil
	}
	return &Envelope{Types: splitTypes(property(m, enclosedTypes), withoutAssembly), ID: property(m, nsb+"MessageId"), Payload: wholeBody(m)}, nil
}

// withoutAssembly cuts a .NET type's name at its first comma outside a generic type's brackets.
func withoutAssembly(name string) string {
	depth := 0
	for i := range len(name) {
		switch name[i] {
		case '[':
			depth++
		case ']':
			depth--
		case ',':
			if depth == 0 {
				return strings.TrimSpace(name[:i])
			}
		}
	}
	return strings.TrimSpace(name)
}

// endpoint is the NServiceBus endpoint that sent a message. It names its address on all that
// it sends, and moves an answer that it has no handler for to its error queue.
type endpoint struct{ sent *Incoming }

func (e endpoint) header(name string) string { return property(e.sent, nsb+name) }

func (e endpoint) Addresses() (result, failure string) {
	if !strings.EqualFold(cmp.Or(property(e.sent, intent), "Send"), "Send") {
		return "", ""
	}
	return cmp.Or(e.header("ReplyToAddress"), e.sent.ReplyTo), ""
}

// Waits is false, since a command looks just like a request.
func (endpoint) Waits() bool { return false }

func (e endpoint) Respond(m *message.Message, _ time.Time) error {
	// A type with no namespace can be given with its assembly.
	if !strings.ContainsAny(m.Label, ".,") || strings.Contains(m.Label, ":") {
		return fmt.Errorf("NServiceBus knows a type only by its full name, such as Sales.Messages.OrderBilled, and the reply's Label is %.200q", m.Label)
	}
	// It picks a serialiser by the exact content type, so no charset may follow.
	if payload, ok := objectIn(m); ok {
		m.Body, m.ContentType = payload, message.JSON
	} else if m.ContentType = mediaType(m.ContentType); m.Body == "" || !namesSerialiser(m.ContentType) {
		return errNoObject
	}
	requestID := cmp.Or(e.header("MessageId"), e.sent.MessageID)
	m.CorrelationID = cmp.Or(e.header("CorrelationId"), requestID)
	for name, value := range map[string]string{
		"MessageId":            guidFrom(m.MessageID).String(),
		"MessageIntent":        "Reply",
		"EnclosedMessageTypes": m.Label,
		"ContentType":          m.ContentType,
		"RelatedTo":            requestID,
		"CorrelationId":        m.CorrelationID,
		"ConversationId":       e.header("ConversationId"),
		"SagaId":               e.header("OriginatingSagaId"),
		"SagaType":             e.header("OriginatingSagaType"),
	} {
		if value != "" {
			m.Properties[nsb+name] = value
		}
	}
	return nil
}

// namesSerialiser reports whether a process has chosen a media type, such as XML's, for a body that is not JSON.
func namesSerialiser(name string) bool {
	return name != "" && name != "text/plain" && name != message.Binary && !isJSON(name)
}

func (endpoint) Fault(*message.Message, message.ErrorReply, time.Time) error {
	return errors.New("NServiceBus has no error reply")
}
