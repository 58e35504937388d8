package envelopes

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/sbfunc/sbfunc/internal/message"
)

const (
	faultType = urnPrefix + "MassTransit:Fault"
	// maxEcho keeps a fault, which repeats its request, within the Standard tier's limit.
	maxEcho = 128 << 10
)

// transitAnswer is an envelope. One id in it that is not a GUID makes the caller drop it.
type transitAnswer struct {
	MessageID      uuid.UUID       `json:"messageId"`
	RequestID      uuid.UUID       `json:"requestId,omitzero"`
	CorrelationID  uuid.UUID       `json:"correlationId,omitzero"`
	ConversationID uuid.UUID       `json:"conversationId,omitzero"`
	InitiatorID    uuid.UUID       `json:"initiatorId,omitzero"`
	MessageType    []string        `json:"messageType"`
	Message        json.RawMessage `json:"message"`
	SentTime       time.Time       `json:"sentTime"`
	Headers        map[string]any  `json:"headers"`
}

type transitFault struct {
	FaultID           uuid.UUID          `json:"faultId"`
	FaultedMessageID  uuid.UUID          `json:"faultedMessageId,omitzero"`
	Timestamp         time.Time          `json:"timestamp"`
	Exceptions        []transitException `json:"exceptions"`
	FaultMessageTypes []string           `json:"faultMessageTypes"`
	Message           json.RawMessage    `json:"message,omitzero"`
}

type transitException struct {
	ExceptionType string `json:"exceptionType"`
	Message       string `json:"message"`
	Source        string `json:"source"`
}

func (t *transit) Addresses() (result, failure string) {
	return plainAddress(t.responseAddress), plainAddress(cmp.Or(t.faultAddress, t.responseAddress))
}

// plainAddress turns MassTransit's short addresses, such as queue:name?durable=false, into a name.
func plainAddress(address string) string {
	scheme, rest, _ := strings.Cut(address, ":")
	name, _, _ := strings.Cut(rest, "?")
	if name != "" && !strings.HasPrefix(name, "//") && (strings.EqualFold(scheme, "queue") || strings.EqualFold(scheme, "topic")) {
		return name
	}
	return address
}

func (t *transit) Waits() bool { return true }

func (t *transit) Respond(m *message.Message, now time.Time) error {
	types, err := t.responseTypes(m.Label)
	if err != nil {
		return err
	}
	payload, ok := objectIn(m)
	if !ok {
		return errNoObject
	}
	return t.write(m, transitAnswer{MessageType: types, Message: json.RawMessage(payload), SentTime: now.UTC()})
}

func (t *transit) responseTypes(label string) ([]string, error) {
	switch {
	case label == "" && len(t.accepted) == 1:
		return t.accepted, nil
	case label == "" && len(t.accepted) > 1:
		return nil, fmt.Errorf("the MassTransit caller accepts %s: return a reply.Message whose Label is one of them", quoteSome(t.accepted))
	case len(t.accepted) > 0:
		if i := slices.IndexFunc(t.accepted, func(urn string) bool { return strings.EqualFold(dotted(urn), dotted(label)) }); i >= 0 {
			return t.accepted[i : i+1], nil
		}
		return nil, fmt.Errorf("the MassTransit caller would ignore the type %.200q, since it accepts only %s", label, quoteSome(t.accepted))
	case !strings.Contains(label, ":"):
		return nil, errors.New("the MassTransit caller does not say which type it accepts: return a reply.Message with a Label such as urn:message:Namespace:Name")
	case strings.HasPrefix(label, urnPrefix):
		return []string{label}, nil
	}
	return []string{urnPrefix + label, label}, nil // it lacks the prefix, or has a scheme of its own
}

// dotted returns a type as .NET names it, so that one label serves callers of both frameworks.
func dotted(urn string) string {
	return strings.ReplaceAll(strings.TrimPrefix(urn, urnPrefix), ":", ".")
}

func (t *transit) Fault(m *message.Message, failure message.ErrorReply, now time.Time) error {
	var types []string
	for _, urn := range t.Types {
		if name, ok := strings.CutPrefix(urn, urnPrefix); ok {
			types = append(types, faultType+"[["+name+"]]")
		}
	}
	if types == nil {
		return fmt.Errorf("the MassTransit caller takes only a fault that names its request's class, and no type of the request starts with %q", urnPrefix)
	}
	fault := transitFault{
		FaultID: guidFrom(m.MessageID + " fault"), FaultedMessageID: asGUID(t.ID), Timestamp: now.UTC(), FaultMessageTypes: t.Types,
		Exceptions: []transitException{{ExceptionType: failure.Reason, Message: failure.Message, Source: "sbfunc"}},
	}
	if len(t.Payload) <= maxEcho {
		if request, ok := objectIn(&message.Message{Body: t.Payload}); ok {
			fault.Message = json.RawMessage(request)
		}
	}
	payload, err := json.Marshal(fault)
	if err != nil {
		return err
	}
	return t.write(m, transitAnswer{CorrelationID: asGUID(t.correlationID), MessageType: append(types, faultType), Message: payload, SentTime: now.UTC()})
}

// write makes m the answer, in an envelope if the request had one.
func (t *transit) write(m *message.Message, a transitAnswer) error {
	a.MessageID, a.RequestID, a.ConversationID = guidFrom(m.MessageID), asGUID(t.requestID), asGUID(t.conversationID)
	a.InitiatorID = cmp.Or(asGUID(t.correlationID), a.RequestID)
	if t.requestID != "" && a.RequestID == uuid.Nil {
		return errors.New("the request's requestId is not a GUID, so MassTransit could not match an answer to it")
	}
	m.MessageID, m.CorrelationID = hex.EncodeToString(a.MessageID[:]), ""
	if trace, ok := m.Properties[message.TraceParent]; ok {
		m.Properties[activityID] = trace
	}
	if !t.Unwrapped {
		a.writeRaw(m)
		return nil
	}
	a.Headers = m.Properties
	body, err := json.Marshal(a)
	m.Body, m.ContentType = string(body), transitJSON
	return err
}

func (a transitAnswer) writeRaw(m *message.Message) {
	m.Body, m.ContentType = string(a.Message), message.JSON
	m.Properties[rawTypes] = strings.Join(a.MessageType, ";")
	for name, id := range map[string]uuid.UUID{
		"MessageId": a.MessageID, "RequestId": a.RequestID, "CorrelationId": a.CorrelationID,
		"ConversationId": a.ConversationID, "MT-InitiatorId": a.InitiatorID,
	} {
		if id != uuid.Nil {
			m.Properties[name] = id.String()
		}
	}
}

// asGUID returns the zero one for any other text.
func asGUID(text string) uuid.UUID {
	if id, err := uuid.Parse(text); err == nil {
		return id
	}
	return uuid.Nil
}
