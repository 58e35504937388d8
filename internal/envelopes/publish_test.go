package envelopes

import (
	"strings"
	"testing"

	"github.com/sbfunc/sbfunc/internal/message"
)

func TestAPublishedEventReadsBack(t *testing.T) {
	for _, tc := range []struct {
		data              any
		declared, payload string
	}{
		{data: map[string]int{"a": 1}, payload: `{"a":1}`},
		{data: "Zoë \"x\"\r\n", payload: "Zoë \"x\"\r\n"},
		{data: "\xff", payload: "\xff"},
		{data: []byte{0, 255}, payload: "\x00\xff"},
		{data: []byte(`[1]`), declared: "application/vnd.list+json", payload: `[1]`},
		{},
	} {
		m := &message.Message{MessageID: "m", Properties: properties{message.TraceParent: trace}}
		if err := (Event{Type: "t", Source: "/s", Data: tc.data, DataContentType: tc.declared}).Encode(m); err != nil {
			t.Fatal(err)
		}
		Identify(m)
		e, err := Read(m).Open(CloudEvents)
		if parent, _ := Read(m).Trace(); err != nil || e.Payload != tc.payload || e.ID != "m" || m.Label != "t" || parent != trace {
			t.Errorf("%q: %s reads as %+v, %v", tc.data, m.Body, e, err)
		}
	}
}

func TestAnEventThatBreaksTheSpecificationIsRefused(t *testing.T) {
	with := func(name string, value any) Event {
		return Event{Type: "t", Source: "/s", Extensions: properties{name: value}}
	}
	for _, tc := range []struct {
		event Event
		want  string
	}{
		{Event{Type: "t"}, "needs a Type and a Source"},
		{Event{Type: "t", Source: "my shop"}, "URI"},
		{Event{Type: "t", Source: "/s", Data: "x", DataContentType: message.JSON}, "is not JSON"},
		{Event{Type: "t", Source: "/s", Data: make(chan int)}, "chan"},
		{with("tenantId", "a"), "cannot be named"},
		{with("id", "a"), "cannot be named"},
		{with("ratio", 0.5), "integer of 32 bits"},
		{with("count", 1<<31), "integer of 32 bits"},
	} {
		if err := tc.event.Encode(new(message.Message)); err == nil || !strings.Contains(err.Error(), tc.want) {
			t.Errorf("%+v: got %v, want an error about %s", tc.event, err, tc.want)
		}
	}
}

func TestIdentifyLeavesAllButAnEventWithNoId(t *testing.T) {
	for _, m := range []*message.Message{
		event(``),
		{ContentType: message.JSON, Body: `{"specversion":"1.0"}`},
		{ContentType: cloudEventsJSON, Body: `{}`},
		{ContentType: cloudEventsJSON, Body: `{"specversion":"1.0"`},
	} {
		before := m.Body
		if Identify(m); m.Body != before {
			t.Errorf("%s became %s", before, m.Body)
		}
	}
}
