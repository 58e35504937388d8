package localbus_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	sb "github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/go-amqp"

	"github.com/sbfunc/sbfunc/internal/tool/localbus"
)

const deadLetters = "q/$DeadLetterQueue"

func TestMessageArrivesAsSent(t *testing.T) {
	f := start(t, plainQueue)
	sent := &sb.Message{
		Body:             bytes.Repeat([]byte{0, 0xff, 'a'}, 80_000), // several frames
		ContentType:      new("application/octet-stream"),
		CorrelationID:    new("correlation"),
		MessageID:        new("id"),
		PartitionKey:     new("session"),
		ReplyTo:          new("replies"),
		ReplyToSessionID: new("caller"),
		SessionID:        new("session"),
		Subject:          new("größe"),
		TimeToLive:       new(time.Hour),
		To:               new("somebody"),
		ApplicationProperties: map[string]any{
			"text": "a\nb", "flag": true, "int8": int8(-1), "int32": int32(-2), "int64": int64(1) << 60, "uint16": uint16(3),
			"float32": float32(1.5), "float64": 2.5, "time": time.UnixMilli(1700000000123), "bytes": []byte{1}, "uuid": amqp.UUID{1, 2}, "null": nil,
		},
	}
	before := time.Now().Truncate(time.Millisecond)
	f.send("Q", sent)
	r := f.receiver("q")
	m := f.receive(r)
	f.equal(m.Message(), sent)
	f.equal([]any{m.DeliveryCount, *m.SequenceNumber}, []any{uint32(1), int64(1)})
	if m.EnqueuedTime.Before(before) || m.LockedUntil.Before(before.Add(time.Minute)) {
		t.Errorf("sent at %v, but enqueued at %v and locked until %v", before, m.EnqueuedTime, m.LockedUntil)
	}

	// Changing one property must not change the types of the others.
	f.ok(r.AbandonMessage(f.ctx, m, &sb.AbandonMessageOptions{PropertiesToModify: map[string]any{"tries": int64(1)}}))
	sent.ApplicationProperties["tries"] = int64(1)
	m = f.receive(r)
	f.equal(m.Message(), sent)
	f.ok(r.CompleteMessage(f.ctx, m, nil))
	f.holds("q")
}

func TestBodiesOtherThanOneDataSection(t *testing.T) {
	f := start(t, plainQueue)
	s, r := f.sender("q"), f.receiver("q")
	for _, body := range []sb.AMQPAnnotatedMessageBody{
		{Value: map[string]any{"list": []any{int64(1), "two"}}},
		{Sequence: [][]any{{"a"}, {"b", true}}},
		{Data: [][]byte{{1}, {2}}},
	} {
		footer := map[any]any{"checksum": "abc"}
		f.ok(s.SendAMQPAnnotatedMessage(f.ctx, &sb.AMQPAnnotatedMessage{Body: body, Footer: footer}, nil))
		m := f.receive(r)
		f.equal(m.RawAMQPMessage.Body, body)
		f.equal(m.RawAMQPMessage.Footer, footer)
		f.equal(len(m.MessageID), 32)
	}
}

func TestReceiveAndDelete(t *testing.T) {
	f := start(t, plainQueue)
	f.send("q", text("a"), text("b"))
	r, err := f.client.NewReceiverForQueue("q", &sb.ReceiverOptions{ReceiveMode: sb.ReceiveModeReceiveAndDelete})
	f.ok(err)
	f.equal(string(f.receive(r).Body), "a")
	f.holds("q", "b")
}

func TestMaxDeliveryCountAndTheDeadLetterQueue(t *testing.T) {
	f := start(t, queues(localbus.Queue{Name: "q", MaxDeliveryCount: 3}))
	f.send("q", text("a"))
	r := f.receiver("q")
	for attempt := range uint32(3) {
		m := f.receive(r)
		f.equal(m.DeliveryCount, attempt+1)
		f.ok(r.AbandonMessage(f.ctx, m, nil))
	}
	f.holds("q")

	dead, err := f.client.NewReceiverForQueue("q", &sb.ReceiverOptions{SubQueue: sb.SubQueueDeadLetter})
	f.ok(err)
	for range 12 {
		m := f.receive(dead)
		f.equal([]any{*m.DeadLetterReason, m.DeliveryCount}, []any{"MaxDeliveryCountExceeded", uint32(4)})
		f.ok(dead.AbandonMessage(f.ctx, m, nil))
	}
	f.refused(dead.DeadLetterMessage(f.ctx, f.receive(dead), nil), amqp.ErrCondNotAllowed, "cannot dead-letter")
	f.holds(deadLetters, "a")
}

