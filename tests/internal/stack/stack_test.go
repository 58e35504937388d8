package stack_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/tests/fixture/script"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

func TestEachKindOfTriggerCanBeDescribedAndInspected(t *testing.T) {
	const audit, carts = "events/Subscriptions/audit", "carts"
	s := stack.Start(t, stack.App{
		Functions: []stack.Function{
			{Name: "audit", Entity: audit},
			{Name: "cart", Entity: carts, Sessions: true},
			{Name: "rescue", Entity: stack.DeadLetters(stack.Requests)},
		},
		Entities: []stack.Entity{{Path: audit, LockDuration: 5500 * time.Millisecond}},
		Settings: map[string]string{"SBFUNC_CART_REPLY": "true", "SBFUNC_CART_DEFAULT_REPLY_QUEUE": stack.DefaultReplies},
	})

	s.Send("events", script.Script{Gate: "g", Fail: script.DeadLetter, Reason: "Scripted"}.Message("event"))
	s.AwaitRuns("event", 1)
	s.AssertHolds(audit, "event")
	s.OpenGate("g")
	if reason := *s.AwaitDeadLetter(audit, "event").DeadLetterReason; reason != "Scripted" {
		t.Errorf("the reason is %s", reason)
	}
	s.AssertHolds(audit)

	item := script.Script{Fail: script.RetryAfter, Delay: time.Millisecond, Times: 1, Result: script.Echo}.Message("item")
	item.SessionID = new("cart-1")
	s.Send(carts, item)
	if echo := string(s.Receive(stack.DefaultReplies).Body); !strings.Contains(echo, `"BrokerProperties.DeliveryCount":2`) {
		t.Errorf("not the trigger data of a second delivery: %s", echo)
	}
	if left := s.PeekSession(carts, "cart-1"); len(left) > 0 {
		t.Errorf("the session still holds %q", stack.IDs(left))
	}

	s.AwaitLine("function ready", "function=rescue", "$DeadLetterQueue")
}
