package tools_test

import (
	"bytes"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	goamqp "github.com/Azure/go-amqp"
	"github.com/google/go-cmp/cmp"

	"github.com/sbfunc/sbfunc/internal/format/amqp"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

func (d *desk) resubmit(args ...string) *run {
	return d.command(append([]string{"dlq", "resubmit"}, args...)...)
}

func TestResubmitChooses(t *testing.T) {
	d := newDesk(t)
	d.fail(orders, "InvalidBody", "a", "b")
	d.fail(orders, "ReplyFailed", "done")
	d.fail(orders, "ProcessFailed", "c", "d")
	before := d.command("dlq", "list", "--json", "--id", "a").succeeds()

	d.resubmit().fails("--id", "--all")
	d.resubmit("--all", "--id", "a").fails("either")
	d.resubmit("--id", "a", "--id", "typo").fails(`"typo"`, "nothing was resubmitted")
	d.resubmit("--all", "--to", "missing").fails(`has no "missing"`)
	d.resubmit("--all", "--to", deadOrders).fails("a queue or a topic")
	d.resubmit("--id", "done").succeeds("Skipping 1", "Resubmitted 0")
	d.resubmit("--all", "--dry-run").succeeds("InvalidBody", "Skipping 1", "Would resubmit 4 dead letters to orders")
	if locked := d.happened(broker.Delivered, deadOrders); len(locked) > 0 {
		t.Errorf("%d dead letters were locked before any had to move", len(locked))
	}

	d.resubmit("--id", "b").succeeds("Resubmitted 1 dead letter to orders")
	if locked := d.happened(broker.Delivered, deadOrders); len(locked) != 2 {
		t.Errorf("%d dead letters were locked to reach the second", len(locked))
	}
	if after := d.command("dlq", "list", "--json", "--id", "a").succeeds(); after != before {
		t.Errorf("a dead letter that was passed changed from %s to %s", before, after)
	}
	d.resubmit("--reason", "processfailed").succeeds()
	d.resubmit("--all").succeeds("--reason ReplyFailed")
	d.AssertHolds(deadOrders, "done")
	d.resubmit("--reason", "ReplyFailed").succeeds()
	d.AssertHolds(deadOrders)
	d.wantBodies(orders, "b", "c", "d", "a", "done")
}

func TestCopyIsFaithfulAndFresh(t *testing.T) {
	d := newDesk(t)
	// go-amqp has no exported described type, so read one: a minute as .NET sends it.
	minute := amqp.Described{Descriptor: amqp.Symbol("com.microsoft:timespan"), Value: int64(600_000_000)}
	var decoded goamqp.Message
	d.check(decoded.UnmarshalBinary(amqp.Message{Value: minute}.Append(nil)))

	custom := map[string]any{
		"i16": int16(7), "u32": uint32(7), "f32": float32(0.5), "bytes": []byte{1}, "id": goamqp.UUID{1}, "none": nil,
		"at": time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC), "span": decoded.Value,
	}
	builtIn := azservicebus.AMQPAnnotatedMessageProperties{
		MessageID: "first", ReplyTo: new("answers"), ReplyToGroupID: new("caller"), GroupID: new("s"), Subject: new("order"),
		ContentEncoding: new("gzip"), AbsoluteExpiryTime: new(time.Now().Add(time.Hour)),
	}
	d.SendAMQP("once", &azservicebus.AMQPAnnotatedMessage{
		Body: azservicebus.AMQPAnnotatedMessageBody{Value: "text"}, Properties: &builtIn, ApplicationProperties: custom,
		Header:             &azservicebus.AMQPAnnotatedMessageHeader{TTL: time.Hour},
		MessageAnnotations: map[any]any{"x-opt-partition-key": "s", "x-opt-scheduled-enqueue-time": time.Now().Add(-time.Hour)},
	})

	custom["OriginalMessageId"] = "first"
	builtIn.CorrelationID, builtIn.AbsoluteExpiryTime = "first", nil
	for range 2 { // the copy of a copy also gets past duplicate detection, and names the first request
		d.bury("once", 1, "ProcessFailed", "it failed")
		d.resubmit("--all", "-e", "once").succeeds()
		copies := d.Peek("once")
		if len(copies) != 1 {
			t.Fatalf("the queue holds %d copies", len(copies))
		}
		m := copies[0]
		builtIn.MessageID = m.MessageID
		delete(m.ApplicationProperties, message.KeyProperty)
		if diff := cmp.Diff(&builtIn, m.RawAMQPMessage.Properties) + cmp.Diff(custom, m.ApplicationProperties); diff != "" {
			t.Error(diff)
		}
		if m.RawAMQPMessage.Body.Value != "text" || *m.PartitionKey != "s" || *m.TimeToLive != 0 || m.ScheduledEnqueueTime != nil || m.DeliveryCount != 1 {
			t.Errorf("the copy is %+v", m)
		}
	}
	if sent := d.happened(broker.Enqueued, "once"); !bytes.Contains(sent[1].Encoded, []byte("\xa3\x16com.microsoft:timespan")) {
		t.Errorf("the descriptor of the time span is no longer a symbol in %q", sent[1].Encoded)
	}
}

