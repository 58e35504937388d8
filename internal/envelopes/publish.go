package envelopes

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/sbfunc/sbfunc/internal/message"
)

// Event is a CloudEvent to send. It has the fields of envelope.CloudEvent, which converts to it.
type Event struct {
	Type            string
	Source          string
	Data            any
	DataContentType string
	Subject         string
	ID              string
	Time            time.Time
	Extensions      map[string]any
}

var (
	extensionName = regexp.MustCompile(`^[a-z0-9]+$`)
	ownAttributes = []string{"specversion", "id", "type", "source", "subject", "time", "datacontenttype", "data"}
)

// Encode gives m the event as its body, in structured mode, and the event's type as its label if it has none.
func (e Event) Encode(m *message.Message) error {
	if e.Type == "" || e.Source == "" {
		return errors.New("a CloudEvent needs a Type and a Source")
	}
	if _, err := url.Parse(e.Source); err != nil || strings.Contains(e.Source, " ") {
		return errors.New("a CloudEvent's Source must be a URI or a path, such as /shop/orders")
	}
	members := map[string]any{"specversion": "1.0", "type": e.Type, "source": e.Source}
	for name, value := range map[string]string{"id": e.ID, "subject": e.Subject} {
		if value != "" {
			members[name] = value
		}
	}
	if !e.Time.IsZero() {
		members["time"] = e.Time
	}
	if err := cmp.Or(e.addExtensions(members), e.addData(members)); err != nil {
		return err
	}
	body, err := json.Marshal(members)
	m.Body, m.ContentType, m.Label = string(body), cloudEventsJSON, cmp.Or(m.Label, e.Type)
	return err
}

func (e Event) addExtensions(members map[string]any) error {
	for name, value := range e.Extensions {
		if !extensionName.MatchString(name) || slices.Contains(ownAttributes, name) {
			return fmt.Errorf("a CloudEvent's extension cannot be named %q: use lower-case letters and digits, and no name of a field", name)
		}
		text, err := json.Marshal(value)
		if err != nil || text[0] != '"' && json.Unmarshal(text, new(bool)) != nil && json.Unmarshal(text, new(int32)) != nil {
			return fmt.Errorf("the CloudEvent's extension %q must be a string, a bool, a time, bytes or an integer of 32 bits", name)
		}
		members[name] = json.RawMessage(text)
	}
	return nil
}

func (e Event) addData(members map[string]any) error {
	data := message.Message{ContentType: e.DataContentType}
	if err := data.SetContent(e.Data, nil); err != nil || e.Data == nil {
		return err
	}
	members["datacontenttype"] = data.ContentType
	_, isBytes := e.Data.([]byte)
	switch {
	case isJSON(data.ContentType) && !json.Valid([]byte(data.Body)):
		return fmt.Errorf("the CloudEvent's DataContentType is %s, and its Data is not JSON", data.ContentType)
	case isJSON(data.ContentType):
		members["data"] = json.RawMessage(data.Body)
	case isBytes || !utf8.ValidString(data.Body):
		members["data_base64"] = []byte(data.Body)
	default:
		members["data"] = data.Body
	}
	return nil
}

// Identify gives a structured CloudEvent that has no id that of its message, which is the same on
// every attempt. It adds the trace then too, for readers such as Dapr that look only in the body.
func Identify(m *message.Message) {
	if mediaType(m.ContentType) != cloudEventsJSON {
		return
	}
	body := readObject(m.Body, cloudEventMembers)
	if body.err != nil || body.raw("id") != "" || !body.has("specversion") {
		return
	}
	added := map[string]any{"id": m.MessageID}
	for _, name := range [...]string{message.TraceParent, message.TraceState} {
		if value := m.StringProperty(name); value != "" && body.raw(message.TraceParent) == "" {
			added[name] = value
		}
	}
	start, _ := json.Marshal(added) // strings always have a JSON form
	_, rest, _ := strings.Cut(m.Body, "{")
	m.Body = string(start[:len(start)-1]) + "," + rest
}
