package tools_test

import (
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/go-amqp"
	"github.com/google/go-cmp/cmp"

	"github.com/sbfunc/sbfunc/internal/envelopes"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/trigger"
)

func TestPeekPagesAndChangesNothing(t *testing.T) {
	d := newDesk(t)
	d.command("peek").succeeds("Listed 0 messages of orders")
	bodies := numbered("m", 600)
	for i := range 12 { // these make pages shorter than was asked for
		bodies[300+i] = strings.Repeat("x", 200<<10)
	}
	d.command("send", "--jsonl", "-").input(jsonLines(bodies...)).succeeds()

	numbers := numbered("", 601)[1:]
	if got := column(d.command("peek").succeeds("Listed 600 messages"), 0); !slices.Equal(got, numbers) {
		t.Errorf("the table has the sequence numbers %v", got)
	}
	if got := column(d.command("peek", "--from", "249", "-n", "3").succeeds("add --from 252"), 7); !slices.Equal(got, bodies[248:251]) {
		t.Errorf("the page has the bodies %v", got)
	}
	if got := strings.Count(d.command("peek", "--json").succeeds(), "\n"); got != 600 {
		t.Errorf("--json wrote %d lines", got)
	}
	if locked := d.happened(broker.Delivered, orders); len(locked) > 0 {
		t.Errorf("peek received %d messages", len(locked))
	}
}

func TestPeekSessions(t *testing.T) {
	simulate(t, func(t *testing.T, d *desk) {
		messages := withIDs("a1", "b1", "a2")
		for _, m := range messages {
			m.SessionID = new(string(m.Body[:1]))
		}
		d.Send("sessions", messages...)
		d.Send("events", messages...)
		for _, entity := range []string{"sessions", "events/subscriptions/billing"} {
			all := d.command("peek", "-e", entity).succeeds("requires sessions")
			one := d.command("peek", "-e", entity, "--session", "b").succeeds()
			if got := slices.Concat(column(all, 1), column(one, 1)); !slices.Equal(got, []string{"a1", "a2", "b1", "b1"}) {
				t.Errorf("%s: got %v", entity, got)
			}
		}
		if m := d.ReceiveInSession("sessions", "a"); m.DeliveryCount != 1 {
			t.Errorf("after a peek, the delivery count is %d", m.DeliveryCount)
		}
		d.command("peek", "-e", "events").fails("subscriptions")
	})
}

func TestDeadLetterTableAndHints(t *testing.T) {
	d := newDesk(t)
	d.fail("fragile", "InvalidBody", "own")
	d.Send("fragile", &azservicebus.Message{MessageID: new("crashed"), Subject: new("OrderPlaced")}, &azservicebus.Message{MessageID: new("grouped"), SessionID: new("s")})
	d.SendAMQP("fragile", &azservicebus.AMQPAnnotatedMessage{
		Body: azservicebus.AMQPAnnotatedMessageBody{Value: "text"}, Properties: &azservicebus.AMQPAnnotatedMessageProperties{MessageID: uint64(7)},
	})
	r := d.receiver("fragile")
	for range 3 {
		batch, err := r.ReceiveMessages(d.context(), 1, nil)
		d.check(err)
		d.check(r.AbandonMessage(d.context(), batch[0], nil))
	}

	table := d.command("dlq", "list", "-e", "fragile").succeeds("handler crashed", "in a session", "AMQP value body")
	want := `^SEQ +ID +AGE +ATTEMPTS +REASON +TYPE +DESCRIPTION\n1 +own +\d+[sm] +1 +InvalidBody +- +it failed\n2 +crashed +\d+[sm] +0 +MaxDeliveryCountExceeded +OrderPlaced +The`
	if !regexp.MustCompile(want).MatchString(table) {
		t.Errorf("got\n%s", table)
	}
	own := d.command("dlq", "list", "-e", "fragile", "--reason", "invalidbody")
	if got := column(own.succeeds(), 1); !slices.Equal(got, []string{"own"}) || strings.Contains(own.stderr.String(), "broker") {
		t.Errorf("got %v and %s", got, &own.stderr)
	}
	d.command("dlq", "list", "-e", "fragile", "--id", "7", "--json").succeeds(`"body":"text"`, "Listed 1 message ")
}

