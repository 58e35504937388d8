package trigger_test

import (
	"encoding/json"
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sbfunc/sbfunc/trigger"
)

const frame = "\x40\x06string\x08\x33http://schemas.microsoft.com/2003/10/Serialization/"

func TestText(t *testing.T) {
	for body, want := range map[string]string{
		"":                         "",
		"a":                        "a",
		"plain":                    "plain",
		"bad \xff stays":           "bad \xff stays",
		"\ufeff{}":                 "{}",
		"\xff\xfeh\x00i\x00":       "hi",
		frame + "\x99\x02hi":       "hi",
		frame + "\x99\x05\ufeff{}": "{}",
		frame + "\x99\x09cut":      frame + "\x99\x09cut",
	} {
		if got := (&trigger.Data{Body: body}).Text(); got != want {
			t.Errorf("Text of %q = %q, want %q", body, got, want)
		}
	}
}

func TestJSONKeepsBytesAndTypes(t *testing.T) {
	properties := map[string]any{
		"text": "007", "int": int64(math.MinInt64), "whole": 3.0, "tiny": 1.5e-7, "huge": 1e21, "yes": true, "null": nil,
		"decimal":               json.Number("12345678901234567890.10"),
		trigger.SequenceNumber:  int64(14918173765664845),
		trigger.TimeToLive:      90.0,
		trigger.EnqueuedTimeUTC: time.Date(2026, 3, 14, 9, 27, 11, 0, time.UTC),
	}
	for _, body := range []string{"", "text", "a\xff\xfez", "\ufeff", frame + "\x99\x02hi"} {
		want := trigger.Data{Body: body, Properties: properties}
		encoded, err := json.Marshal(want)
		if err != nil {
			t.Fatal(err)
		}
		var got trigger.Data
		if err := json.Unmarshal(encoded, &got); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s\n%s", encoded, diff)
		}
	}
}

func TestOutsideAProcessThereIsEmptyData(t *testing.T) {
	data := trigger.FromContext(t.Context())
	if data.MessageID() != "" || data.DeliveryCount() != 0 || !data.ExpiresAtUTC().IsZero() {
		t.Errorf("got %+v", data)
	}
}

func throughJSON(t *testing.T, data trigger.Data) *trigger.Data {
	t.Helper()
	encoded, err := json.Marshal(data)
	if err != nil {
		t.Fatal(err)
	}
	var got trigger.Data
	if err := json.Unmarshal(encoded, &got); err != nil {
		t.Fatal(err)
	}
	return &got
}

func TestATimersTimesSurviveJSON(t *testing.T) {
	last := time.Date(2026, 3, 14, 9, 0, 0, 1500, time.UTC)
	next := last.Add(time.Hour)
	got := throughJSON(t, trigger.Data{Properties: map[string]any{
		trigger.TimerIsPastDue: true, trigger.TimerLast: last, trigger.TimerNext: next,
	}})
	if !got.TimerIsPastDue() || !got.TimerLast().Equal(last) || !got.TimerNext().Equal(next) {
		t.Errorf("got %+v", got)
	}
}

func TestAMessageMayUseATimersNames(t *testing.T) {
	want := trigger.Data{Properties: map[string]any{
		trigger.SequenceNumber: int64(1), trigger.TimerIsPastDue: true,
		trigger.TimerLast: "yesterday", trigger.TimerNext: "2026-03-14T09:00:00Z",
	}}
	if diff := cmp.Diff(&want, throughJSON(t, want)); diff != "" {
		t.Error(diff)
	}
}

func TestTimeToLiveNeverWrapsAround(t *testing.T) {
	const year = 365 * 24 * 3600.0
	for seconds, want := range map[float64]time.Duration{
		1.5: 1500 * time.Millisecond, 292 * year: 292 * year * time.Second,
		293 * year: math.MaxInt64, 7000 * year: math.MaxInt64,
	} {
		data := trigger.Data{Properties: map[string]any{trigger.TimeToLive: seconds}}
		if got := data.TimeToLive(); got != want {
			t.Errorf("%g seconds gave %v, want %v", seconds, got, want)
		}
	}
}

func TestTextIsDecodedOnceThroughJSON(t *testing.T) {
	const latin1 = `"properties": {"BrokerProperties.ContentType": "text/plain; charset=iso-8859-1"}`
	for _, saved := range []string{`{"body": "Zoë", "bodyBase64": "Wm/r", ` + latin1 + `}`, `{"body": "Zoë", ` + latin1 + `}`} {
		var data trigger.Data
		if err := json.Unmarshal([]byte(saved), &data); err != nil {
			t.Fatal(err)
		}
		again := throughJSON(t, data)
		if data.Text() != "Zoë" || !cmp.Equal(&data, again) {
			t.Errorf("%s has the text %q, and came back as %+v", saved, data.Text(), again)
		}
	}
}

func TestASavedMessagesMisreadDecimalsAreCorrected(t *testing.T) {
	const saved = `{"body": "", "properties": {"BrokerProperties.SequenceNumber": 1,
		"text": "1250e-4610", "number": -124999e-4610, "whole": "7e-4608", "long": "12345678901234567890123e-4610", "other": "1250e-4607"}}`
	var data trigger.Data
	if err := json.Unmarshal([]byte(saved), &data); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]any{
		"text": 12.5, "number": -1249.99, "whole": 7.0, "long": json.Number("123456789012345678901.23"), "other": "1250e-4607",
	} {
		if got := data.Properties[name]; got != want {
			t.Errorf("%s is %#v, want %#v", name, got, want)
		}
	}
}
