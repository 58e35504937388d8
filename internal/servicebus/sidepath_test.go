package servicebus

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/Azure/go-amqp"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/servicebus/legible"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
)

func TestSettlesAndRenewsByTokenAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	tokens := r.lock(2)
	if n := r.proxy.Accepted(); n != 0 {
		t.Errorf("it dialled %d times before its first use", n)
	}

	before := time.Now().Truncate(time.Millisecond)
	until, err := r.Lock(tokens[0]).Renew(r.ctx)
	r.must(err)
	if until.Before(before.Add(5*time.Minute)) || time.Until(until) > 5*time.Minute {
		t.Errorf("a lock of 5m, renewed at %v, ends at %v", before, until)
	}
	r.must(r.Lock(tokens[0]).Complete(r.ctx))
	r.must(r.Lock(tokens[1]).DeadLetter(r.ctx, "Why", "at length"))

	if done := r.seen(requests, broker.Completed); len(done) != 1 || done[0].LockToken != tokens[0] {
		t.Errorf("completed: %+v", done)
	}
	dead := r.seen(requests, broker.DeadLettered)
	if len(dead) != 1 || dead[0].Properties[broker.DeadLetterReason] != "Why" || dead[0].Properties[broker.DeadLetterDescription] != "at length" {
		t.Errorf("dead-lettered: %+v", dead)
	}
}

