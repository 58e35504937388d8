package envelopes

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/trigger"
)

type properties = map[string]any

// sample returns a message of testdata.
func sample(t testing.TB, name string) *message.Message {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name+".jsonl"))
	var data trigger.Data
	if err == nil {
		err = json.Unmarshal(text, &data)
	}
	if err != nil {
		t.Fatal(err)
	}
	return &message.Message{Body: data.Body, Properties: data.Properties, ContentType: data.ContentType(), MessageID: data.MessageID(), ReplyTo: data.ReplyTo()}
}

func sampleNames(t testing.TB) (names []string) {
	t.Helper()
	paths, _ := filepath.Glob("testdata/*.jsonl")
	if len(paths) != 14 {
		t.Fatalf("testdata has %d messages, want 14", len(paths))
	}
	for _, path := range paths {
		names = append(names, strings.TrimSuffix(filepath.Base(path), ".jsonl"))
	}
	return names
}

// decode keeps every digit of a number.
func decode[T any](t testing.TB, text string) (value T) {
	t.Helper()
	d := json.NewDecoder(strings.NewReader(text))
	d.UseNumber()
	if err := d.Decode(&value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

func TestReadsWhatTheLibrariesWrote(t *testing.T) {
	type finding struct {
		Format, ID, Source, Subject string
		Types                       []string
		Payload                     any
		PayloadBase64               []byte
		IsRequest                   bool
	}
	for _, name := range sampleNames(t) {
		t.Run(name, func(t *testing.T) {
			text, err := os.ReadFile(filepath.Join("testdata", name+".want.json"))
			if err != nil {
				t.Fatal(err)
			}
			m, want := sample(t, name), decode[finding](t, string(text))

			var got finding
			for _, f := range frameworks { // exactly one of them takes it
				e, err := Read(m).Open(f)
				if err != nil {
					t.Fatal(err)
				}
				if e == nil {
					continue
				}
				got = finding{Format: got.Format + f.name, ID: e.ID, Source: e.Source, Subject: e.Subject, Types: e.Types}
				switch {
				case !e.Unwrapped || isJSON(e.ContentType):
					got.Payload = decode[any](t, e.Payload)
				case strings.HasPrefix(e.ContentType, "text/"):
					got.Payload = e.Payload
				default:
					got.PayloadBase64 = []byte(e.Payload)
				}
			}
			if caller := Read(m).Caller(); caller != nil {
				address, _ := caller.Addresses()
				got.IsRequest = address != ""
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if got := TypeOf(m); got != want.Types[0] {
				t.Errorf("TypeOf = %q, want %q", got, want.Types[0])
			}
			hasTrace := want.Format == "CloudEvents" || want.Format == "MassTransit"
			if parent, _ := Read(m).Trace(); strings.HasPrefix(parent, "00-") != hasTrace {
				t.Errorf("the trace is %q", parent)
			}
		})
	}
}

func event(members string) *message.Message {
	return &message.Message{ContentType: cloudEventsJSON, Body: `{"specversion":"1.0","id":"1","source":"/s","type":"t"` + members + `}`}
}

func TestACloudEventsDataFollowsItsContentType(t *testing.T) {
	for members, want := range map[string][2]string{
		``:                    {"", message.JSON},
		`,"data":null`:        {"null", message.JSON},
		`,"data" : {"a":1}`:   {`{"a":1}`, message.JSON},
		`,"data":"{\"a\":1}"`: {`"{\"a\":1}"`, message.JSON},
		`,"data":"x","datacontenttype":null,"subject":null`:             {`"x"`, message.JSON},
		`,"data":"x","datacontenttype":"Text/JSON; v=1"`:                {`"x"`, "Text/JSON; v=1"},
		`,"data":"x","datacontenttype":"application/problem+json"`:      {`"x"`, "application/problem+json"},
		`,"data":"<a b=\"c\"/>","datacontenttype":"application/xml"`:    {`<a b="c"/>`, "application/xml"},
		`,"data":"é","datacontenttype":"text/plain; charset=latin1"`:    {"é", "text/plain; charset=utf-8"},
		`,"data":null,"datacontenttype":"text/plain"`:                   {"", "text/plain"},
		`,"data":{"a":1},"datacontenttype":"text/plain"`:                {`{"a":1}`, "text/plain"},
		`,"data_base64":"e30="`:                                         {"{}", ""},
		`,"data_base64":"e30","data":null`:                              {"{}", ""},
		`,"data_base64":"\/w==","datacontenttype":"a/b;charset=latin1"`: {"\xff", "a/b;charset=latin1"},
	} {
		e, err := Read(event(members)).Open(CloudEvents)
		if err != nil {
			t.Errorf("%s: %v", members, err)
		} else if got := [2]string{e.Payload, e.ContentType}; got != want {
			t.Errorf("%s: got %q, want %q", members, got, want)
		}
	}
}

func TestRecognisesEachFormAndNoLookalike(t *testing.T) {
	const dapr = `{"data":1,"id":"1","pubsubname":"p","source":"app","specversion":"1.0","type":"t"}`
	aeg := properties{"aeg-event-type": "Notification"}
	for name, tc := range map[string]struct {
		m     message.Message
		types string
	}{
		"Dapr":                 {message.Message{Body: dapr}, "t"},
		"Dapr as JSON":         {message.Message{Body: dapr, ContentType: message.JSON}, "t"},
		"a mark and CRLF":      {message.Message{Body: "\ufeff\r\n" + dapr + "\r\n", ContentType: "Application/CloudEvents+JSON ; charset=UTF-8"}, "t"},
		"UTF-16":               {message.Message{Body: "\xfe\xff" + strings.TrimSuffix(strings.ReplaceAll(dapr, "", "\x00"), "\x00"), ContentType: cloudEventsJSON}, "t"},
		"binary, with a colon": {message.Message{Properties: properties{"cloudEvents:specversion": "1.0", "cloudEvents:id": int64(7), "cloudEvents:source": "/s", "cloudEvents:type": "t"}}, "t"},
		"Event Grid, by hand":  {message.Message{Body: `{"EventType":"t","Data":{}}`}, "t"},
		"Event Grid, no data":  {message.Message{Body: `{"eventType":"t"}`, Properties: aeg}, "t"},
		"a raw list":           {message.Message{Properties: properties{rawTypes: "a; b;;"}}, "a b"},
		"a generic class":      {message.Message{Properties: properties{enclosedTypes: "N.G`1[[N.A, Lib, Version=1.0]], Lib; N.B"}}, "N.G`1[[N.A, Lib, Version=1.0]] N.B"},

		"a nested specversion": {m: message.Message{Body: `{"event":` + dapr + `}`}},
		"a plain eventType":    {m: message.Message{Body: `{"eventType":"paid","amount":1}`}},
		"a custom schema":      {m: message.Message{Body: `{"kind":"t"}`, Properties: aeg}},
		"text":                 {m: message.Message{Body: `the "specversion" and "eventType"`}},
		"nothing":              {},
	} {
		var types string
		e, err := Read(&tc.m).Open(frameworks...)
		if e != nil {
			types = strings.Join(e.Types, " ")
		}
		if err != nil || types != tc.types {
			t.Errorf("%s: got %q and %v, want %q", name, types, err, tc.types)
		}
	}
}

func TestAMalformedEnvelopeSaysWhatIsWrongAndQuotesNoPayload(t *testing.T) {
	transit := func(body string) *message.Message { return &message.Message{ContentType: transitJSON, Body: body} }
	deep := strings.Repeat("[", 1<<20)
	for _, tc := range []struct {
		m    *message.Message
		want string
	}{
		{event(`,"data":secret`), "not valid JSON"},
		{event(`,"data":"secret"} {`), "not valid JSON"},
		{event(`,"data":` + deep), "nested more than"},
		{event(`,"data":"secret` + "\xff" + `"`), "not valid UTF-8"},
		{event(`,"data":"secret","data_base64":"e30="`), "both"},
		{event(`,"data_base64":"secret!"`), "not base64"},
		{event(`,"data_base64":7`), "not base64"},
		{event(`,"type":7`), `"type" is not a string`},
		{event(`,"id":"","source":null`), "no source, no id"},
		{event(`,"specversion":"0.3"`), `"0.3"`},
		{event(`,"subject":"` + strings.Repeat("x", maxField+1) + `"`), "longer than 4 KB"},
		{&message.Message{Body: `{"specversion":"1.0","data":`}, "not valid JSON"},
		{&message.Message{ContentType: cloudEventsJSON, Body: `[{}]`}, "JSON array"},
		{&message.Message{ContentType: cloudEventsJSON}, "not a JSON object"},
		{&message.Message{ContentType: "application/cloudevents-batch+json", Body: `[]`}, "only one event"},
		{&message.Message{Properties: properties{"cloudEvents_type": "t"}}, "no cloudEvents_specversion"},
		{&message.Message{Body: `[{"eventType":"t"}]`, Properties: properties{"aeg-event-type": "Notification"}}, "JSON array"},
		{&message.Message{Body: `{"eventType":"","data":1}`}, "names no type"},
		{transit(`{"messageType":["t"]}`), `no "message"`},
		{transit(`{"messageType":[],"message":{}}`), "names no type"},
		{transit(`{"messageType":"t","message":{}}`), "not an array"},
		{transit(`{"messageType":[null],"message":{}}`), "not a string"},
		{transit(`{"messageType":[` + strings.Repeat(`"t",`, maxTypes) + `"t"],"message":{}}`), "more than 100 types"},
		{&message.Message{ContentType: "application/vnd.masstransit+bson"}, "only application/vnd.masstransit+json"},
		{&message.Message{Properties: properties{enclosedTypes: " ; "}}, "names no type"},
		{&message.Message{Properties: properties{enclosedTypes: strings.Repeat("t;", 1000)}}, "more than 100 types"},
	} {
		e, err := Read(tc.m).Open(frameworks...)
		if e != nil || err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%.120q: got %v, want an error about %s", tc.m.Body, err, tc.want)
		}
	}
}

func TestAnEventsIdentityIsItsIdWithinItsSource(t *testing.T) {
	first := Read(event(`,"data":1`)).Identity()
	if repeat := Read(event(`,"data":2`)).Identity(); first == "" || repeat != first {
		t.Errorf("a repeat is %q, and the first %q", repeat, first)
	}
	if Read(event(`,"source":"/other"`)).Identity() == first {
		t.Error("events of two sources share an identity")
	}
	if got := Read(&message.Message{MessageID: "1", Properties: properties{IDKey: "1"}}).Identity(); got != "" {
		t.Errorf("a message with no envelope is %q", got)
	}
}

func TestALargePayloadIsCopiedOnlyToDecodeIt(t *testing.T) {
	const size = 4 << 20
	large := strings.Repeat("AAAA", size/4)
	for members, copies := range map[string]float64{
		`,"data":{"a":"` + large + `"}`:                            0,
		`,"datacontenttype":"text/plain","data":"\n` + large + `"`: 1,
		`,"data_base64":"` + large + `"`:                           0.75,
	} {
		m := event(members)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := Read(m).Open(CloudEvents)
		runtime.ReadMemStats(&after)
		if got := float64(after.TotalAlloc-before.TotalAlloc) / size; err != nil || got > copies+0.1 {
			t.Errorf("%.40s: allocated %.2f times the payload, want %v (error %v)", members, got, copies, err)
		}
	}
}

func TestUnroutedSuggestsTheRouteThatWasMeant(t *testing.T) {
	for _, tc := range [][2]string{
		{"order.paid", "order.payd"},
		{"OrderPaid", "orderpaid"},
		{"urn:message:Shop.Contracts:Submit", "Shop.Contracts:Submit"},
		{"urn:message:Shop.Contracts:Submit", "Shop.Contracts.Submit"},
		{"Sales.Messages.BillOrder", "BillOrder"},
	} {
		text := Unrouted([]string{`a "first" one`, tc[0]}, []string{"other", tc[1]}).Error()
		if !strings.Contains(text, `the nearest is "`+tc[1]+`"`) || UnroutedType(text) != `a "first" one` {
			t.Errorf("%s: %s", tc[0], text)
		}
	}
}
