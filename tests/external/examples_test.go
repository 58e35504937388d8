// Package external_test runs programs and endpoints as the process of the stock handler.
package external_test

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

const (
	traceID     = "4bf92f3577b34da6a3ce929d0e0e4736"
	traceparent = "00-" + traceID + "-00f067aa0ba902b7-01"
)

// start runs the stock handler with replies, and with three quick attempts.
func start(t *testing.T, settings map[string]string) *stack.Stack {
	t.Helper()
	all := map[string]string{
		"SBFUNC_REPLY": "true", "SBFUNC_DEFAULT_REPLY_QUEUE": stack.DefaultReplies,
		"SBFUNC_RETRY_ON_ERROR": "true", "SBFUNC_MAX_ATTEMPTS": "3", "SBFUNC_RETRY_DELAY": "10ms",
	}
	maps.Copy(all, settings)
	return stack.Start(t, stack.App{Handler: stack.Stock, Settings: all})
}

func message(id, body string) *azservicebus.Message {
	return &azservicebus.Message{MessageID: &id, Body: []byte(body), ApplicationProperties: map[string]any{"traceparent": traceparent}}
}

func commandLine(argv ...string) string {
	return `"` + strings.Join(argv, `" "`) + `"`
}

func checkDeadLetter(t *testing.T, s *stack.Stack, id, reason, description string) {
	t.Helper()
	m := s.AwaitDeadLetter(stack.Requests, id)
	if *m.DeadLetterReason != reason || !strings.Contains(*m.DeadLetterErrorDescription, description) {
		t.Errorf("%s is a dead letter for %s: %s; want %s: %s", id, *m.DeadLetterReason, *m.DeadLetterErrorDescription, reason, description)
	}
}

// checkQuotes checks what all the examples do, and returns the reply.
func checkQuotes(t *testing.T, s *stack.Stack) *azservicebus.ReceivedMessage {
	t.Helper()
	order := message("good", `{"quantity": 3}`)
	order.ReplyTo, order.ReplyToSessionID = new(stack.Replies), new("caller")
	s.Send(stack.Requests, order, message("bad", "three"))

	quote := s.ReceiveInSession(stack.Replies, "caller")
	if strings.TrimSpace(string(quote.Body)) != `{"total": 12}` || *quote.ContentType != "application/json" || *quote.CorrelationID != "good" {
		t.Errorf("the reply to %s is %s of type %s", *quote.CorrelationID, quote.Body, *quote.ContentType)
	}
	checkDeadLetter(t, s, "bad", "Rejected", "an order needs a quantity")
	s.AwaitHolds(stack.Requests)
	return quote
}

func TestCommandExample(t *testing.T) {
	t.Parallel()
	s := start(t, map[string]string{"SBFUNC_COMMAND": commandLine(stack.Build(t, "./examples/command"))})
	checkQuotes(t, s)
	s.AwaitLine("pricing good")
}

func TestPythonExample(t *testing.T) {
	t.Parallel()
	if exec.Command("python3", "--version").Run() != nil {
		t.Skip("python3 is not installed")
	}
	script := filepath.Join(stack.Root(t), "examples", "command", "quote.py")
	s := start(t, map[string]string{"SBFUNC_COMMAND": commandLine("python3", script), "QUOTE_EVENTS": stack.DefaultReplies})
	checkQuotes(t, s)

	m := s.Receive(stack.DefaultReplies)
	var event struct {
		ID, Type, Traceparent string
		Data                  struct{ Total int }
	}
	if err := json.Unmarshal(m.Body, &event); err != nil || event.ID != m.MessageID || event.Type != stack.Value(m.Subject) ||
		event.Data.Total != 12 || !strings.Contains(event.Traceparent, traceID) {
		t.Errorf("the event %s is %s (%v)", m.MessageID, m.Body, err)
	}
	s.AwaitLine("pricing good")
}

func TestEndpointExample(t *testing.T) {
	t.Parallel()
	cmd := exec.Command(stack.Build(t, "./examples/endpoint"), "-listen", "127.0.0.1:0")
	cmd.Env = append(os.Environ(), "API_KEY=local-key")
	_, url, _ := strings.Cut(stack.Launch(t, cmd).AwaitLine("listening on "), "listening on ")

	s := start(t, map[string]string{"SBFUNC_URL": url, "SBFUNC_URL_HEADERS": "X-Api-Key: local-key"})
	if quote := checkQuotes(t, s); quote.Subject == nil || *quote.Subject != "quote" {
		t.Errorf("the reply's label is %v", quote.Subject)
	}
}
