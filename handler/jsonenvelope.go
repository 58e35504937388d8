package handler

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// A declaredEnvelope is a wrapper that a message's content type announces.
type declaredEnvelope struct {
	contentType string // its start, in lower case
	name        string
	// members show that a struct is meant for the envelope. The first holds the payload.
	members []string
}

var declaredEnvelopes = []declaredEnvelope{
	{"application/cloudevents", "CloudEvents", []string{"data", "data_base64", "specversion"}},
	{"application/vnd.masstransit+json", "MassTransit", []string{"message", "messageType"}},
}

// misleading returns the envelopes that would decode into a t with no error, and leave it empty
// or, worse, with the envelope's own id.
func misleading(t reflect.Type) []declaredEnvelope {
	if t = indirect(t); t.Kind() == reflect.Slice { // for a batch of CloudEvents
		t = indirect(t.Elem())
	}
	if t.Kind() != reflect.Struct || t.NumField() == 0 || decodesItself(t) {
		return nil
	}
	takes := func(member string) bool { _, field := fieldFor(t, member); return field != nil }
	return slices.DeleteFunc(slices.Clone(declaredEnvelopes), func(e declaredEnvelope) bool { return slices.ContainsFunc(e.members, takes) })
}

func refuseEnvelope(contentType string, envelopes []declaredEnvelope) error {
	for _, e := range envelopes {
		if strings.HasPrefix(strings.ToLower(strings.TrimSpace(contentType)), e.contentType) {
			return fmt.Errorf("the body is a %s envelope: unwrap it with handler.Route and envelope.%[1]s, or give the process's type a field for %q",
				e.name, e.members[0])
		}
	}
	return nil
}
