package message

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/sbfunc/sbfunc/trigger"
)

// Effects are all that a process which succeeded leaves to be sent. Their one JSON form,
// {"reply": <line>, "send": [<line>, …]}, serves wherever they leave a program or are stored.
type Effects struct {
	// Reply has only content, since its address and id are the request's. It is nil if none is wanted.
	Reply *Message
	Sends []Send
}

// Send is a message and where it goes. Its JSON form is a [Line].
type Send struct {
	Entity  string
	Message *Message
}

// Size returns about how many bytes the effects have on the wire.
func (e Effects) Size() (size int) {
	if e.Reply != nil {
		size = e.Reply.Size()
	}
	for _, s := range e.Sends {
		size += s.Message.Size()
	}
	return size
}

type effectsForm struct {
	Reply *Send  `json:"reply,omitzero"`
	Sends []Send `json:"send,omitzero"`
}

func (e Effects) MarshalJSON() ([]byte, error) {
	form := effectsForm{Sends: e.Sends}
	if e.Reply != nil {
		form.Reply = &Send{Message: e.Reply}
	}
	return json.Marshal(form)
}

func (e *Effects) UnmarshalJSON(text []byte) error {
	var form effectsForm
	if err := json.Unmarshal(text, &form); err != nil {
		return err
	}
	if *e = (Effects{Sends: form.Sends}); form.Reply != nil {
		e.Reply = form.Reply.Message
	}
	return nil
}

const (
	builtInPrefix = "BrokerProperties."
	// customPrefix comes before the name of a custom property that starts as the built-in ones do.
	customPrefix = "UserProperties."
	scheduledKey = builtInPrefix + "ScheduledEnqueueTimeUtc"
)

// textFields are the built-in texts that a sender may set, by their key in trigger data.
func (m *Message) textFields() map[string]*string {
	return map[string]*string{
		trigger.MessageID: &m.MessageID, trigger.CorrelationID: &m.CorrelationID, trigger.SessionID: &m.SessionID,
		trigger.ReplyTo: &m.ReplyTo, trigger.ReplyToSessionID: &m.ReplyToSessionID, trigger.Label: &m.Label,
		trigger.ContentType: &m.ContentType, trigger.To: &m.To, trigger.PartitionKey: &m.PartitionKey,
	}
}

func (s Send) MarshalJSON() ([]byte, error) {
	m, p := s.Message, map[string]any{}
	for name, value := range m.Properties {
		if strings.HasPrefix(name, builtInPrefix) {
			name = customPrefix + name
		}
		p[name] = value
	}
	for key, field := range m.textFields() {
		if *field != "" {
			p[key] = *field
		}
	}
	if m.TimeToLive != 0 {
		p[trigger.TimeToLive] = m.TimeToLive.Seconds()
	}
	if !m.ScheduledEnqueueTime.IsZero() {
		p[scheduledKey] = m.ScheduledEnqueueTime
	}
	return json.Marshal(Line{Entity: s.Entity, Body: m.Body, Properties: p})
}

// UnmarshalJSON leaves out the properties that only the broker sets, so a saved message can be sent.
func (s *Send) UnmarshalJSON(text []byte) error {
	var line Line
	if err := json.Unmarshal(text, &line); err != nil {
		return err
	}
	m := &Message{Body: line.Body, Properties: map[string]any{}}
	fields := m.textFields()
	for _, key := range slices.Sorted(maps.Keys(line.Properties)) {
		if err := m.setProperty(fields[key], key, line.Properties[key]); err != nil {
			return fmt.Errorf("property %q: %w", key, err)
		}
	}
	*s = Send{line.Entity, m}
	return nil
}

func (m *Message) setProperty(field *string, key string, value any) error {
	text, isText := value.(string)
	switch {
	case strings.HasPrefix(key, customPrefix+builtInPrefix):
		m.Properties[strings.TrimPrefix(key, customPrefix)] = value
	case !strings.HasPrefix(key, builtInPrefix):
		m.Properties[key] = value
	case value == nil:
	case field != nil && !isText:
		return errors.New("it must be a string")
	case field != nil:
		*field = text
	case key == trigger.TimeToLive:
		var err error
		if m.TimeToLive, err = time.ParseDuration(fmt.Sprintf("%ss", seconds(value))); err != nil {
			return errors.New("it must be a number of seconds")
		}
	case key == scheduledKey && isText:
		return m.ScheduledEnqueueTime.UnmarshalText([]byte(text))
	case key == scheduledKey:
		var isTime bool
		if m.ScheduledEnqueueTime, isTime = value.(time.Time); !isTime {
			return errors.New("it must be a time, as in 2026-03-14T09:30:00Z")
		}
	}
	return nil
}

// seconds returns a number with no exponent, which a duration cannot have.
func seconds(value any) string {
	if f, ok := value.(float64); ok {
		return fmt.Sprintf("%.9f", f)
	}
	return fmt.Sprint(value)
}
