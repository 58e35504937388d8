package broker

import (
	"reflect"

	"github.com/sbfunc/sbfunc/internal/format/amqp"
)

// CorrelationFilter matches a message that equals it in every field that is set.
type CorrelationFilter struct {
	ContentType      string
	CorrelationID    string
	Label            string
	MessageID        string
	ReplyTo          string
	ReplyToSessionID string
	SessionID        string
	To               string
	Properties       map[string]any
}

func (f *CorrelationFilter) matches(m *Message) bool {
	for name, want := range f.Properties {
		if got, ok := m.Properties[name]; !ok || !reflect.DeepEqual(widen(got), widen(want)) {
			return false
		}
	}
	is := func(want, got string) bool { return want == "" || want == got }
	return is(f.ContentType, m.ContentType) && is(f.CorrelationID, m.CorrelationID) &&
		is(f.Label, m.Label) && is(f.MessageID, m.MessageID) &&
		is(f.ReplyTo, m.ReplyTo) && is(f.ReplyToSessionID, m.ReplyToSessionID) &&
		is(f.SessionID, m.SessionID) && is(f.To, m.To)
}

// widen gives equal numbers one type, since a filter written in JSON cannot say which it means.
func widen(value any) any {
	value = amqp.Plain(value)
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return v.Int()
	case v.CanUint() && int64(v.Uint()) >= 0:
		return int64(v.Uint())
	case v.CanFloat() && v.Float() == float64(int64(v.Float())):
		return int64(v.Float())
	case v.CanFloat():
		return v.Float()
	}
	return value
}
