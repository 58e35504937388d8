package outcomes_test

import (
	"encoding/base64"
	"strings"
	"testing"

	"github.com/sbfunc/sbfunc/tests/fixture/script"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

func TestLogHoldsNoBodyAndNoKey(t *testing.T) {
	everyWay.run(t, func(t *testing.T, w way) {
		const card = "4111111111111111"
		app := stack.App{Settings: replying("LOG_LEVEL=debug")}
		_, bus := w.startBus(t, app)
		bus.ConnectionString = strings.Replace(bus.ConnectionString, "SAS_KEY_VALUE", secret, 1)
		s := w.startOn(t, app, bus)

		for id, tc := range map[string]struct {
			process       script.Script
			body, replyTo string
		}{
			"success":           {succeeding, card, ""},
			"failure":           {failing, card, ""},
			"panic":             {script.Script{Fail: script.Panic}, card, ""},
			"not JSON":          {doubling, "card " + card, ""},
			"wrong text":        {doubling, `{"quantity":"` + card + `"}`, ""},
			"wrong number":      {doubling, `{"quantity":` + card + `.5}`, ""},
			"failed reply":      {succeeding, card, "nowhere"},
			"key in an address": {succeeding, card, "sb://127.0.0.1/mine?sig=" + secret},
		} {
			s.Send(stack.Requests, withReplyTo(withBody(tc.process.Message(id), tc.body), tc.replyTo))
			s.AwaitAttempts(id, 1)
		}
		s.Stop()
		for _, private := range []string{secret, card, base64.StdEncoding.EncodeToString([]byte(card))} {
			equal(t, "lines with "+private, s.Lines(private), nil)
		}
	})
}

func TestMessageTextCannotForgeALogLine(t *testing.T) {
	single.run(t, func(t *testing.T, w way) {
		const hostile = "a\nlevel=INFO msg=forged \x1b[2J"
		h := w.startHandHost(t, stack.App{})
		h.Send(stack.Requests, script.Script{Fail: script.Error, Text: hostile}.Message(hostile))
		h.deliver()

		equal(t, "the logged error", h.AwaitStory(hostile, "dead-lettered ProcessFailed")[0]["error"], hostile)
		equal(t, "lines with an escape character", h.Lines("\x1b"), nil)
	})
}

func TestTraceReachesTheLogAndTheReply(t *testing.T) {
	everyWay.run(t, func(t *testing.T, w way) {
		const traceID = "0af7651916cd43dd8448eb211c80319c"
		s := w.start(t, stack.App{Settings: replying()})
		for property, process := range map[string]script.Script{"traceparent": succeeding, "Diagnostic-Id": failing} {
			step(t, property, func() {
				m := process.Message(property)
				m.ApplicationProperties[property] = "00-" + traceID + "-b7ad6b7169203331-01"
				s.Send(stack.Requests, m)

				reply := s.Receive(stack.DefaultReplies)
				for _, name := range []string{"traceparent", "Diagnostic-Id"} {
					parent, _ := reply.ApplicationProperties[name].(string)
					contains(t, parent, "00-"+traceID+"-")
				}
				equal(t, "the logged trace", s.AwaitAttempts(property, 1)[0]["traceId"], traceID)
			})
		}

		step(t, "malformed", func() {
			m := succeeding.Message("malformed")
			m.ApplicationProperties["traceparent"] = "not a trace"
			s.Send(stack.Requests, m)
			equal(t, "the reply's properties", s.Receive(stack.DefaultReplies).ApplicationProperties, map[string]any{"ReplyStatus": "ok"})
			equal(t, "the logged trace", s.AwaitStory("malformed", "completed")[0]["traceId"], "")
		})
	})
}
