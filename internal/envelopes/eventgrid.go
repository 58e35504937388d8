package envelopes

import (
	"strings"

	"github.com/sbfunc/sbfunc/internal/message"
)

var eventGridMembers = []string{"eventType", "id", "topic", "subject", "data", "eventTime"}

// readEventGrid reads Event Grid's own schema. The service puts its aeg- properties on
// CloudEvents and on custom schemas too, so they alone do not make a message one.
func readEventGrid(m *Incoming) (*Envelope, error) {
	delivered := m.Properties["aeg-event-type"] != nil || m.Properties["aeg-subscription-name"] != nil
	if strings.HasPrefix(mediaType(m.ContentType), cloudEventsFamily) || !delivered && !strings.Contains(m.Body, `ventType"`) {
		return nil, nil
	}
	body := m.members()
	switch {
	case delivered && body.err != nil:
	case !body.has("eventType"):
		return nil, nil
	case !delivered && body.raw("data") == "" && !body.has("eventTime"): // many a plain message has an eventType
		return nil, nil
	}
	e := &Envelope{
		ID: body.text("id"), Source: body.text("topic"), Subject: body.text("subject"),
		Payload: body.raw("data"), Unwrapped: true, ContentType: message.JSON,
	}
	if eventType := body.text("eventType"); eventType != "" {
		e.Types = []string{eventType}
	}
	return e, body.err
}