func TestSettling(t *testing.T) {
	for _, byToken := range []bool{false, true} {
		t.Run(fmt.Sprint("by token ", byToken), func(t *testing.T) {
			f := start(t, plainQueue)
			f.send("q", text("a"), text("b"))
			r := f.receiver("q")
			settler, next := r, func() *sb.ReceivedMessage { return f.receive(r) }
			if byToken {
				settler = f.elsewhere().receiver("q")
				next = func() *sb.ReceivedMessage { return &sb.ReceivedMessage{LockToken: f.receive(r).LockToken} }
			}
			m := next()
			asked := time.Now().Truncate(time.Millisecond)
			f.ok(settler.RenewMessageLock(f.ctx, m, nil))
			f.equal(m.LockedUntil.Before(asked.Add(time.Minute)), false)
			f.ok(settler.AbandonMessage(f.ctx, m, &sb.AbandonMessageOptions{PropertiesToModify: map[string]any{"tries": int64(1)}}))
			f.failed(settler.RenewMessageLock(f.ctx, m, nil), sb.CodeLockLost)

			f.ok(settler.DeadLetterMessage(f.ctx, next(), &sb.DeadLetterOptions{
				Reason: new("Bad"), ErrorDescription: new("why"), PropertiesToModify: map[string]any{"by": "me"},
			}))
			f.ok(settler.CompleteMessage(f.ctx, next(), nil))
			f.holds("q")
			f.holds(deadLetters, "a")
			dead := f.peek(deadLetters)[0]
			f.equal(dead.DeliveryCount, uint32(2))
			f.equal(dead.ApplicationProperties, map[string]any{"DeadLetterReason": "Bad", "DeadLetterErrorDescription": "why", "by": "me", "tries": int64(1)})
		})
	}
}

func TestSettlingElsewhereLosesTheLock(t *testing.T) {
	f := start(t, plainQueue)
	f.send("q", text("a"))
	r := f.receiver("q")
	m := f.receive(r)
	f.ok(f.elsewhere().receiver("q").CompleteMessage(f.ctx, &sb.ReceivedMessage{LockToken: m.LockToken}, nil))
	f.failed(r.AbandonMessage(f.ctx, m, nil), sb.CodeLockLost)
}

func TestLockExpires(t *testing.T) {
	f := start(t, plainQueue)
	f.send("q", text("a"))
	r := f.receiver("q")
	first := f.receive(r)
	f.bus.Advance(time.Minute)
	second := f.receive(r)
	f.equal(second.DeliveryCount, uint32(2))
	f.failed(r.CompleteMessage(f.ctx, first, nil), sb.CodeLockLost)
}

func TestLockOutlivesItsConnection(t *testing.T) {
	f := start(t, plainQueue)
	f.send("q", text("a"))
	other := f.elsewhere()
	m := other.receive(other.receiver("q"))
	f.ok(other.client.Close(f.ctx))
	f.ok(f.receiver("q").CompleteMessage(f.ctx, &sb.ReceivedMessage{LockToken: m.LockToken}, nil))
}

func TestPeekPagesWithoutLocking(t *testing.T) {
	f := start(t, plainQueue)
	f.send("q", text("a"), text("b"), text("c"))
	r := f.receiver("q")
	f.receive(r)
	for _, want := range [][]string{{"a", "b"}, {"c"}, nil} {
		page, err := r.PeekMessages(f.ctx, 2, nil)
		f.ok(err)
		f.equal(bodies(page), want)
	}
	f.equal(string(f.receive(r).Body), "b")
}

func TestBatchIsTakenWholeOrNotAtAll(t *testing.T) {
	f := start(t, plainQueue)
	f.ok(f.sendBatch("q", text("a"), text("b")))
	f.mentions(f.sendBatch("q", text("c"), &sb.Message{MessageID: new(strings.Repeat("x", 129))}), "message 2 of the batch")
	f.holds("q", "a", "b")
}

// The counts pass the credit of a sender, and the window of a receiver.
func TestManyMessagesKeepTheirOrder(t *testing.T) {
	f := start(t, plainQueue)
	const batches, each = 1100, 6
	s := f.sender("q")
	for i := range batches {
		batch, err := s.NewMessageBatch(f.ctx, nil)
		f.ok(err)
		for j := range each {
			f.ok(batch.AddMessage(text(fmt.Sprint(i*each+j)), nil))
		}
		f.ok(s.SendMessageBatch(f.ctx, batch, nil))
	}
	r, err := f.client.NewReceiverForQueue("q", &sb.ReceiverOptions{ReceiveMode: sb.ReceiveModeReceiveAndDelete})
	f.ok(err)
	for next := 0; next < batches*each; {
		messages, err := r.ReceiveMessages(f.ctx, min(5000, batches*each-next), nil)
		f.ok(err)
		for _, m := range messages {
			if string(m.Body) != fmt.Sprint(next) {
				t.Fatalf("got message %s, want %d", m.Body, next)
			}
			next++
		}
	}
}

