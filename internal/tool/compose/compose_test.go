package compose

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/servicebus/legible"
	"github.com/sbfunc/sbfunc/trigger"
)

const sample = `{"body": "naïve 🚚", "properties": {"BrokerProperties.MessageId": "a", "n": 3, "f": 3.0, "big": 18446744073709551615, "none": null}}
{"body": {"total": 1.10}, "properties": {"BrokerProperties.MessageId": "b", "BrokerProperties.TimeToLive": 1.5, "BrokerProperties.Label": null}}
{"bodyBase64": "/wA=", "properties": {"BrokerProperties.MessageId": "c", "BrokerProperties.DeliveryCount": 5, "DeadLetterReason": "x", "UserProperties.BrokerProperties.To": "y"}}
`

func TestLinesAsPeopleSaveThem(t *testing.T) {
	want := []*azservicebus.Message{
		{MessageID: new("a"), Body: []byte("naïve 🚚"), ApplicationProperties: map[string]any{"n": int64(3), "f": 3.0, "big": uint64(math.MaxUint64), "none": nil}},
		{MessageID: new("b"), Body: []byte(`{"total": 1.10}`), ContentType: new(message.JSON), TimeToLive: new(1500 * time.Millisecond), ApplicationProperties: map[string]any{}},
		{MessageID: new("c"), Body: []byte{0xff, 0}, ApplicationProperties: map[string]any{"BrokerProperties.To": "y"}},
	}
	windows := strings.ReplaceAll(sample, "\n", "\r\n")
	powerShell, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for name, file := range map[string]string{
		"clean": sample, "CRLF": windows, "BOM": "\ufeff" + sample, "UTF-16": powerShell,
		"blank lines": "\n" + strings.ReplaceAll(sample, "\n", " \n\t\n"), "no last break": strings.TrimSpace(sample),
		"two files joined": "\ufeff" + strings.ReplaceAll(sample, "\n", "\n\ufeff"),
	} {
		lines, err := Lines(strings.NewReader(file), nil)
		var got []*azservicebus.Message
		for _, line := range lines {
			got = append(got, line.Message)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestTriggerDataKeepsItsBytes(t *testing.T) {
	for _, body := range []string{"", "text", "\ufeffmarked", "\xff\xfeh\x00i\x00", "\xc3\x28\xff\xff", `{"a": "<b>"}`} {
		line, err := json.Marshal(trigger.Data{Body: body})
		if err != nil {
			t.Fatal(err)
		}
		lines, err := Lines(strings.NewReader(string(line)), nil)
		if err != nil || string(lines[0].Message.Body) != body {
			t.Errorf("%s: got %v, %v", line, lines, err)
		}
	}
}

func TestALinesCharsetStaysTrue(t *testing.T) {
	for _, tc := range []struct{ fields, charset, wantBody, wantCharset string }{
		{`"body": "Zoë", "bodyBase64": "Wm/r"`, "latin1", "Zo\xeb", "latin1"},
		{`"body": "Zoe"`, "latin1", "Zoe", "latin1"},
		{`"body": "Zoë"`, "latin1", "Zoë", "utf-8"},
		{`"body": "Z\u0000"`, "utf-16", "Z\x00", "utf-16"},
	} {
		line := `{` + tc.fields + `, "properties": {"BrokerProperties.ContentType": "text/plain; charset=` + tc.charset + `"}}`
		lines, err := Lines(strings.NewReader(line), nil)
		if err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		if m := lines[0].Message; string(m.Body) != tc.wantBody || *m.ContentType != "text/plain; charset="+tc.wantCharset {
			t.Errorf("%s: got %q as %s", line, m.Body, *m.ContentType)
		}
	}
}

func TestBadLinesAreNamed(t *testing.T) {
	with := func(properties string) string { return `{"body": "", "properties": {` + properties + `}}` }
	for line, want := range map[string]string{
		`{"orderId": "1041"}`:                 `unknown field "orderId": write each message on one line, as {"body"`,
		`{`:                                   "not one whole JSON object",
		`[{"body": 1}]`:                       "JSON array",
		`[`:                                   "jq -c",
		`"{\"body\": 1}"`:                     "JSON inside a JSON string",
		`{"body": 1} {"body": 2}`:             "after top-level value, at byte 13",
		`null`:                                `no "body"`,
		`{"body": 1, "properties": []}`:       `"properties" is not an object`,
		`{"body": "\xe9"}`:                    "not one whole JSON object",
		"{\"body\": \"caf\xe9\"}":             "save the file as UTF-8",
		`{"bodyBase64": "!"}`:                 "not base64",
		`{"body": "b", "bodyBase64": "YQ=="}`: "differ",
		`{"body": ` + strings.Repeat("[", 20000) + strings.Repeat("]", 20000) + `}`:     "not one whole JSON object",
		with(`"BrokerProperties.MessageID": "a"`):                                       "no such built-in property",
		with(`"BrokerProperties.MessageId": 1041`):                                      "must be a string",
		with(`"BrokerProperties.SessionId": "` + strings.Repeat("🚚", 65) + `"`):         "over 128 characters",
		with(`"BrokerProperties.TimeToLive": 0`):                                        "positive",
		with(`"BrokerProperties.ScheduledEnqueueTimeUtc": "noon"`):                      "neither a time",
		with(`"BrokerProperties.SessionId": "a", "BrokerProperties.PartitionKey": "b"`): "differ",
		with(`"price": 12345678901234567890.10`):                                        "write it as a string",
		with(`"note": "` + strings.Repeat("x", maxPropertySize) + `"`):                  "over 32 KB",
	} {
		_, err := Lines(strings.NewReader("{\"body\": 1}\r\n\r\n"+line+"\r\n"), nil)
		if err == nil || !strings.HasPrefix(err.Error(), "line 3: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want line 3 and %s", line, err, want)
		}
	}
}

func TestASavedLineGetsBackWhatItsFormLost(t *testing.T) {
	seal := bytes.Repeat([]byte{0xff}, 25<<10)
	properties := `"price": "1250e-4610", "seal": "` + base64.StdEncoding.EncodeToString(seal) + `"`
	m, err := Parse([]byte(`{"body": "", "properties": {"BrokerProperties.SequenceNumber": 7, ` + properties + `}}`))
	want := map[string]any{"price": legible.Verbatim([]byte{0x94, 0x0c, 0x3c, 15: 0x04, 0xe2}), "seal": seal}
	if err != nil || !reflect.DeepEqual(m.ApplicationProperties, want) {
		t.Errorf("a saved line: %v, or its properties are wrong", err)
	}
	if m, err := Parse([]byte(`{"body": "", "properties": {"code": "1250e-4610"}}`)); err != nil || m.ApplicationProperties["code"] != "1250e-4610" {
		t.Errorf("a typed line: got %+v, %v", m, err)
	}
}

func TestAPremiumMessagesLineIsRead(t *testing.T) {
	body := strings.Repeat("x", 9<<20)
	lines, err := Lines(strings.NewReader(`{"body": "`+body+`"}`), nil)
	if err != nil || len(lines) != 1 || string(lines[0].Message.Body) != body {
		t.Errorf("got %d lines, %v", len(lines), err)
	}
}

func TestSingle(t *testing.T) {
	for body, want := range map[string]string{`{"a": 1}`: message.JSON, "\ufeff[]": message.JSON, "tea": message.Text, "\xff": message.Binary} {
		m, err := Single([]byte(body), map[string]any{trigger.TimeToLive: "P60D"})
		if err != nil || *m.ContentType != want || string(m.Body) != body || *m.MessageID == "" || m.TimeToLive != nil {
			t.Errorf("%q: got %+v, %v", body, m, err)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestAnEndlessBodyIsRefused(t *testing.T) {
	if _, err := ReadBody(endless{}); err == nil || !strings.Contains(err.Error(), "100 MB") {
		t.Errorf("got %v", err)
	}
}

func TestProperty(t *testing.T) {
	for s, want := range map[string]any{"a=007": "007", "a=x:int=y": "x:int=y", "a=": "", "a:int=-7": int64(-7), "a:float=3": 3.0, "a:bool=True": true} {
		if name, got, err := Property(s); name != "a" || got != want {
			t.Errorf("%s: got %s=%#v, %v", s, name, got, err)
		}
	}
	for s, want := range map[string]any{
		"cloudEvents:type=x": "x", "cloudEvents:time=soon": "soon", "CloudEvents:count:int=3": int64(3), "urn:shop:string=x": "x",
	} {
		if name, got, err := Property(s); strings.Count(name, ":") != 1 || !strings.HasPrefix(s, name) || got != want {
			t.Errorf("%s: got %s=%#v, %v", s, name, got, err)
		}
	}
	for s, want := range map[string]string{"urn:shop=x": "urn:shop:string=", "a": "name=text", "=1": "name=text", "a:long=1": "unknown type", "a:int=1.5": "like 42", "a:time=today": "like 2030"} {
		if _, _, err := Property(s); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", s, err, want)
		}
	}
}
