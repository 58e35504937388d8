package envelopes

import (
	"fmt"
	"strings"

	"github.com/sbfunc/sbfunc/internal/message"
)

const (
	transitFamily = "application/vnd.masstransit"
	transitJSON   = transitFamily + "+json"
	urnPrefix     = "urn:message:"

	activityID  = "MT-Activity-Id"
	acceptTypes = "MT-Request-AcceptType"
	rawTypes    = "MT-MessageType"
)

var (
	transitMembers = []string{
		"messageId", "requestId", "correlationId", "conversationId", "responseAddress", "faultAddress", "messageType", "message", "headers",
	}
	transitHeaders = []string{activityID, acceptTypes}
)

// transit is a MassTransit message: an envelope, or a raw payload with the same facts in properties.
type transit struct {
	Envelope
	requestID, correlationID, conversationID string
	responseAddress, faultAddress            string
	accepted                                 []string
}

func readMassTransit(m *Incoming) (*Envelope, error) {
	t, err := readTransit(m)
	if t == nil {
		return nil, err
	}
	return &t.Envelope, err
}

// readTransit may return what it could read along with an error.
func readTransit(m *Incoming) (*transit, error) {
	switch name := mediaType(m.ContentType); {
	case name == transitJSON:
		return readTransitEnvelope(m.members())
	case strings.HasPrefix(name, transitFamily):
		return new(transit), fmt.Errorf("its content type is %.100q, and only %s is read", name, transitJSON)
	case m.Properties[rawTypes] == nil:
		return nil, nil
	}
	return &transit{
		Envelope:  Envelope{Types: splitTypes(property(m, rawTypes), strings.TrimSpace), ID: property(m, "MessageId"), Payload: wholeBody(m)},
		requestID: property(m, "RequestId"), correlationID: property(m, "CorrelationId"), conversationID: property(m, "ConversationId"),
		responseAddress: property(m, "MT-Response-Address"), faultAddress: property(m, "MT-Fault-Address"),
	}, nil
}

func readTransitEnvelope(body *object) (*transit, error) {
	t := &transit{
		Envelope:  Envelope{Types: body.list("messageType"), ID: body.text("messageId"), Payload: body.raw("message"), Unwrapped: true, ContentType: message.JSON},
		requestID: body.text("requestId"), correlationID: body.text("correlationId"), conversationID: body.text("conversationId"),
		responseAddress: body.text("responseAddress"), faultAddress: body.text("faultAddress"),
	}
	if !body.has("message") {
		body.fail(`it has no "message"`)
	}
	if t.responseAddress != "" {
		t.accepted = headersOf(body).list(acceptTypes)
	}
	return t, body.err
}

// headersOf has faults of its own, so a bad header does not spoil the message.
func headersOf(body *object) *object { return readObject(body.raw("headers"), transitHeaders) }
