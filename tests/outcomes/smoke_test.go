package outcomes_test

import (
	"runtime"
	"testing"

	"github.com/sbfunc/sbfunc/tests/fixture/script"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

// The simulations leave out main, the environment, sockets, pipes and signals.
func TestTheBuiltProgramsReplyRetryDeadLetterAndStop(t *testing.T) {
	everyWay.built().run(t, func(t *testing.T, w way) {
		s := w.start(t, stack.App{Settings: replying("RETRY_ON_ERROR=true", "MAX_ATTEMPTS=3", "RETRY_DELAY=10ms")})
		s.Send(stack.Requests, script.Script{Fail: script.Panic, Times: 2}.Message("flaky"))
		wantResult(t, s.Receive(stack.DefaultReplies), "flaky", "flaky")
		s.AwaitStory("flaky", "retry 0s", "retry 10ms", "completed")
		runs := s.Runs("flaky")
		equal(t, "the handler's pid after its panics", runs[2].PID, runs[0].PID)

		s.Send(stack.Requests, failing.Message("bad"))
		wantError(t, s.Receive(stack.DefaultReplies), "bad", "MaxAttemptsExceeded", 3)
		s.AwaitVerdict(stack.Requests, "bad", "MaxAttemptsExceeded", script.FailureText)
		s.AwaitHolds(stack.Requests)

		if runtime.GOOS == "windows" { // which cannot send the signal
			return
		}
		s.StopHandler()
		if w.host {
			s.AwaitLine("exit code 200")
		}
		s.AwaitLines(2, "host: the handler is ready")
		s.Send(stack.Requests, succeeding.Message("next"))
		wantResult(t, s.Receive(stack.DefaultReplies), "next", "next")
	})
}
