package outcomes_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/tests/fixture/script"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

const consumeImmediately = "CONSUME_IMMEDIATELY=true"

func TestConsumeImmediately(t *testing.T) {
	unbatched.run(t, func(t *testing.T, w way) {
		s := w.start(t, stack.App{Settings: replying(consumeImmediately, "MAX_CONCURRENT=1", "LOG_LEVEL=debug")})

		step(t, "a message is removed only once it has a slot", func() {
			s.Send(stack.Requests, script.Script{Gate: "go"}.Message("first"))
			s.AwaitRuns("first", 1)
			s.AssertHolds(stack.Requests)
			s.Send(stack.Requests, succeeding.Message("second"))
			stack.Await(t, "second to arrive", func() bool { return len(s.Lines("attempt started", "messageId=second")) > 0 })
			s.AssertHolds(stack.Requests, "second")

			s.OpenGate("go")
			s.AwaitStory("first", "completed")
			s.AwaitStory("second", "completed")
			s.Receive(stack.DefaultReplies)
			s.Receive(stack.DefaultReplies)
			s.AssertHolds(stack.Requests)
		})

		step(t, "the process sees no lock", func() {
			properties := echo(t, s, stack.Requests, echoing.Message("echo")).Properties
			equal(t, "MessageId", properties["BrokerProperties.MessageId"], "echo")
			equal(t, "LockToken", properties["BrokerProperties.LockToken"], nil)
			equal(t, "LockedUntilUtc", properties["BrokerProperties.LockedUntilUtc"], nil)
		})

		step(t, "a failure is final", func() {
			for id, process := range map[string]script.Script{"error": failing, "retry": {Fail: script.RetryAfter, Delay: time.Hour}} {
				s.Send(stack.Requests, process.Message(id))
				wantError(t, s.Receive(stack.DefaultReplies), id, "ProcessFailed", 1)
				s.AwaitStory(id, "failed ProcessFailed")
				s.AssertRuns(id, 1)
			}
			s.AssertHolds(stack.Requests)
			s.AssertHolds(stack.DeadLetters(stack.Requests))
		})

		step(t, "ReplyTo is checked first", func() {
			s.Send(stack.Requests, withReplyTo(succeeding.Message("refused"), "$cbs"))
			s.AwaitVerdict(stack.Requests, "refused", "InvalidReplyTo")
			s.AssertRuns("refused")
		})
	})
}

func TestAKillDoesNotRepeatAConsumedMessage(t *testing.T) {
	unbatched.built().run(t, func(t *testing.T, w way) {
		s, broker := w.startWithBroker(t, stack.App{Settings: replying(consumeImmediately)})
		s.Send(stack.Requests, script.Script{Gate: "never"}.Message("killed"))
		s.AwaitRuns("killed", 1)
		s.KillHandler()
		w.awaitCrash(t, s, broker, 1)
		s.Send(stack.Requests, succeeding.Message("next"))
		wantResult(t, s.Receive(stack.DefaultReplies), "next", "next")
		s.AssertRuns("killed", 1)
		s.AssertHolds(stack.Requests)
	})
}

func TestMessageThatCannotBeConsumedDoesNotRun(t *testing.T) {
	single.run(t, func(t *testing.T, w way) {
		h := w.startHandHost(t, stack.App{Settings: settings(consumeImmediately)})
		h.Send(stack.Requests, succeeding.Message("m"))
		m, stale := h.lock()
		h.abandon(m)
		answer, err := w.post(t.Context(), h.URL+stack.DefaultFunction, stale)
		check(t, err)
		equal(t, "the status", answer.Status, http.StatusInternalServerError)
		contains(t, h.AwaitStory("m", "interrupted")[0]["error"], "could not be consumed")
		h.AssertHolds(stack.Requests, "m")

		_, answer = h.deliver()
		equal(t, "the next answer", answer, success)
		h.AssertRuns("m", 2)
		h.AssertHolds(stack.Requests)
	})
}
