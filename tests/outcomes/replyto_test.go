package outcomes_test

import (
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/tests/fixture/script"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

func TestRefusedReplyToIsDeadLetteredBeforeTheProcessRuns(t *testing.T) {
	everyWay.run(t, func(t *testing.T, w way) {
		s := w.start(t, stack.App{
			Functions: []stack.Function{
				{Name: "open", Entity: "orders"},
				{Name: "listed", Entity: "team-in"},
				{Name: "audit", Entity: "events/Subscriptions/audit"},
			},
			Entities: []stack.Entity{{Path: "payroll"}},
			Settings: replying("RETRY_ON_ERROR=true", "LISTED_REPLY_ALLOW=team-*"),
		})
		for id, tc := range map[string]struct{ queue, replyTo, why string }{
			"another host":                        {"orders", "sb://elsewhere.invalid/payroll", "elsewhere.invalid"},
			"dead-letter queue":                   {"orders", "payroll/$DeadLetterQueue", "not the name of a queue or topic"},
			"management node":                     {"orders", "$management", "not the name of a queue or topic"},
			"own queue":                           {"orders", "orders", "loop"},
			"own queue in capitals":               {"orders", "ORDERS", "loop"},
			"own queue as a URL":                  {"orders", "sb://127.0.0.1/orders/", "loop"},
			"another function's queue":            {"orders", "team-in", "loop"},
			"another function's topic":            {"orders", "events", "loop"},
			"outside the list":                    {"team-in", "payroll", "SBFUNC_REPLY_ALLOW"},
			"trigger that only a pattern matches": {"team-in", "team-in", "loop"},
		} {
			step(t, id, func() {
				s.Send(tc.queue, withReplyTo(succeeding.Message(id), tc.replyTo))
				contains(t, s.AwaitStory(id, "dead-lettered InvalidReplyTo")[0]["error"], tc.why)
				s.AwaitVerdict(tc.queue, id, "InvalidReplyTo", tc.why)
				s.AssertHolds(tc.queue)
			})
		}
		equal(t, "runs", len(s.Runs("")), 0)
		s.AssertHolds("payroll")
		s.AssertHolds(stack.DefaultReplies)
	})
}

func TestReplyAllowPermitsPatternsAndNamedTriggers(t *testing.T) {
	everyWay.run(t, func(t *testing.T, w way) {
		s := w.start(t, stack.App{
			Functions: []stack.Function{{Name: "first", Entity: "first"}, {Name: "second", Entity: "second"}},
			Entities:  []stack.Entity{{Path: "team-a"}},
			Settings:  replying("FIRST_REPLY_ALLOW=Team-*, SECOND"),
		})
		s.Send("first", withReplyTo(succeeding.Message("direct"), "team-a"), withReplyTo(succeeding.Message("chained"), "second"))

		wantResult(t, s.Receive("team-a"), "direct", "direct")
		wantResult(t, s.Receive(stack.DefaultReplies), "chained", "chained") // the reply to a reply
	})
}

func TestReplyThatCannotBeSentDeadLettersTheRequest(t *testing.T) {
	everyWay.run(t, func(t *testing.T, w way) {
		s := w.start(t, stack.App{Settings: replying("RETRY_ON_ERROR=true")})
		for id, tc := range map[string]struct {
			result       script.Result
			replyTo, why string
		}{
			"missing queue": {"", "nowhere", "could not be found"},
			"no session id": {"", stack.Replies, "no replytosessionid"},
			"too large":     {script.Oversized, stack.DefaultReplies, "too large"},
			"no JSON form":  {script.Unencodable, stack.DefaultReplies, "chan int"},
		} {
			step(t, id, func() {
				s.Send(stack.Requests, withReplyTo(script.Script{Result: tc.result}.Message(id), tc.replyTo))
				contains(t, strings.ToLower(s.AwaitStory(id, "dead-lettered ReplyFailed")[0]["error"]), tc.why)
				s.AwaitVerdict(stack.Requests, id, "ReplyFailed", "the process succeeded", tc.replyTo)
				s.AssertRuns(id, 1)
				s.AssertHolds(stack.Requests)
				if tc.replyTo == stack.DefaultReplies {
					contains(t, wantError(t, s.Receive(tc.replyTo), id, "ReplyFailed", 1), "the process succeeded")
				}
			})
		}
		s.AwaitLine("error reply not sent", "replyTo=nowhere")

		s.Send(stack.Requests, succeeding.Message("later"))
		wantResult(t, s.Receive(stack.DefaultReplies), "later", "later")
	})
}

func TestReplyOutlastsAPassingFault(t *testing.T) {
	everyWay.run(t, func(t *testing.T, w way) {
		s, proxy := w.startBehindProxy(t, stack.App{Settings: replying("LOCK_DURATION=1m")})
		s.Send(stack.Requests, succeeding.Message("before"))
		wantResult(t, s.Receive(stack.DefaultReplies), "before", "before")
		s.AwaitHolds(stack.Requests)

		proxy.cut()
		s.Send(stack.Requests, succeeding.Message("during"))
		stack.Await(t, "several tries", func() bool { return proxy.handlerDials() > 3 })
		s.AssertHolds(stack.Requests, "during")
		proxy.mend()

		wantResult(t, s.Receive(stack.DefaultReplies), "during", "during")
		s.AwaitStory("during", "completed")
		s.AwaitHolds(stack.Requests)
		s.AssertRuns("during", 1)
	})
}

func TestFullReplyQueueIsNamedAtOnceAndGivenFiveSeconds(t *testing.T) {
	everyWay.run(t, func(t *testing.T, w way) {
		s := w.start(t, stack.App{
			Entities: []stack.Entity{{Path: "full", Properties: map[string]any{"MaxSizeInMegabytes": 1}}},
			Settings: replying(),
		})
		for range 5 {
			s.Send("full", &azservicebus.Message{Body: make([]byte, 210<<10)})
		}
		s.Send(stack.Requests, withReplyTo(succeeding.Message("m"), "full"))

		s.AwaitLine("is tried again", "messageId=m", "resource-limit-exceeded")
		equal(t, "the attempt's length", loggedDuration(t, s.AwaitAttempts("m", 1)[0]["duration"]).Truncate(5*time.Second), 5*time.Second)
		s.AwaitVerdict(stack.Requests, "m", "ReplyFailed", "maximum entity size")
		s.AwaitLine("error reply not sent", "messageId=m")
		equal(t, "replies that were tried", len(s.Lines("is tried again")), 1)
	})
}
