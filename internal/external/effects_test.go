package external_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sbfunc/sbfunc/handler/handlertest"
	"github.com/sbfunc/sbfunc/internal/external"
	"github.com/sbfunc/sbfunc/trigger"
)

const goodLine = `{"entity":"events","body":"first"}`

// runSending runs a program that writes text to its SEND_FILE, prints that file's path, and exits with code.
func runSending(t *testing.T, text, code string) handlertest.Result {
	t.Helper()
	return handlertest.Run(t.Context(), external.Command(program("send", code), "", nil), &trigger.Data{Body: text}, handlertest.Settings{Reply: true})
}

// withEffects returns a function that has an endpoint answer with effects.
func withEffects(t testing.TB) func(effects string) handlertest.Result {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "Application/vnd.sbfunc.effects+json; charset=utf-8")
		_, _ = w.Write(body)
	}))
	t.Cleanup(server.Close)
	target, _ := url.Parse(server.URL)
	process := external.Endpoint(target, nil, false, nil)
	return func(effects string) handlertest.Result {
		return handlertest.Run(t.Context(), process, &trigger.Data{Body: effects}, handlertest.Settings{Reply: true})
	}
}

func TestCommandsAndEndpointsSendTheSameLines(t *testing.T) {
	lines := []string{
		`{"entity":"events","body":"{\"a\":1}","properties":{"BrokerProperties.Label":"paid","BrokerProperties.SessionId":"s","BrokerProperties.TimeToLive":1.5,"BrokerProperties.SequenceNumber":7,"n":9007199254740993}}`,
		`{"entity":"events","bodyBase64":"/w==","properties":{"BrokerProperties.MessageId":"mine","BrokerProperties.ScheduledEnqueueTimeUtc":"2030-01-02T03:04:05Z"}}`,
		`{"entity":"audit","body":"Zoë","properties":{"BrokerProperties.ContentType":"text/csv; charset=latin1"}}`,
	}
	want := []handlertest.Sent{
		{Entity: "events", Body: `{"a":1}`, ContentType: "application/json", Label: "paid", SessionID: "s", TimeToLive: 1500 * time.Millisecond, Properties: map[string]any{"n": int64(9007199254740993)}},
		{Entity: "events", Body: "\xff", ContentType: "application/octet-stream", MessageID: "mine", ScheduledEnqueueTime: time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC), Properties: map[string]any{}},
		{Entity: "audit", Body: "Zoë", ContentType: "text/csv; charset=utf-8", Properties: map[string]any{}},
	}
	for name, got := range map[string]handlertest.Result{
		"a command":  runSending(t, strings.Join(lines, "\n"), "0"),
		"on Windows": runSending(t, "\ufeff"+strings.Join(lines, "\r\n\r\n")+"\r\n", "0"),
		"endpoint":   withEffects(t)("\ufeff" + `{"send":[` + strings.Join(lines, ",") + `]}`),
	} {
		for i := range got.Sent {
			if len(got.Sent[i].MessageID) == 64 { // derived
				got.Sent[i].MessageID = ""
			}
		}
		if diff := cmp.Diff(want, got.Sent); diff != "" {
			t.Errorf("%s: %+v (-want +got):\n%s", name, got.DeadLetter, diff)
		}
	}
}

func TestABadLineFailsTheAttemptAndNothingIsSent(t *testing.T) {
	answer := withEffects(t)
	for line, want := range map[string]string{
		`{"entity":"events","body":"x"`:           "goes wrong at byte",
		`"x"`:                                     "not a JSON object",
		`{"body":"x"}`:                            `no "entity"`,
		`{"entity":"events"}`:                     `must have a "body"`,
		`{"entity":"events","body":{"a":1}}`:      "json.dumps",
		`{"entity":7,"body":"x"}`:                 `"entity" cannot be a JSON number`,
		`{"entity":"events","body":"` + "\xe9\"}": "not UTF-8",
		`{"entity":"sb://elsewhere.example/events","body":"x"}`:                     "names the host",
		`{"entity":"events","body":"x","propertys":{}}`:                             `did you mean "properties"`,
		`{"entity":"events","body":"x","properties":{"BrokerProperties.Lable":""}}`: `did you mean "BrokerProperties.Label"`,
		`{"entity":"events","body":"x","properties":{"sbfunc-key":"x"}}`:            "sbfunc's own",
	} {
		command := runSending(t, goodLine+"\n"+line, "0")
		for _, got := range []handlertest.Result{command, answer(`{"send":[` + goodLine + `,` + line + `]}`)} {
			if dead := got.DeadLetter; len(got.Sent) != 0 || dead == nil || !strings.Contains(dead.Description, want) {
				t.Fatalf("%s: sent %+v, and the dead letter is %+v; want one about %s", line, got.Sent, dead, want)
			}
		}
		if got := command.DeadLetter.Description; !strings.Contains(got, "SEND_FILE: line 2: ") {
			t.Errorf("%q does not name the line", got)
		}
	}
}

func TestAnEndpointsEffectsShapeItsReply(t *testing.T) {
	answer := withEffects(t)
	got := answer(`{"reply":{"body":"{}","properties":{"BrokerProperties.Label":"quote","tier":"gold"}},"send":null}`).Replies
	if len(got) != 1 || got[0].Body != "{}" || got[0].ContentType != "application/json" || got[0].Label != "quote" || got[0].Properties["tier"] != "gold" {
		t.Errorf("the replies are %+v", got)
	}
	if got := answer(`{"reply":null}`).Replies; len(got) != 1 || got[0].Body != "" {
		t.Errorf("with no reply in the effects, the replies are %+v", got)
	}
	for effects, want := range map[string]string{
		`{"sends":[]}`: `did you mean "send"`,
		`{"send":{}}`:  "must be an array",
		`{"reply":{"total":1},"send":[` + goodLine + `]}`: `"reply": there is no field "total"`,
	} {
		if got := answer(effects); len(got.Sent) != 0 || got.DeadLetter == nil || !strings.Contains(got.DeadLetter.Description, want) {
			t.Errorf("%s: sent %+v, and the dead letter is %+v", effects, got.Sent, got.DeadLetter)
		}
	}
}

func useTempDir(t *testing.T, dir string) {
	t.Setenv("TMPDIR", dir)
	t.Setenv("TMP", dir) // Windows's name
}

func TestAProgramThatFailsSendsNothingAndNoFileIsLeft(t *testing.T) {
	dir := t.TempDir()
	useTempDir(t, dir)
	if got := runSending(t, goodLine, "1"); len(got.Sent) != 0 || got.DeadLetter == nil {
		t.Errorf("got %+v", got)
	}
	got := runSending(t, goodLine, "0")
	if left, _ := os.ReadDir(dir); len(left) != 0 || filepath.Dir(got.Replies[0].Body) != dir {
		t.Errorf("the file was %s, and %v are left", got.Replies[0].Body, left)
	}
}

func TestAProgramRunsWhereNoFileCanBeWritten(t *testing.T) {
	useTempDir(t, filepath.Join(t.TempDir(), "missing"))
	t.Setenv("SEND_FILE", "inherited")
	if got := runSending(t, "", "0"); len(got.Replies) != 1 || got.Replies[0].Body != "" {
		t.Errorf("got %+v, want a run with no SEND_FILE", got)
	}
}
