package outcomes_test

import (
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/tests/fixture/script"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

func TestDeadLetterSkipsTheAttemptsThatRemain(t *testing.T) {
	everyWay.run(t, func(t *testing.T, w way) {
		s := w.start(t, stack.App{Settings: replying("RETRY_ON_ERROR=true")})
		s.Send(stack.Requests, script.Script{Fail: script.DeadLetter, Reason: "UnknownCustomer", Text: "no customer 7"}.Message("m"))

		equal(t, "the message", wantError(t, s.Receive(stack.DefaultReplies), "m", "UnknownCustomer", 1), "no customer 7")
		s.AwaitVerdict(stack.Requests, "m", "UnknownCustomer", "no customer 7")
		s.AwaitStory("m", "dead-lettered UnknownCustomer")
		s.AssertHolds(stack.Requests)
		s.AssertRuns("m", 1)
	})
}

func TestDescriptionIsCutToTheBrokersLimit(t *testing.T) {
	everyWay.run(t, func(t *testing.T, w way) {
		s := w.start(t, stack.App{})
		text := "x" + strings.Repeat("😀", 3000) // the limit falls inside a character
		s.Send(stack.Requests, script.Script{Fail: script.Error, Text: text}.Message("m"))

		description := stack.Value(s.AwaitVerdict(stack.Requests, "m", "ProcessFailed").DeadLetterErrorDescription)
		equal(t, "the description's length", len(utf16.Encode([]rune(description))), 4095)
		equal(t, "the description starts the error", strings.HasPrefix(text, description), true)
	})
}

func TestPanicIsAFailureWhoseStackStaysInTheLog(t *testing.T) {
	everyWay.run(t, func(t *testing.T, w way) {
		s := w.start(t, stack.App{Settings: replying("RETRY_ON_ERROR=true", "MAX_ATTEMPTS=2")})
		s.Send(stack.Requests, script.Script{Fail: script.Panic, Text: "boom"}.Message("m"))

		equal(t, "the message", wantError(t, s.Receive(stack.DefaultReplies), "m", "MaxAttemptsExceeded", 2), "panic: boom")
		dead := s.AwaitVerdict(stack.Requests, "m", "MaxAttemptsExceeded")
		equal(t, "the description", stack.Value(dead.DeadLetterErrorDescription), "panic: boom")
		contains(t, s.AwaitStory("m", "retry 0s", "dead-lettered MaxAttemptsExceeded")[0]["stack"], "script.fail")
		equal(t, "restarts", s.Lines("restarting the handler"), nil)
	})
}

func TestDeadLetteringAfterTheLockWasLostIsNotHeld(t *testing.T) {
	everyWay.run(t, func(t *testing.T, w way) {
		s, broker := w.startWithBroker(t, stack.App{Settings: replying("LOCK_DURATION=1m")})
		s.Send(stack.Requests, script.Script{Gate: "go", Fail: script.Error, Times: 1}.Message("m"))
		s.AwaitRuns("m", 1)
		check(t, broker.ExpireLocks(stack.Requests))
		if !w.batches {
			s.AwaitRuns("m", 2)
		}
		s.OpenGate("go")

		attempt := stack.ParseFields(s.AwaitLine("attempt ended", "reason=ProcessFailed"))
		equal(t, "the hold", attempt["hold"], "0s")
		contains(t, attempt["error"], "dead-lettering failed", "lock was lost", script.FailureText)
		if w.batches { // the second delivery had to wait, and so finds the verdict
			s.AwaitVerdict(stack.Requests, "m", "ProcessFailed")
			s.AssertRuns("m", 1)
			return
		}
		wantRunAgain(t, s)
	})
}

func TestDeadLetteringThatIsRefusedIsHeld(t *testing.T) {
	single.run(t, func(t *testing.T, w way) {
		s, proxy := w.startBehindProxy(t, stack.App{Settings: settings("LOCK_DURATION=500ms")})
		withoutRequests, _ := stack.ServeBus(t, w.machine, localbus.Config{})
		proxy.divert(withoutRequests.AMQPAddr())
		s.Send(stack.Requests, script.Script{Fail: script.Error, Times: 1}.Message("m"))

		attempt := s.AwaitAttempts("m", 2)[0]
		equal(t, "the first attempt", []string{attempt["outcome"], attempt["hold"], attempt["reason"]}, []string{"retry", "500ms", "ProcessFailed"})
		contains(t, attempt["error"], "dead-lettering failed", script.FailureText)
		s.AssertRuns("m", 1) // the verdict is remembered
		s.AssertHolds(stack.DefaultReplies)
	})
}

func TestDeadLetteringWhileTheBrokerIsUnreachable(t *testing.T) {
	single.run(t, func(t *testing.T, w way) {
		s, proxy := w.startBehindProxy(t, stack.App{
			Host:     map[string]any{lockRenewal: "00:00:06"}, // a short budget ends the tries
			Settings: replying("LOCK_DURATION=1m"),
		})
		proxy.cut()
		s.Send(stack.Requests, script.Script{Fail: script.Error, Times: 1}.Message("m"))

		attempt := s.AwaitAttempts("m", 1)[0]
		proxy.mend()
		equal(t, "the outcome", attempt["outcome"], "retry")
		contains(t, attempt["error"], "dead-lettering failed", script.FailureText)
		s.AwaitVerdict(stack.Requests, "m", "ProcessFailed", script.FailureText)
		s.AssertRuns("m", 1)
	})
}

// wantRunAgain checks that m's second run succeeded, and that the first left no trace.
func wantRunAgain(t *testing.T, s *stack.Stack) {
	t.Helper()
	wantResult(t, s.Receive(stack.DefaultReplies), "m", "m")
	s.AwaitHolds(stack.Requests)
	s.AssertHolds(stack.DefaultReplies)
	s.AssertHolds(stack.DeadLetters(stack.Requests))
	s.AssertRuns("m", 1, 2)
}