func TestJSONIsTriggerDataAndCanBeSentAgain(t *testing.T) {
	d := newDesk(t)
	d.Send(orders, &azservicebus.Message{
		MessageID: new("1041"), Body: []byte("\xff\x00"), Subject: new("order"), ReplyTo: new("answers"), TimeToLive: new(time.Hour),
		ApplicationProperties: map[string]any{
			"small": int16(7), "whole": 3.0, "single": float32(0.1), "huge": uint64(math.MaxUint64), "nan": math.NaN(), "bytes": []byte{1},
			"id": amqp.UUID{1}, "at": time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC), "BrokerProperties.MessageId": "forged",
		},
	})
	d.bury(orders, 1, "InvalidBody", "not JSON")
	read := func(line string) (data trigger.Data) {
		d.check(json.Unmarshal([]byte(line), &data))
		return data
	}
	line := d.command("dlq", "list", "--json").succeeds()
	enqueued := d.Peek(deadOrders)[0].EnqueuedTime.Truncate(time.Second)
	want := trigger.Data{Body: "\xff\x00", Properties: map[string]any{
		"small": int64(7), "whole": 3.0, "single": 0.1, "huge": json.Number("18446744073709551615"), "nan": "NaN", "bytes": "AQ==",
		"id": "01000000-0000-0000-0000-000000000000", "at": "2030-01-02T03:04:05Z", "UserProperties.BrokerProperties.MessageId": "forged",
		"DeadLetterReason": "InvalidBody", "DeadLetterErrorDescription": "not JSON",
		trigger.MessageID: "1041", trigger.Label: "order", trigger.ReplyTo: "answers", trigger.TimeToLive: 3600.0,
		trigger.DeliveryCount: int64(1), trigger.SequenceNumber: int64(1), trigger.EnqueuedTimeUTC: enqueued, trigger.ExpiresAtUTC: enqueued.Add(time.Hour),
	}}
	if diff := cmp.Diff(want, read(line)); diff != "" {
		t.Error(diff)
	}

	d.command("send", "--jsonl", "-").input(line).succeeds()
	again := read(d.command("peek", "--json").succeeds())
	for _, key := range []string{trigger.SequenceNumber, trigger.EnqueuedTimeUTC, trigger.ExpiresAtUTC} {
		want.Properties[key] = again.Properties[key]
	}
	delete(want.Properties, "DeadLetterReason")
	delete(want.Properties, "DeadLetterErrorDescription")
	if diff := cmp.Diff(want, again); diff != "" {
		t.Error(diff)
	}
}

func TestADeadLettersTypeComesFromItsEnvelope(t *testing.T) {
	d := newDesk(t)
	d.command("send", `{"specversion": "1.0", "id": "1", "source": "shop", "type": "com.example.paid"}`, "--content-type", "application/cloudevents+json").succeeds()
	d.command("send", "{}", "-p", "NServiceBus.EnclosedMessageTypes=Shop.Placed, Shop, Version=1.0").succeeds()
	d.command("send", "{}", "--type", "Refund\x1b[2J").succeeds()
	d.command("send", "{}", "--type", "a", "--label", "b").fails("label", "type")
	d.bury(orders, 3, "UnknownType", "")
	d.command("send", "{}", "-p", "kind=Cancel").succeeds()
	d.bury(orders, 1, "UnknownType", envelopes.Unrouted([]string{"Cancel"}, []string{"Pay"}).Error())
	if got := column(d.command("dlq", "list").succeeds(), 5); !slices.Equal(got, []string{"com.example.paid", "Shop.Placed", `Refund\x1b[2J`, "Cancel"}) {
		t.Errorf("the types are %q", got)
	}
}
