package tools_test

import (
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/reply"
)

// answer replies to a request, as a function would.
func (d *desk) answer(request *azservicebus.ReceivedMessage, status, body string) {
	d.t.Helper()
	d.Send(*request.ReplyTo, &azservicebus.Message{
		SessionID: request.ReplyToSessionID, Body: []byte(body), ApplicationProperties: map[string]any{reply.StatusProperty: status},
	})
}

func TestCallWritesTheExactReply(t *testing.T) {
	d := newDesk(t)
	const body = "\x00\xff\x1b\r\n"
	call := d.command("call", "tea", "--type", "Quote", "--timeout", "90s").start()
	request := d.Receive(orders)
	d.answer(request, reply.StatusOK, body)
	if got := call.succeeds(); got != body || *request.ReplyTo != "answers" || *request.Subject != "Quote" {
		t.Errorf("got %q through %s for a %s", got, *request.ReplyTo, *request.Subject)
	}
	if left := d.PeekSession("answers", *request.ReplyToSessionID); len(left) > 0 {
		t.Error("the reply is still in its queue")
	}
}

func TestCallInASessionGetsAnErrorReply(t *testing.T) {
	d := newDesk(t)
	call := d.command("call", "gin", "-e", "sessions", "--session-id", "ann", "--timeout", "90s").start()
	d.answer(d.ReceiveInSession("sessions", "ann"), reply.StatusError, `{"reason": "UnknownSku", "message": "no gin", "attempts": 1}`)
	call.fails("UnknownSku on attempt 1: no gin")
	if call.stdout.Len() > 0 {
		t.Errorf("an error reply wrote %q to standard output", &call.stdout)
	}
}

func TestCallThatCannotBeAnswered(t *testing.T) {
	d := newDesk(t)
	d.command("call", "tea", "--reply-to", "missing").fails("not sent", `has no "missing"`, "--reply-to")
	d.command("call", "tea", "--reply-to", "other").fails("not sent", `"other"`, "require sessions")
	d.command("call", "tea", "--timeout", "5").fails("--timeout", "90s")
	d.AssertHolds(orders)
	d.command("call", "tea", "--timeout", "300ms").fails("gave up after 300ms", "--timeout")
}
