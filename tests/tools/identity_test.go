package tools_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/go-amqp"
	"github.com/google/go-cmp/cmp"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/servicebus"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

// identity returns who a message is to the function on an entity.
func (d *desk) identity(entity string, m *azservicebus.ReceivedMessage) message.Identity {
	return servicebus.FromSDK(m).Identity(d.local.AMQPAddr(), entity)
}

func TestAKeyLastsThroughEveryWayBack(t *testing.T) {
	d := newDesk(t)
	d.fail(orders, "ProcessFailed", "gin")
	first := d.identity(orders, d.Peek(deadOrders)[0])
	first.Uncorrelated = true

	revisions := []string{""}
	for _, change := range []string{"cat", "sed s/gin/rum/", "cat", "sed s/rum/gin/"} {
		d.resubmit("--all", "--transform", change).succeeds()
		got := d.identity(orders, d.Peek(orders)[0])
		revisions = append(revisions, got.Revision)
		if got.Revision = ""; got != first {
			t.Errorf("after %q it is %+v, and was %+v", change, got, first)
		}
		if listed := d.command("peek", "--json").succeeds(); strings.Contains(listed, "sbfunc-") {
			t.Errorf("peek shows sbfunc's own property: %s", listed)
		}
		d.bury(orders, 1, "ProcessFailed", "")
	}
	if got := slices.Compact(slices.Clone(revisions)); len(got) != 3 {
		t.Errorf("two edits gave the revisions %q", revisions)
	}

	// On another queue it is another message, until it comes back.
	d.resubmit("--all", "--to", "other").succeeds()
	if d.identity("other", d.Peek("other")[0]).Key == first.Key {
		t.Error("the key is believed on another queue")
	}
	d.bury("other", 1, "ProcessFailed", "")
	d.resubmit("--all", "-e", "other", "--to", orders).succeeds()
	d.bury(orders, 1, "ProcessFailed", "")
	d.addRetryQueue()
	d.resubmit("--all").succeeds()
	copied := d.Peek(retries)[0]
	if got := d.bookkeeping(copied); got.Key != first.Key || got.MessageID != "gin" || got.Revision != revisions[4] || copied.CorrelationID != nil {
		t.Errorf("through the retry queue it is %+v with the CorrelationId %v, and was %+v", got, copied.CorrelationID, first)
	}
}

func TestAnEditOfTheIdentifyingPropertyIsWarnedOf(t *testing.T) {
	d := newDesk(t)
	d.setSettings("SBFUNC_IDENTIFY_BY=order")
	d.Send(orders, &azservicebus.Message{MessageID: new("a"), ApplicationProperties: map[string]any{"order": "first", "region": "north"}})
	for transform, warns := range map[string]bool{"sed s/first/second/": true, "sed s/north/south/": false} {
		d.bury(orders, 1, "ProcessFailed", "")
		r := d.resubmit("--all", "--transform", transform)
		if r.succeeds(); strings.Contains(r.stderr.String(), "may have another idempotency key") != warns {
			t.Errorf("after %q it says: %s", transform, &r.stderr)
		}
	}
}

func TestFinishedWorkIsRepeatedOnlyOnRequest(t *testing.T) {
	d := newDesk(t)
	d.fail(orders, "SendFailed", "paid")
	d.command("find", "paid").succeeds("Warning: The process succeeded")
	d.resubmit("--all").succeeds("--reason SendFailed", "Resubmitted 0")
	deletion := d.delete("--id", "paid")
	deletion.succeeds()
	d.restore(deletion.savedFile()).succeeds("--reason SendFailed", "Restored 0")
	d.AssertHolds(orders)
	d.restore(deletion.savedFile(), "--reason", "sendfailed").succeeds("Restored 1")

	// The broker's reason hides that the process succeeded, and the handler's record does not.
	d.Send("fragile", withIDs("paid")...)
	receiver, record := d.receiver("fragile"), message.Attempts{Version: 1, SequenceNumber: 1, Orderly: 1, History: message.History{Succeeded: true}}
	d.giveBack(receiver, record)
	d.resubmit("--all", "-e", "fragile").succeeds("whose work was done", "Resubmitted 0")
	d.resubmit("--reason", "MaxDeliveryCountExceeded", "-e", "fragile").succeeds("Warning: The process had succeeded for 1", "Resubmitted 1")
}

// giveBack abandons the next message as the handler does.
func (d *desk) giveBack(receiver *azservicebus.Receiver, record message.Attempts) {
	batch, err := receiver.ReceiveMessages(d.context(), 1, nil)
	d.check(err)
	d.check(receiver.AbandonMessage(d.context(), batch[0], &azservicebus.AbandonMessageOptions{PropertiesToModify: map[string]any{message.AttemptsProperty: record.Property()}}))
}

// failInSession dead-letters the next n messages of the session s.
func (d *desk) failInSession(n int, reason string) {
	session, err := d.Client.AcceptSessionForQueue(d.context(), "sessions", "s", nil)
	d.check(err)
	for range n {
		batch, err := session.ReceiveMessages(d.context(), 1, nil)
		d.check(err)
		d.check(session.DeadLetterMessage(d.context(), batch[0], &azservicebus.DeadLetterOptions{Reason: &reason}))
	}
	d.check(session.Close(d.context()))
}