func TestResubmitFromASubscription(t *testing.T) {
	const audit = "events/Subscriptions/audit"
	d := newDesk(t)
	messages := withIDs("a", "b")
	messages[0].CorrelationID = new("basket")
	d.Send("events", messages...)
	d.bury(audit, 2, "ProcessFailed", "")

	d.resubmit("--all", "-e", audit).fails("every subscriber", "--all-subscribers", "--to")
	d.resubmit("--all", "-e", audit, "--dry-run").succeeds("every subscriber", "Would resubmit 2")
	d.resubmit("--id", "a", "-e", audit, "--to", "other").succeeds()
	d.resubmit("--all", "-e", audit, "--all-subscribers").succeeds("to events")
	d.wantBodies(audit, "b")
	if got := d.Receive("other"); *got.CorrelationID != "basket" {
		t.Errorf("the copy's CorrelationId is %q", *got.CorrelationID)
	}
}

func TestARefusedCopyLeavesItsDeadLetter(t *testing.T) {
	d := newDesk(t)
	messages := withIDs("no-session", "in-session")
	messages[1].SessionID = new("s")
	d.Send(orders, messages...)
	d.bury(orders, 2, "ProcessFailed", "")
	r := d.resubmit("--all", "--to", "sessions")
	r.fails("resubmitted 1 of 2", "refused 1 message")
	r.mentions(r.stderr.String(), []string{"Left no-session", "SessionId"})
	d.AssertHolds(deadOrders, "no-session")
	if got := d.ReceiveInSession("sessions", "s"); string(got.Body) != "in-session" {
		t.Errorf("got %q", got.Body)
	}
}

func TestResubmitEndsWhenCopiesFailAgain(t *testing.T) {
	d := newDesk(t)
	ids := numbered("m", 120)
	d.fail(orders, "ProcessFailed", ids...)
	r := d.resubmit("--all").start()
	d.bury(orders, len(ids), "ProcessFailed", "again")
	r.succeeds("Resubmitted 120 dead letters", " of 120")
	d.AssertHolds(orders)
	d.wantBodies(deadOrders, ids...)
}

func TestResubmitOutlastsItsLocks(t *testing.T) {
	d := newDesk(t)
	others, chosen := numbered("other", 70), numbered("chosen", 50)
	d.Send(orders, withIDs(slices.Concat(others, chosen)...)...)
	d.bury(orders, len(others), "InvalidBody", "")
	d.bury(orders, len(chosen), "ProcessFailed", "")

	// Every lock ends, again and again, just after a copy was accepted.
	expire := make(chan struct{}, 1)
	d.on(func(e broker.Event) {
		if e.Kind == broker.Enqueued && e.Entity == orders && e.Message.SequenceNumber%10 == 1 {
			select {
			case expire <- struct{}{}:
			default:
			}
		}
	})
	go func() {
		for {
			select {
			case <-expire:
				_ = d.local.ExpireLocks(deadOrders)
			case <-t.Context().Done():
				return
			}
		}
	}()
	d.resubmit("--reason", "ProcessFailed").succeeds("Resubmitted 50 dead letters")
	d.wantBodies(orders, chosen...)
	d.AssertHolds(deadOrders, others...)
	if len(d.happened(broker.LockExpired, deadOrders)) == 0 {
		t.Error("no lock ended")
	}
}

