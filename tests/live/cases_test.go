package live_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/google/uuid"

	"github.com/sbfunc/sbfunc/reply"
	"github.com/sbfunc/sbfunc/tests/fixture/script"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

func testRenewing(t *testing.T, s *stack.Stack) {
	id := send(s, requests, request(script.Script{}))
	learned := learnedLock(t, s)
	if (learned - requestsLock).Abs() > 3*time.Second {
		t.Errorf("the handler read a lock duration of %v, want about %v: is this machine's clock right?", learned, requestsLock)
	}
	// The host can still complete a message whose lock the handler has renewed.
	wantResult(t, s, id)
	awaitGone(t, s, requests, id)
}

func testDeadLettering(t *testing.T, s *stack.Stack) {
	text := strings.Repeat("x", 5000) // more than the broker takes
	id := send(s, requests, request(script.Script{Fail: script.DeadLetter, Reason: "UnknownCustomer", Text: text}))
	s.AwaitStory(id, "dead-lettered UnknownCustomer")
	s.AwaitVerdict(requests, id, "UnknownCustomer", text[:4096])
	wantError(t, s, id, "UnknownCustomer", 1)
	awaitGone(t, s, requests, id)
	s.AssertRuns(id, 1)
}

func testSubscription(t *testing.T, s *stack.Stack) {
	id := send(s, events, request(script.Script{Fail: script.Error}))
	s.AwaitStory(id, "dead-lettered ProcessFailed")
	s.AwaitVerdict(subscription, id, "ProcessFailed", script.FailureText)
	wantError(t, s, id, "ProcessFailed", 1)
	awaitGone(t, s, subscription, id)
}

func testCompleting(t *testing.T, s *stack.Stack) {
	id := send(s, consumed, request(script.Script{Gate: "consumed"}))
	s.AwaitRuns(id, 1)
	awaitGone(t, s, consumed, id) // while the process still runs
	s.OpenGate("consumed")
	wantResult(t, s, id)
	s.AssertRuns(id, 1)
}

func testReplies(t *testing.T, s *stack.Stack) {
	first, second := send(s, requests, request(script.Script{})), send(s, requests, request(script.Script{}))
	for _, id := range []string{second, first} {
		wantResult(t, s, id)
		awaitGone(t, s, requests, id)
	}
}

func testRefusedReplies(t *testing.T, s *stack.Stack) {
	missingQueue, noSession := request(script.Script{}), request(script.Script{})
	missingQueue.ReplyTo, noSession.ReplyToSessionID = new("sbfunc-test-missing"), nil
	for _, id := range []string{send(s, requests, missingQueue), send(s, requests, noSession)} {
		attempt := s.AwaitStory(id, "dead-lettered ReplyFailed")[0]
		if strings.Contains(attempt["error"], "no time left") {
			t.Errorf("the handler took a lasting refusal for a passing fault: %s", attempt["error"])
		}
		s.AwaitVerdict(requests, id, "ReplyFailed", "the process succeeded")
		s.AssertRuns(id, 1)
	}
}

func testFiveAttempts(t *testing.T, s *stack.Stack) {
	lock := learnedLock(t, s)
	id, held := send(s, requests, request(script.Script{Fail: script.Error})), "retry "+lock.String()
	s.AwaitStory(id, "retry 0s", held, held, held, "dead-lettered MaxAttemptsExceeded")
	s.AssertRuns(id, 1, 2, 3, 4, 5)
	s.AssertWaits(id, 0, lock, lock, lock)
	s.AwaitVerdict(requests, id, "MaxAttemptsExceeded", script.FailureText)
	wantError(t, s, id, "MaxAttemptsExceeded", 5)
	awaitGone(t, s, requests, id)
}

func testLongProcess(t *testing.T, s *stack.Stack) {
	id := send(s, requests, request(script.Script{Sleep: 2 * requestsLock}))
	wantResult(t, s, id)
	awaitGone(t, s, requests, id)
	s.AssertRuns(id, 1)
}

func testSessionTrigger(t *testing.T, s *stack.Stack) {
	session := uuid.NewString()
	var ids []string
	for _, process := range []script.Script{{Fail: script.Error, Times: 2}, {Fail: script.DeadLetter, Reason: "Bad"}, {}} {
		m := request(process)
		m.SessionID = &session
		ids = append(ids, send(s, ordered, m))
	}
	flaky, bad, last := ids[0], ids[1], ids[2]
	wantResult(t, s, flaky)
	wantError(t, s, bad, "Bad", 1)
	wantResult(t, s, last)
	s.AwaitVerdict(ordered, bad, "MaxDeliveryCountExceeded")

	var order []string
	for _, run := range s.Runs("") {
		if run.SessionID == session {
			order = append(order, run.MessageID)
		}
	}
	if want := []string{flaky, flaky, flaky, bad, last}; !slices.Equal(order, want) {
		t.Errorf("the runs were %q, want %q", order, want)
	}
}

// request returns a message whose id is new, and is also its body and its reply's
// session. So nothing that an earlier run left behind is taken for it.
func request(process script.Script) *azservicebus.Message {
	m := process.Message(uuid.NewString())
	m.ReplyTo, m.ReplyToSessionID = new(replies), m.MessageID
	return m
}

func send(s *stack.Stack, entity string, m *azservicebus.Message) (id string) {
	s.Send(entity, m)
	return *m.MessageID
}

func learnedLock(t *testing.T, s *stack.Stack) time.Duration {
	t.Helper()
	var lines []string
	stack.Await(t, "the handler to renew a lock", func() bool {
		lines = s.Lines(`msg="lock duration`, "function=requests")
		return len(lines) > 0
	})
	lock, err := time.ParseDuration(stack.ParseFields(lines[len(lines)-1])["lockDuration"])
	if err != nil {
		t.Fatal(lines[len(lines)-1])
	}
	return lock
}

func awaitGone(t *testing.T, s *stack.Stack, entity, id string) {
	t.Helper()
	stack.Await(t, id+" to leave "+entity, func() bool { return !slices.Contains(stack.IDs(s.Peek(entity)), id) })
}

func receiveReply(t *testing.T, s *stack.Stack, id, status string) []byte {
	t.Helper()
	m := s.ReceiveInSession(replies, id)
	if got := m.ApplicationProperties[reply.StatusProperty]; got != status || stack.Value(m.CorrelationID) != id {
		t.Fatalf("got a reply to %q with the status %v, want one to %q with %s: %s", stack.Value(m.CorrelationID), got, id, status, m.Body)
	}
	return m.Body
}

func wantResult(t *testing.T, s *stack.Stack, id string) {
	t.Helper()
	if body := receiveReply(t, s, id, reply.StatusOK); string(body) != id {
		t.Errorf("the reply is %q, want %q", body, id)
	}
}

func wantError(t *testing.T, s *stack.Stack, id, reason string, attempts int) {
	t.Helper()
	var got reply.Error
	check(t, json.Unmarshal(receiveReply(t, s, id, reply.StatusError), &got))
	if got.Reason != reason || got.Attempts != attempts {
		t.Errorf("the error reply says %s on attempt %d, want %s on attempt %d", got.Reason, got.Attempts, reason, attempts)
	}
}
