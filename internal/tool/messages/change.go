package messages

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/tool/compose"
	"github.com/sbfunc/sbfunc/trigger"
)

// Difference is one thing that a change alters: "body", or a property. Before and After
// are as the JSON form has a property, and "" where there is none.
type Difference struct{ Name, Before, After string }

// An edit is what a change came to.
type edit struct {
	differences []Difference
	warnings    []string
}

// revision follows from the one before and the differences, so that a repeat after a kill has the same.
func (e edit) revision(before string) string {
	if len(e.differences) == 0 {
		return before
	}
	const length = 16
	return message.DeriveID(before, fmt.Sprintf("%q", e.differences))[:length]
}

// CheckChange returns the reason why [Resubmission.Change] could not give this text for the message, or nil.
func (m *Message) CheckChange(text []byte) error {
	_, err := applyChange(m.draft(), m, text)
	return err
}

// applyChange sets in d only what differs between m's JSON and text. That form has fewer
// types than AMQP, so setting everything would turn each date and UUID into a string.
func applyChange(d *draft, m *Message, text []byte) (e edit, err error) {
	line, err := m.JSON()
	if err != nil {
		return e, err
	}
	before, err := compose.Parse(line)
	if err != nil {
		return e, fmt.Errorf("it cannot be changed: %w", err)
	}
	after, err := compose.Parse(text)
	if err != nil {
		return e, fmt.Errorf("the changed message is not valid: %w", err)
	}
	if after.ScheduledEnqueueTime != nil || after.TimeToLive != nil && *after.TimeToLive != value(before.TimeToLive) {
		return e, errors.New("a copy has no schedule or time to live of its own: leave those as they are")
	}
	if !bytes.Equal(before.Body, after.Body) {
		if err := checkBody(before, after); err != nil {
			return e, err
		}
		d.Body = dataBody(after.Body)
		e.differences = append(e.differences, Difference{"body", string(before.Body), string(after.Body)})
	}
	e.changeBuiltIns(d, before, after)
	err = e.changeProperties(d, m, before.ApplicationProperties, after.ApplicationProperties)
	return e, err
}

// opensJSON leaves out text such as "[warning] …".
var opensJSON = regexp.MustCompile(`^\s*(\{|\[\s*[\[{"\d])`)

// checkBody refuses a changed body that was meant as JSON and is none. Another content type says that it was not.
func checkBody(before, after *azservicebus.Message) error {
	contentType := value(after.ContentType)
	text := (&trigger.Data{Body: string(after.Body), Properties: map[string]any{trigger.ContentType: contentType}}).Text()
	if text == "null" { // what jq writes for a field that is not there
		return errors.New(`the changed message's "body" is null: give it text or JSON, or "" for an empty one`)
	}
	declared := strings.Contains(strings.ToLower(contentType), "json")
	apparent := contentType == value(before.ContentType) && (opensJSON.MatchString(text) || opensJSON.Match(before.Body) && json.Valid(before.Body))
	syntax, broken := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage)))
	if !broken || !declared && !apparent {
		return nil
	}
	return fmt.Errorf("the body is not JSON: %w, on line %d (if it is not meant to be, change the ContentType)",
		syntax, 1+strings.Count(text[:max(syntax.Offset-1, 0)], "\n"))
}

func (e *edit) changeProperties(d *draft, m *Message, before, after map[string]any) error {
	names := maps.Clone(before)
	maps.Copy(names, after)
	for _, name := range slices.Sorted(maps.Keys(names)) {
		old, had := before[name]
		v, has := after[name]
		switch {
		case had == has && reflect.DeepEqual(old, v):
			continue
		case message.IsOwnProperty(name):
			return fmt.Errorf("the property %q is sbfunc's own: leave it out", name)
		case !has:
			delete(d.ApplicationProperties, name)
		case !had:
			d.ApplicationProperties[name] = v
		default:
			stored := m.stored.ApplicationProperties[name]
			typed, kept, err := retype(stored, old, v)
			if err != nil {
				return fmt.Errorf("the property %.100q is of type %s: write it like %s, not %.100s", name, typeName(stored), asJSON(old, true), asJSON(v, true))
			}
			if d.ApplicationProperties[name] = typed; !kept {
				e.warnings = append(e.warnings, fmt.Sprintf("The property %q of %s changes its type from %s to %s.", name, m.MessageID, typeName(stored), typeName(v)))
			}
		}
		e.differences = append(e.differences, Difference{name, asJSON(old, had), asJSON(v, has)})
	}
	return nil
}

func asJSON(v any, present bool) string {
	if !present {
		return ""
	}
	text, _ := json.Marshal(v) // it came from JSON
	return string(text)
}

func (e *edit) changeBuiltIns(d *draft, before, after *azservicebus.Message) {
	differs := func(name string, before, after *string) bool {
		if value(before) != value(after) {
			e.differences = append(e.differences, Difference{name, asJSON(before, before != nil), asJSON(after, after != nil)})
		}
		return value(before) != value(after)
	}
	change := func(name string, field **string, before, after *string) {
		if differs(name, before, after) {
			*field = after
		}
	}
	p := d.Properties
	change(trigger.SessionID, &p.GroupID, before.SessionID, after.SessionID)
	change(trigger.ReplyToSessionID, &p.ReplyToGroupID, before.ReplyToSessionID, after.ReplyToSessionID)
	change(trigger.ReplyTo, &p.ReplyTo, before.ReplyTo, after.ReplyTo)
	change(trigger.Label, &p.Subject, before.Subject, after.Subject)
	change(trigger.ContentType, &p.ContentType, before.ContentType, after.ContentType)
	change(trigger.To, &p.To, before.To, after.To)
	if after.MessageID != nil && differs(trigger.MessageID, before.MessageID, after.MessageID) {
		p.MessageID = *after.MessageID
	}
	if differs(trigger.CorrelationID, before.CorrelationID, after.CorrelationID) {
		if p.CorrelationID = nil; after.CorrelationID != nil {
			p.CorrelationID = *after.CorrelationID
		}
	}
	if differs(trigger.PartitionKey, before.PartitionKey, after.PartitionKey) {
		if delete(d.MessageAnnotations, partitionKey); after.PartitionKey != nil {
			annotate(d, partitionKey, *after.PartitionKey)
		}
	}
}
