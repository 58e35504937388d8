package envelopes

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/sbfunc/sbfunc/internal/format/content"
	"github.com/sbfunc/sbfunc/internal/message"
)

const (
	cloudEventsFamily = "application/cloudevents"
	cloudEventsJSON   = cloudEventsFamily + "+json"
	// daprTrace is where Dapr put the traceparent before it took up that name.
	daprTrace = "traceid"
)

var (
	cloudEventMembers = []string{
		"specversion", "id", "type", "source", "subject", "datacontenttype", "data", "data_base64",
		message.TraceParent, message.TraceState, daprTrace,
	}
	// attributePrefixes are the AMQP binding's two, and those in lower case, as the Go SDK writes them.
	attributePrefixes = [...]string{"cloudEvents_", "cloudEvents:", "cloudevents_", "cloudevents:"}
)

// cloudEvent is an event in either mode: structured has a body, and binary a prefix.
type cloudEvent struct {
	m      *Incoming
	body   *object
	prefix string
}

// findCloudEvent goes by the content type first, since .NET puts the properties on structured events too.
func findCloudEvent(m *Incoming) (*cloudEvent, error) {
	switch name := mediaType(m.ContentType); {
	case name == cloudEventsJSON, name == cloudEventsFamily:
		return &cloudEvent{body: m.members()}, nil
	case strings.HasPrefix(name, cloudEventsFamily):
		return nil, fmt.Errorf("its content type is %.100q, and only one event in %s is read", name, cloudEventsJSON)
	}
	for _, prefix := range attributePrefixes {
		if m.Properties[prefix+"specversion"] != nil || m.Properties[prefix+"type"] != nil {
			return &cloudEvent{m: m, prefix: prefix}, nil
		}
	}
	// Dapr declares nothing. Every plain message is searched, which is far quicker from a rare letter.
	if strings.Contains(m.Body, `version"`) && strings.Contains(m.Body, `"specversion"`) {
		if body := m.members(); body.has("specversion") {
			return &cloudEvent{body: body}, nil
		}
	}
	return nil, nil
}

func (c *cloudEvent) text(attribute string) string {
	if c.body != nil {
		return c.body.text(attribute)
	}
	return property(c.m, c.prefix+attribute)
}

func readCloudEvent(m *Incoming) (*Envelope, error) {
	c, err := findCloudEvent(m)
	if c == nil {
		return nil, err
	}
	e := &Envelope{Types: []string{c.text("type")}, ID: c.text("id"), Source: c.text("source"), Subject: c.text("subject"), Payload: wholeBody(m)}
	version := c.text("specversion")
	if c.body != nil {
		if e.unwrapData(c.body); c.body.err != nil {
			return nil, c.body.err
		}
	}
	var missing []string
	for _, required := range [...][2]string{{"specversion", version}, {"type", e.Types[0]}, {"source", e.Source}, {"id", e.ID}} {
		if required[1] == "" {
			missing = append(missing, c.prefix+required[0])
		}
	}
	if missing != nil {
		return nil, errors.New("it has no " + strings.Join(missing, ", no "))
	}
	if major, _, _ := strings.Cut(version, "."); major != "1" {
		return nil, fmt.Errorf("its specversion is %.20q, and only 1.0 is read", version)
	}
	return e, nil
}

func (e *Envelope) unwrapData(body *object) {
	declared, data := body.text("datacontenttype"), body.raw("data")
	e.Unwrapped, e.ContentType, e.Payload = true, content.InUTF8(cmp.Or(declared, message.JSON)), data
	switch {
	case body.has("data_base64") && body.has("data"):
		body.fail(`it has both "data" and "data_base64"`)
	case body.has("data_base64"):
		e.ContentType, e.Payload = declared, decodeBase64(body)
	case isJSON(e.ContentType):
	case !body.has("data"):
		e.Payload = ""
	case data[0] == '"':
		e.Payload = unquote(data)
	}
}

func decodeBase64(body *object) string {
	if raw := body.raw("data_base64"); raw[0] == '"' {
		if data, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(unquote(raw), "=\r\n")); err == nil {
			return frozen(data)
		}
	}
	body.fail(`its "data_base64" is not base64`)
	return ""
}