func TestScheduling(t *testing.T) {
	f := start(t, plainQueue)
	s := f.sender("q")
	numbers, err := s.ScheduleMessages(f.ctx, []*sb.Message{text("cancelled"), text("later")}, time.Now().Add(time.Hour), nil)
	f.ok(err)
	f.ok(s.CancelScheduledMessages(f.ctx, numbers[:1], nil))
	f.failed(s.CancelScheduledMessages(f.ctx, numbers[:1], nil), sb.CodeNotFound)
	f.holds("q", "later")
	f.equal(f.peek("q")[0].State, sb.MessageStateScheduled)

	due := time.Now().Add(time.Minute).Truncate(time.Millisecond)
	f.send("q", &sb.Message{Body: []byte("soon"), ScheduledEnqueueTime: &due})
	f.bus.Advance(time.Minute)
	m := f.receive(f.receiver("q"))
	f.equal([]any{string(m.Body), *m.ScheduledEnqueueTime, m.EnqueuedTime.Before(due)}, []any{"soon", due, false})
}

func TestExpiredMessageIsDeadLettered(t *testing.T) {
	f := start(t, queues(localbus.Queue{Name: "q", DeadLetteringOnMessageExpiration: true}))
	f.send("q", &sb.Message{TimeToLive: new(time.Hour)})
	f.bus.Advance(time.Hour)
	f.equal(*f.receive(f.receiver(deadLetters)).DeadLetterReason, "TTLExpiredException")
}

func TestSendersOwnExpiryTimeIsIgnored(t *testing.T) {
	f := start(t, queues(localbus.Queue{Name: "q"}))
	sender, err := f.client.NewSender("q", nil)
	f.ok(err)
	created := time.Now().Add(-time.Minute)
	for _, ttl := range []time.Duration{time.Hour, 0} {
		f.ok(sender.SendAMQPAnnotatedMessage(f.ctx, &sb.AMQPAnnotatedMessage{
			Header:     &sb.AMQPAnnotatedMessageHeader{TTL: ttl},
			Properties: &sb.AMQPAnnotatedMessageProperties{CreationTime: &created, AbsoluteExpiryTime: new(created.Add(time.Hour))},
		}, nil))
	}
	messages := f.peek("q")
	p := messages[0].RawAMQPMessage.Properties
	f.equal(p.AbsoluteExpiryTime.Sub(*messages[0].EnqueuedTime), time.Hour)
	f.equal(p.AbsoluteExpiryTime.Sub(*p.CreationTime), time.Hour)
	f.equal(messages[1].RawAMQPMessage.Properties.AbsoluteExpiryTime, (*time.Time)(nil))
}

func TestDuplicateIsDropped(t *testing.T) {
	f := start(t, queues(localbus.Queue{Name: "q", RequiresDuplicateDetection: true}))
	f.send("q", &sb.Message{MessageID: new("1"), Body: []byte("a")}, &sb.Message{MessageID: new("1"), Body: []byte("b")}, text("c"), text("d"))
	f.holds("q", "a", "c", "d")
}

func TestTopicFiltersAndForwards(t *testing.T) {
	f := start(t, localbus.Config{
		Queues: []localbus.Queue{{Name: "archive"}},
		Topics: []localbus.Topic{{Name: "events", Subscriptions: []localbus.Subscription{
			{Name: "all", ForwardTo: "Archive"},
			{Name: "some", Rules: []localbus.Rule{
				{Correlation: localbus.CorrelationFilter{Label: "order", Properties: map[string]any{"size": 2}}},
				{Correlation: localbus.CorrelationFilter{To: "me"}},
			}},
			{Name: "sessions", RequiresSession: true},
		}}},
	})
	f.send("events",
		&sb.Message{Body: []byte("a"), Subject: new("order"), ApplicationProperties: map[string]any{"size": int32(2)}},
		&sb.Message{Body: []byte("b"), Subject: new("order"), ApplicationProperties: map[string]any{"size": "2"}},
		&sb.Message{Body: []byte("c"), To: new("me"), SessionID: new("s")})
	f.holds("archive", "a", "b", "c")
	f.holds("events/subscriptions/SOME", "a", "c")
	f.holds("events/Subscriptions/sessions/$DeadLetterQueue", "a", "b")
	s, err := f.client.AcceptNextSessionForSubscription(f.ctx, "events", "sessions", nil)
	f.ok(err)
	f.equal(string(f.receive(s).Body), "c")
}
