package customhandler_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sbfunc/sbfunc/internal/customhandler"
	"github.com/sbfunc/sbfunc/trigger"
)

var (
	binary = customhandler.Binding{Name: "message", Binary: true}
	text   = customhandler.Binding{Name: "message"}
)

// sample is one folder of testdata.
type sample struct {
	name    string
	request []byte
	binding customhandler.Binding

	Body   []byte            `json:"body_base64"`
	Broker map[string]string `json:"broker_properties"`
	Custom map[string]struct {
		Type  string
		Value *string
	} `json:"application_properties"`
}

func samples(t testing.TB) []sample {
	t.Helper()
	paths, _ := filepath.Glob("testdata/*/request.json")
	if len(paths) == 0 {
		t.Fatal("no payloads")
	}
	var all []sample
	for _, path := range paths {
		dir := filepath.Dir(path)
		request, err1 := os.ReadFile(path)
		sent, err2 := os.ReadFile(filepath.Join(dir, "sent.json"))
		function, err3 := os.ReadFile(filepath.Join(dir, "function.json"))
		s := sample{name: filepath.Base(dir), request: request, binding: text}
		s.binding.Binary = strings.Contains(string(function), `"binary"`)
		if err := errors.Join(err1, err2, err3, json.Unmarshal(sent, &s)); err != nil {
			t.Fatal(err)
		}
		all = append(all, s)
	}
	return all
}

// sent returns the sample's message as trigger data, less what the host never sends.
func (s sample) sent(lockedUntil time.Time) trigger.Data {
	want := trigger.Data{Body: string(s.Body), Properties: map[string]any{trigger.LockedUntilUTC: lockedUntil}}
	for name, value := range s.Broker {
		key := "BrokerProperties." + name
		switch name {
		case "LockedUntil", "ScheduledEnqueueTimeUtc", "TimeToLive":
		case "DeliveryCount", "SequenceNumber":
			want.Properties[key], _ = strconv.ParseInt(value, 10, 64)
		case "EnqueuedTimeUtc", "ExpiresAtUtc":
			if at, _ := time.Parse(time.RFC3339, value); at.Year() != 9999 {
				want.Properties[key] = at.Truncate(time.Second)
			}
		default:
			want.Properties[key] = value
		}
	}
	if _, expires := s.Broker["TimeToLive"]; expires {
		want.Properties[trigger.TimeToLive] = want.ExpiresAtUTC().Sub(want.EnqueuedTimeUTC()).Seconds()
	}
	for name, p := range s.Custom {
		switch {
		case p.Value == nil:
			want.Properties[name] = nil
		case p.Type == "boolean":
			want.Properties[name] = *p.Value == "true"
		case strings.Contains(p.Type, "int") || strings.HasSuffix(p.Type, "byte"):
			want.Properties[name], _ = strconv.ParseInt(*p.Value, 10, 64)
		case p.Type == "double" || p.Type == "single":
			want.Properties[name], _ = strconv.ParseFloat(*p.Value, 64)
		default:
			want.Properties[name] = *p.Value
		}
	}
	return want
}

// losses are what the host changes on the way, beyond the above.
var losses = map[string]func(*trigger.Data){
	"invalid-utf8-string": func(d *trigger.Data) { d.Body = "a\ufffd\ufffd\x00\ufffd(z" },
	"datacontract-string": func(d *trigger.Data) { d.Body = "legacy sender says hi" },
	"early-all-broker-binary": func(d *trigger.Data) {
		delete(d.Properties, trigger.ReplyToSessionID)
		delete(d.Properties, trigger.PartitionKey)
	},
	"overwrite-string": func(d *trigger.Data) {
		delete(d.Properties, trigger.MessageID)
		delete(d.Properties, trigger.DeliveryCount)
		delete(d.Properties, trigger.LockToken)
	},
	"property-types-binary": func(d *trigger.Data) {
		p := d.Properties
		p["nan"], p["inf"], p["negInf"] = "NaN", "Infinity", "-Infinity"
		p["uint64Max"], p["decimal"] = json.Number("18446744073709551615"), json.Number("12345678901234567890.10")
		p["dateTimeOffset"] = "2026-01-02T03:04:05.1234567+00:00"
		p["UserProperties.BrokerProperties.MessageId"], p[trigger.MessageID] = "not the real one", "c8b7234f37f14f32a3695717e1c43034"
	},
}

