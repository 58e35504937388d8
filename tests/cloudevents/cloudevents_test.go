// Package cloudevents_test holds sbfunc's reading and writing of events to the CloudEvents Go SDK's.
package cloudevents_test

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/cloudevents/sdk-go/v2/binding/spec"
	"github.com/cloudevents/sdk-go/v2/event"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/handler/envelope"
	"github.com/sbfunc/sbfunc/handler/handlertest"
	"github.com/sbfunc/sbfunc/trigger"
)

var payloads = []struct {
	contentType string
	data        any
	want        string
}{
	{"application/json", map[string]any{"name": "Zoë", "entry": 1<<53 + 1}, `{"entry":9007199254740993,"name":"Zoë"}`},
	{"application/json", []int{1, 2}, `[1,2]`},
	{"application/json", json.RawMessage(`"a string"`), `"a string"`},
	{"application/json", []byte(`{"a":1}`), `{"a":1}`},
	{"text/plain", "a \"line\" <é> 🍵\r\n\\", "a \"line\" <é> 🍵\r\n\\"},
	{"image/png", []byte{0x89, 0, 0xff, 0xfe}, "\x89\x00\xff\xfe"},
	{"", nil, ""},
}

// facts are an event's type, id, source, subject and data.
type facts [5]string

func factsOf(e event.Event) facts {
	return facts{e.Type(), e.ID(), e.Source(), e.Subject(), string(e.Data())}
}

// read returns what a routed process finds in m.
func read(t *testing.T, m *trigger.Data) (found facts) {
	t.Helper()
	process := handler.Route(handler.Routes{"*": func(_ context.Context, data *trigger.Data) (any, error) {
		for i, key := range []string{envelope.Type, envelope.ID, envelope.Source, envelope.Subject} {
			found[i], _ = data.Properties[key].(string)
		}
		found[4] = data.Body
		return nil, nil
	}}, envelope.CloudEvents)
	if dead := handlertest.Run(t.Context(), process, m, handlertest.Settings{}).DeadLetter; dead != nil {
		t.Errorf("%s: %+v", m.Body, dead)
	}
	return found
}

// binary names the attributes as the SDK does for a binding with this prefix.
func binary(e event.Event, prefix string) *trigger.Data {
	m := &trigger.Data{Body: string(e.Data()), Properties: map[string]any{trigger.ContentType: e.DataContentType()}}
	for _, attribute := range spec.WithPrefix(prefix).Version(e.SpecVersion()).Attributes() {
		if value := attribute.Get(e.Context); value != nil && attribute.Kind() != spec.DataContentType {
			m.Properties[attribute.PrefixedName()] = fmt.Sprint(value)
		}
	}
	return m
}

func TestReadsWhatTheSDKWrites(t *testing.T) {
	for _, p := range payloads {
		e := event.New()
		e.SetType("com.example.order.paid")
		e.SetID("id \"1\"")
		e.SetSource("https://shop.example/orders?a=1&b=2")
		e.SetSubject("orders/東京")
		e.SetTime(time.Now())
		e.SetExtension("priority", 2)
		if p.data != nil {
			if err := e.SetData(p.contentType, p.data); err != nil {
				t.Fatal(err)
			}
		}
		body, err := json.Marshal(e)
		if err != nil {
			t.Fatal(err)
		}
		for mode, m := range map[string]*trigger.Data{
			"structured": {Body: string(body), Properties: map[string]any{trigger.ContentType: event.ApplicationCloudEventsJSON}},
			"undeclared": {Body: string(body)},
			"binary _":   binary(e, "cloudEvents_"),
			"binary :":   binary(e, "cloudEvents:"),
		} {
			if got := read(t, m); got != factsOf(e) || got[4] != p.want {
				t.Errorf("%s: got %q, want %q", mode, got, factsOf(e))
			}
		}
	}
}

func TestReadsDotNetsEventsAsTheSDKDoes(t *testing.T) {
	for _, name := range []string{"structured", "text", "base64"} {
		messages, err := handlertest.Load("../../internal/envelopes/testdata/cloudevents-" + name + ".jsonl")
		if err != nil {
			t.Fatal(err)
		}
		var e event.Event
		if err := json.Unmarshal([]byte(messages[0].Body), &e); err != nil {
			t.Fatal(err)
		}
		if got := read(t, messages[0]); got != factsOf(e) {
			t.Errorf("%s: got %q, want %q", name, got, factsOf(e))
		}
	}
}

func TestTheSDKReadsWhatSendWrites(t *testing.T) {
	const trace = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
	at := time.Date(2026, 3, 14, 9, 26, 53, 589793200, time.FixedZone("", 3600))
	for _, p := range payloads {
		got := handlertest.Run(t.Context(), func(ctx context.Context, _ *trigger.Data) (any, error) {
			return nil, handler.Send(ctx, "events", handler.Message{Body: envelope.CloudEvent{
				Type: "t", Source: "/shop", Subject: "東京", Time: at, Data: p.data, DataContentType: p.contentType,
				Extensions: map[string]any{"priority": 2, "rush": true, "dataschema": "https://shop.example/order"},
			}})
		}, &trigger.Data{Properties: map[string]any{"traceparent": trace}}, handlertest.Settings{})
		if len(got.Sent) != 1 {
			t.Fatalf("%v: %+v", p.data, got)
		}
		m := got.Sent[0]
		var e event.Event
		if err := json.Unmarshal([]byte(m.Body), &e); err != nil || e.Validate() != nil {
			t.Fatalf("%s: %v, %v", m.Body, err, e.Validate())
		}
		if want := (facts{"t", m.MessageID, "/shop", "東京", p.want}); factsOf(e) != want || m.ContentType != event.ApplicationCloudEventsJSON {
			t.Errorf("as %s, the SDK finds %q, want %q", m.ContentType, factsOf(e), want)
		}
		extensions := fmt.Sprint(map[string]any{"priority": 2, "rush": true, "traceparent": trace})
		if !e.Time().Equal(at) || e.DataContentType() != p.contentType || e.DataSchema() == "" || fmt.Sprint(e.Extensions()) != extensions {
			t.Errorf("the SDK finds %s", e)
		}
	}
}
