package outcomes_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/sbfunc/sbfunc/tests/fixture/script"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

func TestSubscriptionsSettleAndReplyApart(t *testing.T) {
	everyWay.run(t, func(t *testing.T, w way) {
		const billing, audit, idle = "events/Subscriptions/billing", "events/Subscriptions/audit", "events/Subscriptions/idle"
		s := w.start(t, stack.App{
			Functions: []stack.Function{{Name: "billing", Entity: billing}, {Name: "audit", Entity: audit}},
			Entities:  []stack.Entity{{Path: idle}, {Path: stack.DefaultReplies, Properties: map[string]any{"RequiresDuplicateDetection": true}}},
			Settings:  replying("AUDIT_RETRY_ON_ERROR=true"),
		})
		s.Send("events", succeeding.Message("good"))
		for range 2 { // neither subscriber's reply is a duplicate of the other's
			wantResult(t, s.Receive(stack.DefaultReplies), "good", "good")
		}

		s.Send("events", script.Script{Fail: script.Error, Times: 1}.Message("flaky"))
		s.AwaitVerdict(billing, "flaky", "ProcessFailed")
		s.AwaitHolds(billing)
		s.AwaitHolds(audit)
		s.AssertHolds(stack.DeadLetters(audit))
		s.AssertHolds(idle, "good", "flaky")
		equal(t, "runs", len(s.Runs("flaky")), 1+2) // a retry does not fan out
	})
}

func TestFunctionsHaveTheirOwnEntityConnectionAndSettings(t *testing.T) {
	everyWay.run(t, func(t *testing.T, w way) {
		app := stack.App{
			Functions: []stack.Function{
				{Name: "take-order", Entity: "orders"},
				{Name: "refund", Entity: "refunds", Trigger: map[string]any{"queueName": "%RefundQueue%", "connection": nil}},
			},
			Entities: []stack.Entity{{Path: "receipts"}},
			Settings: replying("TAKE_ORDER_RETRY_ON_ERROR=true", "REFUND_DEFAULT_REPLY_QUEUE=receipts"),
		}
		_, east := w.startBus(t, app)
		_, west := w.startBus(t, app)
		app.Settings["RefundQueue"], app.Settings["AzureWebJobsServiceBus"] = "refunds", west.ConnectionString
		s := w.startOn(t, app, east)

		flaky := script.Script{Fail: script.Error, Times: 1}
		west.Send("orders", succeeding.Message("stray"))
		east.Send("orders", flaky.Message("order"))
		west.Send("refunds", flaky.Message("refund"))

		wantResult(t, east.Receive(stack.DefaultReplies), "order", "order")
		equal(t, "the function", s.AwaitStory("order", "retry 0s", "completed")[0]["function"], "take-order")
		wantError(t, west.Receive("receipts"), "refund", "ProcessFailed", 1)
		west.AwaitVerdict("refunds", "refund", "ProcessFailed")
		west.AssertHolds("orders", "stray")
		west.AssertHolds(stack.DefaultReplies)
		east.AssertHolds("receipts")
	})
}

func TestDeadLetterQueueTriggerHoldsEveryFailure(t *testing.T) {
	everyWay.run(t, func(t *testing.T, w way) {
		deadLetters := stack.DeadLetters(stack.Requests)
		s := w.start(t, stack.App{
			Functions: []stack.Function{{Name: "work", Entity: stack.Requests}, {Name: "rescue", Entity: deadLetters}},
			Entities:  []stack.Entity{{Path: stack.Requests, MaxDeliveryCount: 2}},
			Settings:  settings("LOCK_DURATION=100ms", "MAX_ATTEMPTS=2", "RESCUE_REPLY_ERRORS=true", "DEFAULT_REPLY_QUEUE="+stack.DefaultReplies),
		})
		s.Send(stack.Requests, script.Script{Fail: script.DeadLetter, Reason: "Bad", Times: 3}.Message("m"))

		s.AwaitLine("attempt ended", "function=rescue", "outcome=completed")
		s.AwaitLines(3, "attempt ended", "function=rescue", "outcome=retry", "hold=100ms")
		s.AssertWaits("m", 0, 100*ms, 100*ms, 100*ms)
		s.AwaitHolds(deadLetters)
		s.AssertHolds(stack.DefaultReplies)
	})
}

func TestManualRunNeitherRepliesNorSettlesNorHolds(t *testing.T) {
	single.run(t, func(t *testing.T, w way) {
		s, proxy := w.startBehindProxy(t, stack.App{Settings: replying(consumeImmediately)})
		w.runManually(t, s)
		s.AwaitLine("attempt ended", "manual=true", "outcome=completed")
		s.AwaitLine("the manual run succeeded")
		equal(t, "runs", len(s.Runs("")), 1)
		equal(t, "the handler's connections", proxy.handlerDials(), 0)
	})
}

func TestFailedManualRunIsNotRetried(t *testing.T) {
	hosted.run(t, func(t *testing.T, w way) {
		// A manual run carries no script, so the failure is a program that is not there.
		s, proxy := w.startBehindProxy(t, stack.App{Settings: replying("RETRY_ON_ERROR=true", "COMMAND=./missing")})
		w.runManually(t, s)
		s.AwaitLine("attempt ended", "manual=true", "outcome=failed", "missing")
		s.AwaitLine("the manual run failed", "500")
		equal(t, "the handler's connections", proxy.handlerDials(), 0)
	})
}

func (w way) runManually(t *testing.T, s *stack.Stack) {
	t.Helper()
	answer, err := w.post(t.Context(), s.AdminURL+stack.DefaultFunction, strings.NewReader(`{"input": "by hand"}`))
	check(t, err)
	equal(t, "the status", answer.Status, http.StatusAccepted)
}
