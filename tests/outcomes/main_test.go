// Package outcomes_test follows messages through the bus, the SDK, the host and the
// handler, and checks what the broker holds afterwards and what the log says.
// ways_test.go has the table of ways in. Most tests are simulated, so their waits take no time.
package outcomes_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/google/go-cmp/cmp"

	"github.com/sbfunc/sbfunc/internal/tool/inprocess"
	"github.com/sbfunc/sbfunc/tests/fixture/script"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

func TestMain(m *testing.M) {
	inprocess.UseOneCore()
	m.Run()
}

const (
	// brokersReason is the reason when the entity's MaxDeliveryCount ends a message.
	brokersReason = "MaxDeliveryCountExceeded"
	lockRenewal   = "extensions.serviceBus.maxAutoLockRenewalDuration"
)

var (
	succeeding = script.Script{}
	failing    = script.Script{Fail: script.Error}
)

// settings returns app settings from NAME=value pairs that lack the SBFUNC_ prefix.
func settings(pairs ...string) map[string]string {
	values := map[string]string{}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		values["SBFUNC_"+name] = value
	}
	return values
}

// replying is settings with both kinds of reply on.
func replying(pairs ...string) map[string]string {
	return settings(append([]string{"REPLY=true", "REPLY_ERRORS=true", "DEFAULT_REPLY_QUEUE=" + stack.DefaultReplies}, pairs...)...)
}

// step stands in for a subtest, which a simulation cannot have.
func step(t *testing.T, name string, f func()) {
	t.Helper()
	t.Log("step:", name)
	f()
}

func withBody(m *azservicebus.Message, body string) *azservicebus.Message {
	m.Body = []byte(body)
	return m
}

func withReplyTo(m *azservicebus.Message, address string) *azservicebus.Message {
	m.ReplyTo = &address
	return m
}

func wantResult(t *testing.T, m *azservicebus.ReceivedMessage, correlationID, body string) {
	t.Helper()
	equal(t, "ReplyStatus", m.ApplicationProperties["ReplyStatus"], "ok")
	equal(t, "CorrelationId", stack.Value(m.CorrelationID), correlationID)
	equal(t, "the reply", string(m.Body), body)
}

// wantError checks an error reply against the wire contract, and returns its message.
func wantError(t *testing.T, m *azservicebus.ReceivedMessage, correlationID, reason string, attempts int) string {
	t.Helper()
	equal(t, "ReplyStatus", m.ApplicationProperties["ReplyStatus"], "error")
	equal(t, "CorrelationId", stack.Value(m.CorrelationID), correlationID)
	equal(t, "ContentType", stack.Value(m.ContentType), "application/json")
	var body map[string]any
	check(t, json.Unmarshal(m.Body, &body))
	message, _ := body["message"].(string)
	equal(t, "the error reply", body, map[string]any{"reason": reason, "message": message, "attempts": float64(attempts)})
	return message
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q lacks %q", text, part)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
