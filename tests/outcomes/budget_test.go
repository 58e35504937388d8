package outcomes_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/tests/fixture/script"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

var stuck = script.Script{Gate: "go", IgnoreContext: true}

func TestBudgetEndsBeforeFunctionTimeout(t *testing.T) {
	everyWay.run(t, func(t *testing.T, w way) {
		s := w.start(t, stack.App{Host: map[string]any{"functionTimeout": "00:00:20"}, Settings: replying("TIMEOUT=1h")})
		s.Send(stack.Requests, stuck.Message("stuck"), script.Script{Fail: script.RetryAfter, Delay: time.Hour, Times: 1}.Message("held"))

		s.AwaitVerdict(stack.Requests, "stuck", "ProcessFailed", "timed out", "functionTimeout")
		s.AssertRuns("stuck", 1)

		if w.batches { // no budget bounds the wait of a copy
			s.AwaitStory("held", "retry 1h0m0s")
			return
		}
		hold := loggedDuration(t, s.AwaitAttempts("held", 2)[0]["hold"])
		if hold <= 0 || hold >= 20*time.Second*3/2 { // this delivery, and half of the next
			t.Errorf("the hold is %v, want it cut to what functionTimeout allows", hold)
		}
		s.AssertWaits("held", hold-ms) // the log rounds
		s.AwaitHolds(stack.Requests)
		equal(t, "the host's kills", s.Lines("restarting the handler"), nil)
	})
}

func TestBudgetEndsBeforeTheHostStopsRenewing(t *testing.T) {
	unbatched.run(t, func(t *testing.T, w way) {
		s := w.start(t, stack.App{
			Entities: []stack.Entity{{Path: stack.Requests, LockDuration: 8 * time.Second}},
			Host:     map[string]any{lockRenewal: "00:00:15"},
		})
		s.Send(stack.Requests, stuck.Message("m"))

		// Dead-lettering needs the lock, and without it the message would run again.
		s.AwaitVerdict(stack.Requests, "m", "ProcessFailed", "timed out", "lock renewal")
		s.AssertRuns("m", 1)
	})
}

func TestTimeoutIsAFailure(t *testing.T) {
	everyWay.run(t, func(t *testing.T, w way) {
		s := w.start(t, stack.App{Settings: settings("TIMEOUT=200ms", "RETRY_ON_ERROR=true", "MAX_ATTEMPTS=2")})
		s.Send(stack.Requests, script.Script{Gate: "never"}.Message("m"))

		s.AwaitStory("m", "retry 0s", "dead-lettered MaxAttemptsExceeded")
		s.AwaitVerdict(stack.Requests, "m", "MaxAttemptsExceeded", "timed out after 200ms", "SBFUNC_TIMEOUT")
	})
}

func TestProcessesThatIgnoreTheirDeadlineCostNoHealthyMessage(t *testing.T) {
	everyWay.run(t, func(t *testing.T, w way) {
		s := w.start(t, stack.App{Settings: replying("TIMEOUT=1s", "MAX_CONCURRENT=1")})
		s.Send(stack.Requests, stuck.Message("stuck"))
		wantError(t, s.Receive(stack.DefaultReplies), "stuck", "ProcessFailed", 1)
		s.AwaitVerdict(stack.Requests, "stuck", "ProcessFailed", "timed out", "ignores its context")

		s.Send(stack.Requests, succeeding.Message("next"))
		s.AwaitLine("level=ERROR", "the handler restarts", "messageIds=[stuck]")
		s.AwaitLine(w.restart)
		wantResult(t, s.Receive(stack.DefaultReplies), "next", "next")
		s.AwaitHolds(stack.Requests)
		s.AssertHolds(stack.DeadLetters(stack.Requests), "stuck")
	})
}

func TestConcurrencyLimitCountsProcessesAndNotHolds(t *testing.T) {
	unbatched.run(t, func(t *testing.T, w way) {
		s := w.start(t, stack.App{Settings: settings("MAX_CONCURRENT=2", "LOG_LEVEL=debug")})
		s.Send(stack.Requests, script.Script{Fail: script.RetryAfter, Delay: 5 * time.Minute}.Message("held"))
		s.AwaitStory("held", "retry 5m0s")
		for i := range 6 {
			s.Send(stack.Requests, script.Script{Gate: "go"}.Message(fmt.Sprint("m", i)))
		}
		s.AwaitLines(1+6, "attempt started")
		s.AwaitRuns("", 1+2)
		s.OpenGate("go")

		s.AwaitHolds(stack.Requests, "held")
		runs, most := s.Runs(""), 0
		for _, run := range runs {
			most = max(most, run.Running)
		}
		equal(t, "runs", len(runs), 1+6)
		equal(t, "the most at once", most, 2)
	})
}

func loggedDuration(t *testing.T, text string) time.Duration {
	t.Helper()
	d, err := time.ParseDuration(text)
	check(t, err)
	return d
}
