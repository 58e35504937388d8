package servicebus

import (
	"errors"
	"fmt"
	"testing"

	"github.com/sbfunc/sbfunc/internal/format/amqp"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/bustest"
)

// The SDK puts an entity's own link on the first channel, and its management links on the second.
const ownChannel, managementChannel = 0, 1

// eachEnding runs test for each frame with which a broker can end a channel's first
// link, and each condition after which the SDK would not reconnect.
func eachEnding(t *testing.T, channel uint16, test func(*rig, amqp.Frame)) {
	for _, condition := range []amqp.Symbol{
		"amqp:not-found", "amqp:not-allowed", "amqp:unauthorized-access", "amqp:resource-limit-exceeded", "com.microsoft:entity-disabled",
	} {
		why := &amqp.Error{Condition: condition, Description: "about no message"}
		for _, ending := range []amqp.Frame{
			{Body: &amqp.Close{Error: why}},
			{Channel: channel, Body: &amqp.End{Error: why}},
			{Channel: channel, Body: &amqp.Detach{Closed: true, Error: why}},
		} {
			t.Run(fmt.Sprintf("%T with %s", ending.Body, condition), func(t *testing.T) {
				t.Parallel()
				r := newRig(t)
				test(r, ending)
				r.proxy.Cut() // or closing would wait for an answer
			})
		}
	}
}

func TestWhatTheBrokerEndedFailsNoReply(t *testing.T) {
	t.Parallel()
	eachEnding(t, ownChannel, func(r *rig, ending amqp.Frame) {
		r.must(r.reply(replies, "before"))
		r.end(ending)
		r.together(8, func(i int) error { return r.reply(replies, fmt.Sprint(i)) })
		if sent, dials := len(r.seen(replies, broker.Enqueued)), r.proxy.Accepted(); sent != 9 || dials != 2 {
			r.t.Errorf("%d replies arrived over %d connections, want 9 over 2", sent, dials)
		}
	})
}

func TestWhatTheBrokerEndedFailsNoSettlement(t *testing.T) {
	t.Parallel()
	eachEnding(t, managementChannel, func(r *rig, ending amqp.Frame) {
		tokens := r.lock(9)
		r.must(r.Lock(tokens[8]).Complete(r.ctx))
		r.end(ending)
		r.together(8, func(i int) error { return r.Lock(tokens[i]).DeadLetter(r.ctx, "Why", "") })
		if dead, dials := len(r.seen(requests, broker.DeadLettered)), r.proxy.Accepted(); dead != 8 || dials != 2 {
			r.t.Errorf("%d dead letters were made over %d connections, want 8 over 2", dead, dials)
		}
	})
}

func TestLockOutlivesTheLinkThatTheBrokerEnded(t *testing.T) {
	t.Parallel()
	eachEnding(t, managementChannel, func(r *rig, ending amqp.Frame) {
		_, m := r.receive()
		r.end(ending)
		_, err := m.Lock.Renew(r.ctx)
		r.must(err)
	})
}

// Only a new link gets the broker's present answer.
func TestRefusalOfANewLinkStands(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.must(r.reply(replies, "before"))
	r.end(amqp.Frame{Body: &amqp.Detach{Closed: true, Error: &amqp.Error{Condition: "amqp:not-found"}}})
	_, err := r.bus.Apply(localbus.Config{Queues: []localbus.Queue{{Name: requests}}})
	r.must(err)
	if err := r.reply(replies, "after"); !errors.Is(err, message.ErrRefused) || r.ctx.Err() != nil || r.proxy.Accepted() != 2 {
		t.Errorf("got %v over %d connections, want a refusal over 2", err, r.proxy.Accepted())
	}
}

// A firewall rule does this, and the handler must notice when the rule has been put right.
func TestRefusedConnectionIsNotKept(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	if r.reply("missing", "connects, and attaches nothing") == nil {
		t.Fatal("a reply to a missing queue was accepted")
	}
	r.end(amqp.Frame{Body: &amqp.Close{Error: &amqp.Error{Condition: "amqp:unauthorized-access"}}})
	if err := r.reply(replies, "refused"); !errors.Is(err, message.ErrRefused) {
		t.Errorf("got %v, want a refusal", err)
	}
	r.must(r.reply(replies, "allowed"))
}

// end stalls first, because the bus would take the client's answer to the frame for a request.
func (r *rig) end(ending amqp.Frame) {
	r.proxy.Stall()
	r.proxy.Interject(ending)
}

// receive returns a new message, received with no host.
func (r *rig) receive() (*Receiver, Received) {
	r.t.Helper()
	sender, err := bustest.Connect(r.t, r.bus, nil).NewSender(requests, nil)
	r.must(err)
	r.must(sender.SendMessage(r.ctx, ToSDK(&message.Message{}), nil))
	receiver, err := NewSource(r.SidePath).OpenReceiver(r.ctx)
	r.must(err)
	r.t.Cleanup(receiver.Close)
	received, err := receiver.Receive(r.ctx, 1)
	r.must(err)
	return receiver, received[0]
}
