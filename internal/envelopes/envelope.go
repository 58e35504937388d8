// Package envelopes reads the forms in which other frameworks name a message's type and wrap
// its payload, and writes the answers that they understand. All that it reads is a sender's
// text, so it bounds each field, and its errors quote no payload.
package envelopes

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sbfunc/sbfunc/internal/message"
)

const (
	// maxField bounds each text of an envelope but its payload.
	maxField = 4 << 10
	// maxTypes bounds a list of types. A .NET message has one for each base class and interface.
	maxTypes = 100
)

// IDKey is the name of an envelope's id, in a routed process's data and in SBFUNC_IDENTIFY_BY.
const IDKey = "Envelope.Id"

// Envelope is what a format finds in a message.
type Envelope struct {
	// Types has one at least, in the sender's order, which puts the most specific first.
	Types               []string
	ID, Source, Subject string

	Payload string
	// Unwrapped means that Payload was a part of the body, and so has its own ContentType, or none.
	Unwrapped   bool
	ContentType string
}

// Format is one way to name a message's type.
type Format struct {
	name string
	// read returns nil, nil for a message that is not in this format.
	read func(*Incoming) (*Envelope, error)
}

// IsZero reports whether f is no format at all.
func (f Format) IsZero() bool { return f.read == nil }

var (
	Label       = Format{"Label", readLabel}
	CloudEvents = Format{"CloudEvents", readCloudEvent}
	EventGrid   = Format{"EventGrid", readEventGrid}
	MassTransit = Format{"MassTransit", readMassTransit}
	NServiceBus = Format{"NServiceBus", readNServiceBus}

	// frameworks are the formats by which a message can be known with no word from the user.
	frameworks = []Format{CloudEvents, MassTransit, NServiceBus, EventGrid}
)

// Property returns the format whose type is the value of one property.
func Property(name string) Format {
	return Format{fmt.Sprintf("Property(%q)", name), func(m *Incoming) (*Envelope, error) {
		return bare(m, property(m, name)), nil
	}}
}

func readLabel(m *Incoming) (*Envelope, error) { return bare(m, m.Label), nil }

func bare(m *Incoming, messageType string) *Envelope {
	if messageType == "" {
		return nil
	}
	return &Envelope{Types: []string{messageType}, Payload: m.Body}
}

// Open returns what the first format that recognises m finds in it, or nil if none does.
// An error means that m claims to be in a format, and is not.
func (m *Incoming) Open(formats ...Format) (*Envelope, error) {
	for _, f := range formats {
		e, err := f.read(m)
		if err == nil && e != nil {
			err = e.check()
		}
		if err != nil {
			return nil, fmt.Errorf("the message cannot be read as envelope.%s: %w", f.name, err)
		}
		if e != nil {
			return e, nil
		}
	}
	return nil, nil
}

func (e *Envelope) check() error {
	tooLong := func(text string) bool { return len(text) > maxField }
	switch {
	case len(e.Types) == 0:
		return errors.New("it names no type")
	case len(e.Types) > maxTypes:
		return fmt.Errorf("it names more than %d types", maxTypes)
	case slices.ContainsFunc(e.Types, tooLong), tooLong(e.ID), tooLong(e.Source), tooLong(e.Subject):
		return fmt.Errorf("its type, id, source or subject is longer than %d KB", maxField>>10)
	}
	return nil
}

// TypeOf returns the type to show for m: its envelope's first, or else its label.
func TypeOf(m *message.Message) string {
	if e, _ := Read(m).Open(frameworks...); e != nil {
		return e.Types[0]
	}
	return m.Label
}

// Identity returns what m shares with its sender's repeats, or "" if no envelope gives it an id.
func (m *Incoming) Identity() string {
	e, _ := m.Open(frameworks...)
	if e == nil || e.ID == "" {
		return ""
	}
	return fmt.Sprintf("%q %q", e.Source, e.ID) // an event's id is unique only within its source
}

// Trace returns the W3C trace that m's envelope carries, if it carries one.
func (m *Incoming) Trace() (parent, state string) {
	if parent := m.StringProperty(activityID); parent != "" {
		return parent, ""
	}
	if mediaType(m.ContentType) == transitJSON {
		return headersOf(m.members()).text(activityID), ""
	}
	if event, _ := findCloudEvent(m); event != nil {
		return cmp.Or(event.text(message.TraceParent), event.text(daprTrace)), event.text(message.TraceState)
	}
	return "", ""
}

// property returns a custom property as text, whatever its type.
func property(m *Incoming, name string) string {
	switch value := m.Properties[name].(type) {
	case nil:
		return ""
	case string:
		return value
	default:
		return fmt.Sprint(value)
	}
}

// splitTypes reads a list that has semicolons between its types. It stops one past the limit.
func splitTypes(list string, name func(string) string) (types []string) {
	for entry := range strings.SplitSeq(list, ";") {
		if entry = name(entry); entry != "" {
			types = append(types, entry)
		}
		if len(types) > maxTypes {
			break
		}
	}
	return types
}
