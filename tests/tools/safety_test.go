package tools_test

import (
	"errors"
	"sort"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/go-amqp"

	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

func TestACopyThatNobodyGetsIsNotTheOnlyOne(t *testing.T) {
	const audit = "events/Subscriptions/audit"
	d := newDesk(t)
	stack.WriteFile(t, d.dir, "emulator.json", `{"UserConfig": {"Namespaces": [{"Name": "sbemulatorns", "Topics": [{"Name": "unheard"},
		{"Name": "events", "Subscriptions": [{"Name": "billing"}, {"Name": "audit", "Rules": [{"Name": "r", "Properties":
			{"FilterType": "Sql", "SqlFilter": {"SqlExpression": "sys.MessageId = 'by-id' OR region = 'eu'"}}}]}]}]}]}}`)
	d.fail(orders, "ProcessFailed", "a")
	d.resubmit("--all", "--to", "unheard", "--no-save").fails("resubmitted 0 of 1")
	r := d.resubmit("--all", "--to", "unheard")
	r.succeeds("no rule will match the copy of 1 dead letter", `"unheard"`)
	d.wantSaved(r.savedFile(), "a")

	messages := withIDs("by-id", "by-region")
	messages[1].ApplicationProperties = map[string]any{"region": "eu"}
	d.Send("events", messages...)
	d.bury(audit, 2, "ProcessFailed", "")
	d.resubmit("--all", "-e", audit, "--all-subscribers", "--dry-run").succeeds("no rule will match the copy of 1 dead letter,", "Would resubmit 2")
}

func TestAnIDOfAnyTypeGetsPastDuplicateDetection(t *testing.T) {
	d := newDesk(t)
	ids := []any{[]byte{1, 2, 0xff}, uint64(1042), amqp.UUID{1}}
	for _, id := range ids {
		d.SendAMQP("once", &azservicebus.AMQPAnnotatedMessage{
			Properties: &azservicebus.AMQPAnnotatedMessageProperties{MessageID: id},
			Body:       azservicebus.AMQPAnnotatedMessageBody{Data: [][]byte{[]byte("tea")}},
		})
	}
	d.bury("once", len(ids), "ProcessFailed", "")
	d.resubmit("-e", "once", "--all").succeeds("Resubmitted 3")
	d.wantBodies("once", "tea", "tea", "tea")
	for _, copied := range d.Peek("once") {
		if copied.MessageID == "" { // as the SDK gives an id that is no string
			t.Errorf("a copy has kept the id %v", copied.RawAMQPMessage.Properties.MessageID)
		}
	}
}

func TestASessionsResubmitWarnsFirst(t *testing.T) {
	const queue = "fragile-sessions"
	d := newDesk(t)
	d.Send(queue, &azservicebus.Message{MessageID: new("a"), SessionID: new("s")})
	session, err := d.Client.AcceptSessionForQueue(d.context(), queue, "s", nil)
	d.check(err)
	batch, err := session.ReceiveMessages(d.context(), 1, nil)
	d.check(err)
	d.check(session.AbandonMessage(d.context(), batch[0], nil))

	r := d.resubmit("--all", "-e", queue)
	r.succeeds("Resubmitted 1")
	wantMatch(t, r.stderr.String(), `^Warning: 1 dead letter from a session may repeat work.*ReplyFailed.*\nSaving`)
}

func TestTheFirstIDStillChooses(t *testing.T) {
	d := newDesk(t)
	d.fail(orders, "ProcessFailed", "1042")
	d.resubmit("--id", "1042").succeeds()
	d.bury(orders, 1, "ProcessFailed", "again")
	d.command("dlq", "list", "--id", "1042").succeeds("again")
	d.resubmit("--id", "1042").succeeds("Resubmitted 1")
}

func TestTheLargestDeadLetterGoesBack(t *testing.T) {
	d := newDesk(t)
	sender, err := d.Client.NewSender("unheard", nil)
	d.check(err)
	sized := func(size int) *azservicebus.Message {
		return &azservicebus.Message{MessageID: new("1042"), Body: []byte(strings.Repeat("x", size))}
	}
	const least = 256<<10 - 256
	largest := least - 1 + sort.Search(257, func(more int) bool {
		err := sender.SendMessage(d.context(), sized(least+more), nil)
		return errors.Is(err, azservicebus.ErrMessageTooLarge)
	})
	d.Send("once", sized(largest))
	d.bury("once", 1, "ProcessFailed", "")
	r := d.resubmit("--all", "-e", "once")
	r.succeeds("Resubmitted 1", "1042 is near the size limit")
	d.command("send", "--jsonl", r.savedFile()).succeeds()
	if got := d.Peek("once"); len(got) != 1 || len(got[0].Body) != largest {
		t.Fatalf("%d copies came back", len(got))
	}

	// The retry queue's bookkeeping does not fit.
	d.addRetryQueue()
	d.bury(orders, 1, "ProcessFailed", "")
	d.resubmit("--all").succeeds("it goes to orders as a new message")
	if got := d.Peek(orders); len(got) != 1 || len(got[0].Body) != largest {
		t.Errorf("%d copies came back", len(got))
	}
}

func TestValueBodies(t *testing.T) {
	d := newDesk(t)
	d.addFunction("quote", orders, `"dataType": "binary"`)
	for _, queue := range []string{orders, "other"} {
		for _, value := range []any{"Zoë", map[string]any{"sku": "tea"}} {
			d.SendAMQP(queue, &azservicebus.AMQPAnnotatedMessage{Body: azservicebus.AMQPAnnotatedMessageBody{Value: value}})
		}
		d.command("peek", "-e", queue).succeeds(`{"sku":"tea"}`)
		d.command("peek", "-e", queue, "--json").succeeds(`"body":"Zo\u00eb"`)
		d.bury(queue, 2, "MaxDeliveryCountExceeded", "")
	}
	d.resubmit("--all").succeeds("2 dead letters becomes a data body")
	d.resubmit("--all", "-e", "other", "--data-body").succeeds()
	d.wantBodies(orders, "Zoë", `{"sku":"tea"}`)
	d.wantBodies("other", "Zoë", `{"sku":"tea"}`)
}

func TestRate(t *testing.T) {
	simulate(t, func(t *testing.T, d *desk) {
		d.fail(orders, "ProcessFailed", numbered("m", 8)...)
		d.resubmit("--all", "--rate", "0").fails("--rate", "positive")
		d.resubmit("--all", "--rate", "NaN").fails("--rate", "positive")
		for _, r := range []*run{d.resubmit("--seq", "1-4", "--rate", "4"), d.delete("--all", "--yes", "--rate", "4")} {
			start := time.Now()
			r.succeeds("4 dead letters")
			if took := time.Since(start); took != 750*time.Millisecond {
				t.Errorf("%q took %s", r.Args[1:], took)
			}
		}
		if removed := d.happened(broker.Completed, deadOrders); len(removed) != 8 {
			t.Errorf("%d were removed", len(removed))
		}
	})
}