func TestEachPayloadDecodesToWhatWasSent(t *testing.T) {
	lockedUntil := time.Date(2026, 3, 14, 9, 30, 0, 0, time.UTC)
	for _, s := range samples(t) {
		t.Run(s.name, func(t *testing.T) {
			m, err := customhandler.Decode(s.request, s.binding)
			if err != nil {
				t.Fatal(err)
			}
			clear(s.request) // the server reuses its buffers
			want := s.sent(lockedUntil)
			if lose := losses[s.name]; lose != nil {
				lose(&want)
			}
			if diff := cmp.Diff(&want, m.Data(lockedUntil)); diff != "" {
				t.Error(diff)
			}
			if m.Manual || (m.Overwritten != nil) != (s.name == "overwrite-string") {
				t.Errorf("manual: %v, overwritten: %v", m.Manual, m.Overwritten)
			}
			if m.SessionLockedUntil.IsZero() == (s.name == "session-binary") {
				t.Errorf("session locked until %v", m.SessionLockedUntil)
			}
		})
	}
}

func TestBinaryBodiesAroundEachBlockSize(t *testing.T) {
	body := make([]byte, 25_000)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(body)
	for _, around := range []int{40, 768, 12_270, 24_550} {
		for n := around - 40; n < around+40; n++ {
			encoded := base64.StdEncoding.EncodeToString(body[:n])
			for _, payload := range []string{
				`{"Data":{"message":"` + encoded + `"},"Metadata":{}}`,
				`{"Data":{"message":"` + encoded[:n] + strings.ReplaceAll(encoded[n:], "/", `\/`) + `"},"Metadata":{}}`,
				`{"Metadata":{},"Data":{"message":"` + encoded + `"}}`,
			} {
				m, err := customhandler.Read(iotest.HalfReader(strings.NewReader(payload)), binary)
				if err != nil || m.Body != string(body[:n]) {
					t.Fatalf("a body of %d bytes changed in %.30s: %v", n, payload, err)
				}
				if _, err := customhandler.Read(strings.NewReader(payload[:len(payload)-1]), binary); err == nil {
					t.Fatalf("a body of %d bytes was accepted in a payload that was cut off", n)
				}
			}
		}
	}
}

func TestWhatABodyOverwrites(t *testing.T) {
	for body, want := range map[string][]string{
		` {"REPLYTO": "x", "deliveryCount": {}} `:                {"ReplyTo", "DeliveryCount"},
		`{"\u0072eplyTo": 1}`:                                    {"ReplyTo"},
		`{replyTo: 'x', '\u0074o': 1, lockToken /* c */ : 2, }`:  {"ReplyTo", "To", "LockToken"},
		`{"replyTo": null, "to": ["x"], "a": {"messageId": 1}}`:  nil,
		`[{"replyTo": "x"}]`:                                     nil,
		`{"applicationProperties": {}, "userProperties": false}`: {"ApplicationProperties"},
	} {
		inner, _ := json.Marshal(body)
		outer, _ := json.Marshal(string(inner))
		m, err := customhandler.Decode([]byte(`{"Data":{"message":`+string(outer)+`},"Metadata":{"ReplyTo":"\"x\""}}`), text)
		if err != nil {
			t.Fatal(err)
		}
		if !slices.Equal(m.Overwritten, want) || (m.ReplyTo == "") != slices.Contains(want, "ReplyTo") {
			t.Errorf("%s: overwrote %v and left ReplyTo %q, want %v", body, m.Overwritten, m.ReplyTo, want)
		}
	}
}

