package outcomes_test

import (
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/reply"
	"github.com/sbfunc/sbfunc/tests/fixture/script"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

func TestReplyFindsItsCaller(t *testing.T) {
	everyWay.run(t, func(t *testing.T, w way) {
		const subscription = "news/Subscriptions/all"
		s := w.start(t, stack.App{Entities: []stack.Entity{{Path: "mine"}, {Path: subscription}}, Settings: replying()})
		for id, tc := range map[string]struct{ replyTo, arrivesIn string }{
			"default queue": {"", stack.DefaultReplies},
			"name":          {"mine", "mine"},
			"capitals":      {"MINE", "mine"},
			"URL":           {"sb://127.0.0.1/mine", "mine"},
			"localhost":     {"sb://localhost/mine?autodelete=300", "mine"},
			"topic":         {"news", subscription},
		} {
			step(t, id, func() {
				s.Send(stack.Requests, withReplyTo(succeeding.Message(id), tc.replyTo))
				wantResult(t, s.Receive(tc.arrivesIn), id, id)
				s.AwaitStory(id, "completed")
				s.AwaitHolds(stack.Requests)
				s.AssertHolds(stack.DefaultReplies)
			})
		}

		step(t, "each in its own session", func() {
			for caller, process := range map[string]script.Script{"ann": succeeding, "bob": failing} {
				request := withReplyTo(process.Message(caller), stack.Replies)
				request.ReplyToSessionID, request.CorrelationID = &caller, new("call of "+caller)
				s.Send(stack.Requests, request)
			}
			wantResult(t, s.ReceiveInSession(stack.Replies, "ann"), "call of ann", "ann")
			wantError(t, s.ReceiveInSession(stack.Replies, "bob"), "call of bob", "ProcessFailed", 1)
		})
	})
}

func TestReplyBodies(t *testing.T) {
	everyWay.run(t, func(t *testing.T, w way) {
		s := w.start(t, stack.App{Settings: replying()})
		for id, tc := range map[string]struct {
			result                  script.Result
			sent, body, contentType string
		}{
			"string": {"", "grüß <dich>", "grüß <dich>", "text/plain; charset=utf-8"},
			"bytes":  {script.Bytes, "\x00\xff\xfe", "\x00\xff\xfe", "application/octet-stream"},
			"nil":    {script.Nil, "anything", "", ""},
			"struct": {script.JSON, `{"quantity":1}`, `{"orderId":"","quantity":2}`, "application/json"},
		} {
			step(t, id, func() {
				s.Send(stack.Requests, withBody(script.Script{Result: tc.result}.Message(id), tc.sent))
				m := s.Receive(stack.DefaultReplies)
				wantResult(t, m, id, tc.body)
				equal(t, "ContentType", stack.Value(m.ContentType), tc.contentType)
			})
		}
	})
}

func TestReplyMessageShapesTheReply(t *testing.T) {
	everyWay.run(t, func(t *testing.T, w way) {
		s := w.start(t, stack.App{Settings: replying()})
		due := time.Now().Add(2 * time.Second).Truncate(time.Second)
		s.Send(stack.Requests, script.Script{Reply: &reply.Message{
			Body:                 "a,b",
			ContentType:          "text/csv",
			Label:                "quote",
			Properties:           map[string]any{"tenant": "acme", "rush": true, "rate": 1.5, "ReplyStatus": "forged"},
			TimeToLive:           time.Hour,
			ScheduledEnqueueTime: due,
		}}.Message("m"))

		m := s.Receive(stack.DefaultReplies)
		if early := time.Until(due); early > 0 {
			t.Errorf("the reply came %v before its time", early)
		}
		wantResult(t, m, "m", "a,b")
		equal(t, "ContentType", stack.Value(m.ContentType), "text/csv")
		equal(t, "Label", stack.Value(m.Subject), "quote")
		equal(t, "TimeToLive", stack.Value(m.TimeToLive), time.Hour)
		equal(t, "properties", m.ApplicationProperties, map[string]any{"tenant": "acme", "rush": true, "rate": 1.5, "ReplyStatus": "ok"})
	})
}

func TestDuplicateDetectionDropsARepeatAndNothingElse(t *testing.T) {
	single.run(t, func(t *testing.T, w way) {
		h := w.startHandHost(t, stack.App{
			Entities: []stack.Entity{{Path: "once", Properties: map[string]any{"RequiresDuplicateDetection": true}}},
			Settings: replying(),
		})
		// The host's "complete" goes missing after the reply was sent.
		deliverTwice := func(replyTo string) {
			h.Send(stack.Requests, withReplyTo(succeeding.Message("m"), replyTo))
			m, _ := h.deliver()
			h.abandon(m)
			_, answer := h.deliver()
			equal(t, "the answer", answer, success)
		}

		deliverTwice(stack.DefaultReplies)
		id := h.Peek(stack.DefaultReplies)[0].MessageID
		h.AssertHolds(stack.DefaultReplies, id, id)

		deliverTwice("once")
		equal(t, "replies to one request", len(h.Peek("once")), 1)
		deliverTwice("once")
		equal(t, "replies to two requests that share an id", len(h.Peek("once")), 2)
	})
}

func TestErrorRepliesAlone(t *testing.T) {
	everyWay.run(t, func(t *testing.T, w way) {
		s := w.start(t, stack.App{Entities: []stack.Entity{{Path: "mine"}}, Settings: settings("REPLY_ERRORS=true")})
		s.Send(stack.Requests,
			withReplyTo(succeeding.Message("done"), "mine"),
			withReplyTo(failing.Message("failed"), "mine"),
			withReplyTo(succeeding.Message("refused"), "$cbs"),
			failing.Message("anonymous"))

		s.AwaitStory("done", "completed")
		wantError(t, s.Receive("mine"), "failed", "ProcessFailed", 1)
		s.AwaitStory("refused", "completed") // no reply was due, so its address does not matter
		s.AwaitVerdict(stack.Requests, "anonymous", "ProcessFailed")
		s.AwaitLine("error reply skipped", "messageId=anonymous")
		s.AssertHolds("mine")
	})
}