// The rate stands for anything slow, such as thousands of dead letters to pass.
func TestLocksAreRenewedWhileTheWorkGoesOn(t *testing.T) {
	simulate(t, func(t *testing.T, d *desk) {
		d.fail("brief", "ProcessFailed", "passed", "a", "b")
		d.resubmit("-e", "brief", "--seq", "2-3", "--rate", "0.02").succeeds("Resubmitted 2")
		d.wantBodies("brief", "a", "b")
		if lost := d.happened(broker.LockExpired, stack.DeadLetters("brief")); len(lost) > 0 {
			t.Errorf("%d locks ended", len(lost))
		}
	})
}

func TestTwoResubmitsSayWhatHappened(t *testing.T) {
	simulate(t, func(_ *testing.T, d *desk) {
		d.fail(orders, "ProcessFailed", "a", "b")
		d.addRetryQueue()
		d.Send(retries, withIDs("c")...)
		d.bury(retries, 1, "InvalidRetry", "")

		// The first has planned all three, and waits for the turn of b, while the second takes c.
		first := d.resubmit("--all", "--rate", "0.1").start()
		time.Sleep(5 * time.Second)
		d.resubmit("--id", "c").succeeds("Resubmitted 1")
		first.succeeds("Resubmitted 2 dead letters", "removed 1 of the 3 meanwhile")
		d.wantBodies(retries, "a", "c", "b")
	})
}

func TestResubmitEndsWhenAnotherHoldsADeadLetter(t *testing.T) {
	simulate(t, func(_ *testing.T, d *desk) {
		d.fail(orders, "ProcessFailed", "held", "free")
		_, err := d.receiver(deadOrders).ReceiveMessages(d.context(), 1, nil)
		d.check(err)
		d.resubmit("--all").fails("resubmitted 1 of 2", "another receiver has locked")
		d.AssertHolds(deadOrders, "held")
	})
}

// signalAtCopy resubmits all, and signals the command when the bus has the nth copy and has not yet said so.
func (d *desk) signalAtCopy(n int, queue string, signal os.Signal) *run {
	r := d.resubmit("--all", "-e", queue)
	started := make(chan struct{})
	d.on(func(e broker.Event) {
		if e.Kind == broker.Enqueued && e.Entity == queue {
			if n--; n == 0 {
				<-started
				_ = r.Process.Signal(signal)
			}
		}
	})
	defer close(started)
	return r.start()
}

func TestKillHalfWayLosesAndRepeatsNothing(t *testing.T) {
	d := newShellDesk(t)
	ids := numbered("m", 120)
	d.fail("once", "ProcessFailed", ids...)
	_ = d.signalAtCopy(70, "once", os.Kill).Wait()
	d.wantBodies("once", ids[:100]...) // they go 50 at a time
	d.AssertHolds(stack.DeadLetters("once"), ids[50:]...)

	d.check(d.local.ExpireLocks(stack.DeadLetters("once")))
	d.resubmit("--all", "-e", "once").succeeds("Resubmitted 70")
	d.wantBodies("once", ids...)
	d.AssertHolds(stack.DeadLetters("once"))
}

func TestInterruptLeavesNoMessageInBothPlacesOrLocked(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send Ctrl-C to one process")
	}
	d := newShellDesk(t)
	ids := numbered("m", 300)
	d.fail(orders, "ProcessFailed", ids...)
	d.signalAtCopy(1, orders, os.Interrupt).fails("of 300, and the rest are still dead letters", "interrupted")
	d.resubmit("--all").succeeds()
	d.wantBodies(orders, ids...)
}