func TestAbandoningSetsProperties(t *testing.T) {
	t.Parallel()
	for name, start := range map[string]func(*rig) (Lock, func() Received){
		"by token": func(r *rig) (Lock, func() Received) {
			lock := r.Lock(r.lock(1)[0])
			return lock, func() Received { _, m := r.receive(); return m }
		},
		"on its link": func(r *rig) (Lock, func() Received) {
			receiver, m := r.receive()
			return m.Lock, func() Received { return must(receiver.Receive(r.ctx, 1))[0] }
		},
		"in a session": func(r *rig) (Lock, func() Received) {
			r.must(r.send(r.ctx, sessions, &message.Message{SessionID: "s"}))
			r.entity.Name = sessions
			all := must(NewSource(r.SidePath).OpenSessions(r.ctx))
			r.t.Cleanup(all.Close)
			session := must(all.Accept(r.ctx))
			next := func() Received { return must(session.Receive(r.ctx)) }
			return next().Lock, next
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			lock, next := start(r)
			r.must(lock.Abandon(r.ctx, map[string]any{"note": "once"}))
			m := next()
			r.must(m.Lock.Abandon(r.ctx, nil))
			if m.Message.DeliveryCount != 2 || m.Message.Properties["note"] != "once" {
				t.Errorf("delivery %d has %v", m.Message.DeliveryCount, m.Message.Properties)
			}
		})
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestPeekedMessageIsSentAgainWithItsTypes(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	properties := map[string]any{
		"text": "a", "long": int64(1), "int": int32(2), "id": amqp.UUID{1}, "bytes": []byte{1}, "dropped": uint8(1),
		"born": time.Date(1960, 1, 2, 0, 0, 0, 0, time.UTC), "inf": math.Inf(1), "price": legible.Verbatim([]byte("\x74\x32\x00\x00\x7d")),
	}
	r.must(r.send(r.ctx, requests, &message.Message{Properties: properties}))
	original := r.seen(requests, broker.Enqueued)[0]
	m := must(r.Peek(r.ctx, original.SequenceNumber))
	if _, has := m.Typed["text"]; has || len(m.Typed) != len(properties)-2 {
		t.Errorf("these are kept with their types: %v", m.Typed)
	}
	delete(m.Properties, "dropped")
	r.must(r.send(r.ctx, replies, m))
	want := maps.Clone(original.Properties)
	delete(want, "dropped")
	if diff := cmp.Diff(want, r.seen(replies, broker.Enqueued)[0].Properties); diff != "" {
		t.Error(diff)
	}
	for _, absent := range []int64{original.SequenceNumber - 1, original.SequenceNumber + 1} {
		if m, err := r.Peek(r.ctx, absent); err == nil {
			t.Errorf("asked for %d, and got %d", absent, m.SequenceNumber)
		}
	}
}

func TestReplyKeepsItsFields(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.must(r.send(r.ctx, sessions, &message.Message{
		MessageID: "id", CorrelationID: "request", SessionID: "caller", Body: "done", ContentType: "text/plain",
		Label: "quote", Properties: map[string]any{"n": int64(1)}, TimeToLive: time.Hour,
	}))
	r.must(r.send(r.ctx, sessions, &message.Message{MessageID: "lasting", SessionID: "caller", TimeToLive: 50 * 24 * time.Hour}))
	want := []broker.Message{{
		MessageID: "id", CorrelationID: "request", SessionID: "caller", Body: []byte("done"), ContentType: "text/plain",
		Label: "quote", Properties: map[string]any{"n": int64(1)}, TimeToLive: time.Hour,
	}, {MessageID: "lasting", SessionID: "caller"}}
	if diff := cmp.Diff(want, r.seen(sessions, broker.Enqueued), cmpopts.IgnoreFields(broker.Message{}, "Encoded", "Receipt"), cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
}

func TestConcurrentFirstCallsAttachOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	tokens := r.lock(16)
	r.together(2*len(tokens), func(i int) error {
		if i < len(tokens) {
			return r.Lock(tokens[i]).Complete(r.ctx)
		}
		return r.reply([]string{replies, "Replies"}[i%2], fmt.Sprint(i))
	})
	r.awaitOpen(1, 2*linksEach)
}

func TestSendersAreBounded(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.together(3*maxSenders, func(i int) error { return r.reply(numbered(i), "m") })
	for i := range 3 * maxSenders {
		if n := len(r.seen(numbered(i), broker.Enqueued)); n != 1 {
			t.Errorf("%s has %d replies", numbered(i), n)
		}
	}
	r.awaitOpen(1, maxSenders*linksEach)
}

func TestRefusedReplyFailsAloneAndForGood(t *testing.T) {
	t.Parallel()
	for name, refused := range map[string]struct {
		entity string
		reply  message.Message
		want   string
		kind   error
	}{
		"no such entity":  {"missing", message.Message{}, "could not be found", message.ErrRefused},
		"not UTF-8":       {replies, message.Message{Label: "\xff"}, "UTF-8", message.ErrUnsendable},
		"no such type":    {replies, message.Message{Properties: map[string]any{"a": struct{}{}}}, "cannot be encoded", message.ErrUnsendable},
		"no session id":   {sessions, message.Message{}, "not-allowed", message.ErrUnsendable},
		"too large":       {replies, message.Message{Body: string(make([]byte, 1<<20))}, "too large", message.ErrUnsendable},
		"long session id": {sessions, message.Message{SessionID: strings.Repeat("s", 129)}, "argument-error", message.ErrUnsendable},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			const good = 20
			r.together(2*good, func(i int) error {
				if i%2 == 0 {
					return r.reply(replies, fmt.Sprint(i))
				}
				if err := r.send(r.ctx, refused.entity, &refused.reply); !errors.Is(err, refused.kind) || r.ctx.Err() != nil || !strings.Contains(err.Error(), refused.want) {
					t.Errorf("got %v, want %q before the deadline", err, refused.want)
				}
				return nil
			})
			if sent, dials := len(r.seen(replies, broker.Enqueued)), r.proxy.Accepted(); sent != good || dials != 1 {
				t.Errorf("%d good replies arrived over %d connections, want %d over one", sent, dials, good)
			}
		})
	}
}

func TestBadAddressesEvictNoSender(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	for i := range maxSenders {
		r.must(r.reply(numbered(i), "m"))
	}
	r.together(maxSenders, func(i int) error {
		if r.reply(fmt.Sprint("missing-", i), "m") == nil {
			return errors.New("a reply to a missing queue was accepted")
		}
		return nil
	})
	r.awaitOpen(1, maxSenders*linksEach)
}

func TestLostLockIsNamed(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	token := r.lock(1)[0]
	r.must(r.bus.ExpireLocks(requests))
	_, renewErr := r.Lock(token).Renew(r.ctx)
	for _, err := range []error{renewErr, r.Lock(token).Complete(r.ctx), r.Lock(token).DeadLetter(r.ctx, "Why", "")} {
		if !errors.Is(err, message.ErrLockLost) {
			t.Errorf("got %v, want a lost lock", err)
		}
	}
	r.awaitOpen(1, linksEach)
}

func TestCloseEndsEverything(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.must(r.reply(replies, "before"))
	r.Close()
	if err := r.reply(replies, "after"); !errors.Is(err, errClosed) {
		t.Errorf("got %v, want %v", err, errClosed)
	}
	r.awaitOpen(0, 0)
}