func TestAManualRunHasNoClientAndNoLock(t *testing.T) {
	for metadata, want := range map[string]bool{
		`{}`: true,
		`{"LockToken":"\"00000000-0000-0000-0000-000000000000\"","SequenceNumber":"-1","EnqueuedTimeUtc":"0001-01-01T00:00:00"}`: true,
		`{"LockToken":"\"de57d8d5-65a7-4847-913b-7d1402ac2f30\""}`:                                                               false,
		`{"Client":{}}`: false,
	} {
		m, err := customhandler.Decode([]byte(`{"Data":{"message":""},"Metadata":`+metadata+`}`), binary)
		if err != nil || m.Manual != want || len(m.Data(time.Time{}).Properties) != 0 {
			t.Errorf("%s: got %+v, %v", metadata, m, err)
		}
	}
}

func TestADateThatDoesNotParseIsLeftOut(t *testing.T) {
	m, err := customhandler.Decode([]byte(`{"Data":{"message":""},"Metadata":{"EnqueuedTimeUtc":"2026-03-14T09:27:11.25",
		"ExpiresAtUtc":"14/03/2026","MessageSession":{"SessionLockedUntil":7},"DeliveryCount":"2"}}`), binary)
	if err != nil {
		t.Fatal(err)
	}
	if want := []string{"ExpiresAtUtc", "SessionLockedUntil"}; !slices.Equal(m.BadDates, want) || !m.ExpiresAt.IsZero() ||
		m.DeliveryCount != 2 || !m.EnqueuedTime.Equal(time.Date(2026, 3, 14, 9, 27, 11, 25e7, time.UTC)) {
		t.Errorf("got %+v", m)
	}
}

func TestAMalformedPayloadNamesItsField(t *testing.T) {
	with := func(metadata string) string { return `{"Data":{"message":""},"Metadata":{` + metadata + `}}` }
	for payload, field := range map[string]string{
		``:                                      "the payload",
		`[]`:                                    "the payload",
		with(``) + `hunter2`:                    "the payload",
		with(``) + `"hunter2`:                   "the payload",
		`{"Data":7,"Metadata":{}}`:              "Data",
		`{"Data":{"other":""},"Metadata":{}}`:   "Data.message",
		`{"Data":{"message":"hunter2!"}}`:       "Data.message",
		`{"Data":{"message":{}}}`:               "Data.message",
		`{"Data":{"message":""}}`:               "Metadata",
		with(`"MessageId":"hunter2"`):           "Metadata.MessageId",
		with(`"MessageId":"\"a\"hunter2"`):      "Metadata.MessageId",
		with(`"DeliveryCount":"hunter2"`):       "Metadata.DeliveryCount",
		with(`"LockToken":"\"hunter2\""`):       "Metadata.LockToken",
		with(`"UserProperties":[]`):             "Metadata.UserProperties",
		with(`"a":` + strings.Repeat("[", 1e6)): "Metadata",
	} {
		_, err := customhandler.Decode([]byte(payload), binary)
		if err == nil || !strings.HasPrefix(err.Error(), field+" must be ") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.60s: got %v, want an error about %s", payload, err, field)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, s := range samples(f) {
		f.Add(s.request, s.binding.Binary)
	}
	f.Fuzz(func(t *testing.T, payload []byte, isBinary bool) {
		m, err := customhandler.Read(bytes.NewReader(payload), customhandler.Binding{Name: "message", Binary: isBinary})
		if err != nil {
			return
		}
		if !json.Valid(payload) {
			t.Fatal("accepted what is not JSON")
		}
		// Whatever is accepted must reach a command process whole.
		encoded, err := json.Marshal(m.Data(time.Unix(1, 0)))
		var back trigger.Data
		if err = errors.Join(err, json.Unmarshal(encoded, &back)); err != nil || back.Body != m.Body {
			t.Fatalf("%s: %v", encoded, err)
		}
	})
}