func (d *desk) haltSession(ids ...string) {
	d.addFunction("quote", "sessions", `"isSessionsEnabled": true`)
	steps := withIDs(ids...)
	for _, m := range steps {
		m.SessionID = new("s")
	}
	d.Send("sessions", steps...)
	d.failInSession(1, "Declined")
	d.failInSession(len(ids)-1, "SessionHalted")
}

func TestASessionGoesBackInItsFirstOrder(t *testing.T) {
	d := newDesk(t)
	d.haltSession("reserve", "pay", "ship")
	if got := column(d.command("dlq", "list").succeeds(), 3); !slices.Equal(got, []string{"1", "0", "0"}) {
		t.Errorf("the attempts are %q", got)
	}
	d.resubmit("--id", "reserve").succeeds()
	d.failInSession(1, "Declined") // and now it lies behind the others

	held := d.resubmit("--all", "--transform", `grep -v '"body":"reserve"'`)
	held.fails("resubmitted 0 of 3")
	held.mentions(held.stderr.String(), []string{"Left pay: it must not overtake"})
	d.resubmit("--all").succeeds("Resubmitted 3")
	if got := d.arrivals("sessions")[4:]; !slices.Equal(got, []string{"reserve", "pay", "ship"}) {
		t.Errorf("they came back as %q", got)
	}
}

func TestSkipMarksOnlyItsOwnCopy(t *testing.T) {
	d := newShellDesk(t)
	d.fail(orders, "ProcessFailed", "a")
	d.resubmit("--all", "--skip").fails("with sessions")
	d.resubmit("--all", "--skip", "-e", orders, "--connection", d.ConnectionString, "--dir", t.TempDir()).fails("has no SessionId")

	d.haltSession("pay", "ship")
	d.resubmit("--id", "pay", "--skip").succeeds("Warning: The process will never run for 1 dead letter")
	if got := d.identity("sessions", d.PeekSession("sessions", "s")[0]); !got.Skip || got.MessageID != "pay" {
		t.Errorf("the copy is %+v", got)
	}
	d.failInSession(1, "Declined")
	d.resubmit("--id", "pay").succeeds()
	if d.identity("sessions", d.PeekSession("sessions", "s")[0]).Skip {
		t.Error("a later resubmit skips too")
	}
}

func TestOnlyFailuresAreShownAsAttempts(t *testing.T) {
	d := newDesk(t)
	d.command("send", "tea", "--type", "OrderPlaced").succeeds()
	record := message.Attempts{Version: 1, SequenceNumber: 1, Failures: 2, Orderly: 2, Due: time.Date(2100, 1, 2, 3, 4, 5, 0, time.UTC)}
	receiver := d.receiver(orders)
	for range 5 { // three of them for restarts
		d.giveBack(receiver, record)
	}
	d.check(receiver.Close(d.context()))
	wantMatch(t, d.command("peek").succeeds(), ` 2 +active +2100-01-02T03:04:05Z `)
	d.bury(orders, 1, "MaxAttemptsExceeded", "")
	wantMatch(t, d.command("dlq", "list").succeeds(), ` 3 +MaxAttemptsExceeded +OrderPlaced `)
	d.resubmit("--all").succeeds()
	if kept := d.Peek(orders)[0].ApplicationProperties[message.AttemptsProperty]; kept != nil {
		t.Errorf("the copy has the record %v", kept)
	}
}

func TestAnEditKeepsTypesAndJSON(t *testing.T) {
	d := newDesk(t)
	d.Send(orders, &azservicebus.Message{MessageID: new("a"), Body: []byte(`{"sku": "gin"}`), ApplicationProperties: map[string]any{
		"at": time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC), "id": amqp.UUID{1}, "small": int16(7777),
	}})
	d.bury(orders, 1, "InvalidBody", "")
	for transform, want := range map[string]string{
		`sed 's/gin\\"}/gin/'`:              "the body is not JSON",
		`sed 's/2030-01-02T[0-9:]*Z/soon/'`: `"at" is of type time`,
		`sed 's/"small"/"sbfunc-key"/'`:     "sbfunc's own",
	} {
		r := d.resubmit("--all", "--transform", transform)
		r.fails("resubmitted 0 of 1")
		r.mentions(r.stderr.String(), []string{want})
	}
	d.AssertHolds(stack.DeadLetters(orders), "a")

	d.resubmit("--all", "--transform", `sed 's/2030-01-02T[0-9:]*Z/2031-05-06 07:08/; s/"01000000/"02000000/; s/:7777/:8/'`).succeeds()
	got := d.Peek(orders)[0].ApplicationProperties
	delete(got, message.KeyProperty)
	want := map[string]any{"at": time.Date(2031, 5, 6, 7, 8, 0, 0, time.UTC), "id": amqp.UUID{2}, "small": int16(8), "OriginalMessageId": "a"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestFindPassesOverAReplyTopic(t *testing.T) {
	simulate(t, func(_ *testing.T, d *desk) {
		d.setSettings("SBFUNC_REPLY=true", "SBFUNC_DEFAULT_REPLY_QUEUE=events")
		d.Send(orders, withIDs("a")...)
		d.command("find", "a").succeeds("active", "events is a topic")
		d.command("find", "A").fails("must be exact")
	})
}
