package outcomes_test

import (
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/tests/fixture/script"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

func sessionApp(entity string, pairs ...string) stack.App {
	return stack.App{
		Functions: []stack.Function{{Name: stack.DefaultFunction, Entity: entity, Sessions: true}},
		Entities:  []stack.Entity{{Path: entity, Sessions: true, MaxDeliveryCount: 4}},
		Settings:  replying(pairs...),
	}
}

func inSession(session string, m *azservicebus.Message) *azservicebus.Message {
	m.SessionID = &session
	return m
}

func TestSessionKeepsItsOrderAcrossARetry(t *testing.T) {
	unbatched.run(t, func(t *testing.T, w way) {
		for target, entity := range map[string]string{"orders": "orders", "events": "events/Subscriptions/ordered"} {
			step(t, target, func() {
				s := w.start(t, sessionApp(entity, "RETRY_ON_ERROR=true", "RETRY_DELAY=300ms"))
				s.Send(target,
					inSession("a", succeeding.Message("1")),
					inSession("a", script.Script{Fail: script.Error, Times: 2}.Message("2")),
					inSession("a", succeeding.Message("3")))

				for _, id := range []string{"1", "2", "3"} {
					wantResult(t, s.Receive(stack.DefaultReplies), id, id)
				}
				var order []string
				for _, run := range s.Runs("") {
					order = append(order, run.SessionID+run.MessageID)
				}
				equal(t, "the order of runs", order, []string{"a1", "a2", "a2", "a2", "a3"})
				s.AwaitStory("2", "retry 0s", "retry 300ms", "completed")
				s.AssertWaits("2", 0, 300*ms)
				equal(t, "what is left", stack.IDs(s.PeekSession(entity, "a")), nil)
			})
		}
	})
}

func TestHoldStopsOnlyItsOwnSession(t *testing.T) {
	unbatched.run(t, func(t *testing.T, w way) {
		s := w.start(t, sessionApp("orders", "RETRY_ON_ERROR=true", "MAX_CONCURRENT=1"))
		s.Send("orders", inSession("a", failing.Message("held")), inSession("a", succeeding.Message("behind")))
		hold := s.AwaitAttempts("held", 2)[1]["hold"]
		equal(t, "the hold", loggedDuration(t, hold).Round(time.Minute), time.Minute)

		s.Send("orders", inSession("b", succeeding.Message("beside")))
		wantResult(t, s.Receive(stack.DefaultReplies), "beside", "beside")
		s.AssertRuns("behind")
	})
}

func TestFinalVerdictInASessionDoesNotRunAgain(t *testing.T) {
	unbatched.run(t, func(t *testing.T, w way) {
		s := w.start(t, sessionApp("orders", "RETRY_ON_ERROR=true"))
		s.Send("orders",
			inSession("a", script.Script{Fail: script.DeadLetter, Reason: "Bad"}.Message("bad")),
			inSession("a", succeeding.Message("next")))

		wantError(t, s.Receive(stack.DefaultReplies), "bad", "Bad", 1)
		wantResult(t, s.Receive(stack.DefaultReplies), "next", "next")
		if w.host {
			s.AwaitStory("bad", "failed Bad", "skipped Bad", "skipped Bad", "skipped Bad")
			s.AwaitVerdict("orders", "bad", brokersReason)
		} else {
			s.AwaitStory("bad", "dead-lettered Bad")
			s.AwaitVerdict("orders", "bad", "Bad")
		}
		s.AssertRuns("bad", 1)

		// The verdict is on that message, not on its id.
		s.Send("orders", inSession("a", succeeding.Message("bad")))
		wantResult(t, s.Receive(stack.DefaultReplies), "bad", "bad")
	})
}

func TestCrashInASessionSpendsNoAttempt(t *testing.T) {
	unbatched.built().run(t, func(t *testing.T, w way) {
		s := w.start(t, sessionApp("orders", "RETRY_ON_ERROR=true", "MAX_ATTEMPTS=1"))
		s.Send("orders", inSession("a", script.Script{Fail: script.Exit, ExitCode: 3, Times: 1}.Message("m")))

		wantResult(t, s.Receive(stack.DefaultReplies), "m", "m")
		s.AssertRuns("m", 1, 2)
		s.AssertHolds(stack.DeadLetters("orders"))
	})
}
