package outcomes_test

import (
	"context"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/tests/fixture/script"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

// Retry is off in most of these tests, so an interruption taken for a failure would dead-letter.

// awaitCrash returns once the handler has started again after its nth crash. A host gives the
// messages back at once. Without one they wait for their locks, so those are made to end.
func (w way) awaitCrash(t *testing.T, s *stack.Stack, broker *localbus.Bus, n int) {
	t.Helper()
	s.AwaitLines(n+1, "host: the handler is ready")
	if !w.host {
		check(t, broker.ExpireLocks(stack.Requests))
	}
}

func TestShutdownGivesMessagesBack(t *testing.T) {
	single.run(t, func(t *testing.T, w way) {
		s := w.start(t, stack.App{Settings: replying("MAX_CONCURRENT=1", "LOG_LEVEL=debug")})
		s.Send(stack.Requests, script.Script{Fail: script.RetryAfter, Delay: 5 * time.Minute}.Message("held"))
		s.AwaitStory("held", "retry 5m0s")
		s.Send(stack.Requests, script.Script{Gate: "go"}.Message("running"))
		s.AwaitRuns("running", 1)
		s.Send(stack.Requests, succeeding.Message("waiting"))
		s.AwaitLine("attempt started", "messageId=waiting")

		s.StopHandler()
		s.AwaitLine("exit code 200")
		for _, id := range []string{"running", "waiting"} {
			attempt := s.AwaitAttempts(id, 1)[0]
			equal(t, id+"'s outcome", attempt["outcome"], "interrupted")
			contains(t, attempt["error"], "shutting down")
		}
		equal(t, "invocations left unanswered", s.Lines("invocations still running"), nil)

		// The stop cost each of them one delivery, and no more.
		s.OpenGate("go")
		s.AwaitHolds(stack.Requests, "held")
		time.Sleep(5 * time.Minute)
		s.AssertWaits("held", 5*time.Minute)
		equal(t, "the attempt after the restart", s.AwaitLines(2, "attempt ended", "messageId=held", "outcome=retry")[1:], s.Lines("attempt ended", "messageId=held attempt=2 "))
		s.AssertRuns("held", 1, 3) // its second delivery was the hold that the stop cut short
		s.AssertRuns("running", 1, 2)
		s.AssertRuns("waiting", 2)
		s.AssertHolds(stack.DeadLetters(stack.Requests))
	})
}

func TestHostHangingUpIsNotTheMessagesFault(t *testing.T) {
	single.run(t, func(t *testing.T, w way) {
		h := w.startHandHost(t, stack.App{Settings: replying()})
		h.Send(stack.Requests, script.Script{Gate: "go"}.Message("m"))
		m, body := h.lock()
		ctx, hangUp := context.WithCancel(t.Context())
		go func() { _, _ = w.post(ctx, h.URL+stack.DefaultFunction, body) }()
		h.AwaitRuns("m", 1)
		hangUp()

		contains(t, h.AwaitStory("m", "interrupted")[0]["error"], "the host hung up")
		h.AssertHolds(stack.Requests, "m")
		h.AssertHolds(stack.DefaultReplies)

		h.abandon(m)
		h.OpenGate("go")
		_, answer := h.deliver()
		equal(t, "the next answer", answer, success)
	})
}

func TestKillRedelivers(t *testing.T) {
	everyWay.built().run(t, func(t *testing.T, w way) {
		s, broker := w.startWithBroker(t, stack.App{Settings: replying()})
		s.Send(stack.Requests, script.Script{Gate: "go"}.Message("m"))
		s.AwaitRuns("m", 1)
		s.KillHandler()
		w.awaitCrash(t, s, broker, 1)
		s.AwaitRuns("m", 2)
		s.OpenGate("go")
		wantRunAgain(t, s)
	})
}

func TestCrashesEndAtMaxDeliveryCount(t *testing.T) {
	everyWay.built().run(t, func(t *testing.T, w way) {
		s, broker := w.startWithBroker(t, stack.App{
			Entities: []stack.Entity{{Path: stack.Requests, MaxDeliveryCount: 2}},
			Settings: replying(),
		})
		s.Send(stack.Requests, script.Script{Fail: script.Exit, ExitCode: 3}.Message("poison"))
		w.awaitCrash(t, s, broker, 1)
		w.awaitCrash(t, s, broker, 2)
		s.AwaitVerdict(stack.Requests, "poison", brokersReason)
		s.AssertRuns("poison", 1, 2)

		s.Send(stack.Requests, succeeding.Message("next"))
		wantResult(t, s.Receive(stack.DefaultReplies), "next", "next")
	})
}

func TestNeighboursCrashSpendsNoAttempt(t *testing.T) {
	unbatched.built().run(t, func(t *testing.T, w way) {
		s, broker := w.startWithBroker(t, stack.App{
			Settings: settings("RETRY_ON_ERROR=true", "MAX_ATTEMPTS=2"),
		})
		s.Send(stack.Requests, script.Script{Gate: "go", Fail: script.Error}.Message("m"))
		s.AwaitRuns("m", 1)
		s.Send(stack.Requests, script.Script{Fail: script.Exit, ExitCode: 3, Times: 1}.Message("neighbour"))
		w.awaitCrash(t, s, broker, 1)
		s.AwaitRuns("m", 2)
		s.OpenGate("go")

		s.AwaitStory("m", "retry 0s", "dead-lettered MaxAttemptsExceeded")
		s.AssertRuns("m", 1, 2, 3)
		s.AwaitVerdict(stack.Requests, "m", "MaxAttemptsExceeded")
		s.AwaitHolds(stack.Requests)
	})
}

func TestOnlyTheMessageThatCrashesIsDeadLettered(t *testing.T) {
	everyWay.built().run(t, func(t *testing.T, w way) {
		s, broker := w.startWithBroker(t, stack.App{Settings: replying()})
		s.Send(stack.Requests, script.Script{Fail: script.Exit, ExitCode: 3}.Message("poison"), script.Script{Gate: "go"}.Message("healthy"))
		w.awaitCrash(t, s, broker, 1)
		w.awaitCrash(t, s, broker, 2)
		s.AwaitRuns("poison", 3)
		s.OpenGate("go")

		s.AwaitVerdict(stack.Requests, "poison", "Crashed", "exit status 3")
		s.AwaitHolds(stack.Requests)
		s.AssertHolds(stack.DeadLetters(stack.Requests), "poison")
		s.AwaitLine("messageId=healthy", "outcome=completed")
		equal(t, "the handler's starts", len(s.Lines("host: the handler is ready")), 3)
	})
}
