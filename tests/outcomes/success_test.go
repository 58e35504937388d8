package outcomes_test

import (
	"net/http"
	"testing"

	"github.com/sbfunc/sbfunc/tests/fixture/script"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

func TestSuccessNeverDialsWhenTheLockDurationIsSet(t *testing.T) {
	everyWay.run(t, func(t *testing.T, w way) {
		s, proxy := w.startBehindProxy(t, stack.App{Settings: settings("LOCK_DURATION=1m")})
		// With replies off, ReplyTo is neither used nor checked.
		s.Send(stack.Requests, withReplyTo(succeeding.Message("good"), stack.DefaultReplies), withReplyTo(succeeding.Message("bad"), "$cbs"))

		for _, id := range []string{"good", "bad"} {
			s.AwaitStory(id, "completed")
			s.AssertRuns(id, 1)
		}
		s.AwaitHolds(stack.Requests)
		s.AssertHolds(stack.DeadLetters(stack.Requests))
		s.AssertHolds(stack.DefaultReplies)
		equal(t, "the handler's connections", proxy.handlerDials(), 0)
	})
}

func TestSuccessNeedsNoConnectionOnceTheLockDurationIsLearned(t *testing.T) {
	everyWay.run(t, func(t *testing.T, w way) {
		s, proxy := w.startBehindProxy(t, stack.App{})
		s.Send(stack.Requests, script.Script{Gate: "go"}.Message("first"))
		s.AwaitLine("lock duration read from the broker")
		s.OpenGate("go")
		s.AwaitHolds(stack.Requests)
		dials := proxy.handlerDials()

		proxy.cut()
		s.Send(stack.Requests, succeeding.Message("second"))
		s.AwaitStory("second", "completed")
		s.AwaitHolds(stack.Requests)
		equal(t, "the handler's connections", proxy.handlerDials(), dials)
	})
}

func TestOnlyWorkThatWasDoneIsAnswered200(t *testing.T) {
	single.run(t, func(t *testing.T, w way) {
		h := w.startHandHost(t, stack.App{Settings: replying()})
		h.Send(stack.Requests, succeeding.Message("done"), failing.Message("failed"))

		_, answer := h.deliver()
		equal(t, "the answer", answer, success)
		// The reply is with the broker already, and completing is left to the host.
		equal(t, "replies", len(h.Peek(stack.DefaultReplies)), 1)
		h.AssertHolds(stack.Requests, "done", "failed")

		_, answer = h.deliver()
		equal(t, "the status", answer.Status, http.StatusInternalServerError)
		h.AssertHolds(stack.Requests, "done")
		h.AssertHolds(stack.DeadLetters(stack.Requests), "failed")
	})
}
