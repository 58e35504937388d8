package outcomes_test

import (
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/tests/fixture/script"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

func TestProcessLongerThanItsLockRunsOnce(t *testing.T) {
	everyWay.run(t, func(t *testing.T, w way) {
		s := w.start(t, stack.App{Entities: []stack.Entity{{Path: stack.Requests, LockDuration: 5 * time.Second}}, Settings: replying()})
		s.Send(stack.Requests, script.Script{Sleep: 7 * time.Second}.Message("m"))

		wantResult(t, s.Receive(stack.DefaultReplies), "m", "m")
		s.AwaitHolds(stack.Requests)
		s.AwaitStory("m", "completed")
		s.AssertRuns("m", 1)
	})
}

func TestHoldIsTheLockDurationReadFromTheBroker(t *testing.T) {
	everyWay.run(t, func(t *testing.T, w way) {
		s := w.start(t, stack.App{
			Entities: []stack.Entity{{Path: stack.Requests, LockDuration: 3 * time.Minute}},
			Settings: settings("RETRY_ON_ERROR=true"),
		})
		s.Send(stack.Requests, script.Script{Gate: "go", Fail: script.Error}.Message("m"))
		learned := stack.ParseFields(s.AwaitLine("lock duration read from the broker"))["lockDuration"]
		s.OpenGate("go")

		// The time that the broker's answer took is missing from it.
		equal(t, "the lock duration", loggedDuration(t, learned).Round(time.Minute), 3*time.Minute)
		s.AwaitStory("m", "retry 0s", "retry "+learned)
		s.AssertHolds(stack.Requests, "m")
	})
}

func TestHoldIsAMinuteWhenTheBrokerCannotBeAsked(t *testing.T) {
	single.run(t, func(t *testing.T, w way) {
		s, proxy := w.startBehindProxy(t, stack.App{
			Entities: []stack.Entity{{Path: stack.Requests, LockDuration: 3 * time.Minute}},
			Settings: settings("RETRY_ON_ERROR=true"),
		})
		proxy.cut()
		s.Send(stack.Requests, failing.Message("failing"), succeeding.Message("succeeding"))

		s.AwaitStory("failing", "retry 0s", "retry 1m0s")
		s.AwaitHolds(stack.Requests, "failing")
	})
}
