package localbus_test

import (
	"testing"
	"time"

	sb "github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
)

func TestThrottle(t *testing.T) {
	f := start(t, plainQueue)
	f.send("q", text("a"))
	s, r := f.sender("q"), f.receiver("q")
	m := f.receive(r)

	f.bus.Throttle(true)
	f.refused(s.SendMessage(f.ctx, text("b"), nil), "com.microsoft:server-busy", "Please wait 2 seconds")
	f.mentions(r.RenewMessageLock(f.ctx, m, nil), "status code 503")

	f.bus.Throttle(false)
	f.ok(s.SendMessage(f.ctx, text("c"), nil))
	f.ok(r.RenewMessageLock(f.ctx, m, nil))
	f.holds("q", "a", "c")
}

func TestExpireLocks(t *testing.T) {
	f := start(t, plainQueue)
	f.send("q", text("a"))
	r := f.receiver("q")
	m := f.receive(r)
	f.ok(f.bus.ExpireLocks("q"))
	f.failed(r.CompleteMessage(f.ctx, m, nil), sb.CodeLockLost)
	f.equal(f.receive(r).DeliveryCount, uint32(2))
	f.mentions(f.bus.ExpireLocks("missing"), `"missing"`)
}

func TestOpenCountsReturnToZero(t *testing.T) {
	f := start(t, plainQueue)
	open := func(connections, links int) func() bool {
		return func() bool {
			c, l := f.bus.Open()
			return c == connections && l == links
		}
	}
	f.ok(f.sender("q").SendMessage(f.ctx, text("a"), nil))
	f.mentions(f.sender("missing").SendMessage(f.ctx, text("a"), nil), "not found")
	f.eventually("a sender and its two $management links are open", open(1, 3))
	f.ok(f.client.Close(f.ctx))
	f.eventually("nothing is open", open(0, 0))
}

func TestObserverSeesEachStep(t *testing.T) {
	f := start(t, plainQueue)
	steps := make(chan string, 10)
	observed, err := localbus.Start(plainQueue, localbus.Options{Observer: func(e broker.Event) {
		steps <- e.Entity + " " + string(e.Kind) + " " + string(e.Message.Body)
	}})
	f.ok(err)
	t.Cleanup(func() { _ = observed.Close() })
	f.bus = observed
	f = f.elsewhere()

	f.send("Q", text("a"))
	r := f.receiver("q")
	f.ok(r.DeadLetterMessage(f.ctx, f.receive(r), nil))
	for _, want := range []string{"q enqueued a", "q delivered a", "q dead-lettered a", deadLetters + " enqueued a"} {
		f.equal(len(steps) > 0, true)
		f.equal(<-steps, want)
	}
}

func TestCredits(t *testing.T) {
	f := start(t, plainQueue)
	s, r := f.sender("q"), f.receiver("q")
	f.ok(f.sendBatch("q", text("a"), text("b")))
	f.holds("q", "a", "b")
	m := f.receive(r)
	f.equal(f.bus.Usage(), broker.Usage{Credits: 5})

	// The second passes by itself too, so a slow machine may need more than one try.
	f.bus.LimitCredits(1)
	var err error
	for err == nil {
		err = s.SendMessage(f.ctx, text("c"), nil)
	}
	f.refused(err, "com.microsoft:server-busy", "Error code : 50009. Please wait 2 seconds and try again")
	for err = nil; err == nil; {
		_, err = r.PeekMessages(f.ctx, 1, &sb.PeekMessagesOptions{FromSequenceNumber: new(int64(0))})
	}
	f.mentions(err, "Please wait 2 seconds")
	f.ok(r.RenewMessageLock(f.ctx, m, nil))
	f.equal(f.bus.Usage().Throttled, 2)

	f.bus.Advance(time.Second)
	f.ok(s.SendMessage(f.ctx, text("d"), nil))
}

func TestALinkWithTooManyUnsettledMessagesIsDetached(t *testing.T) {
	f := start(t, plainQueue)
	f.bus.LimitUnsettled(2)
	f.send("q", text("a"), text("b"), text("c"), text("d"), text("e"), text("f"))
	r := f.receiver("q")
	f.ok(r.CompleteMessage(f.ctx, f.receive(r), nil))
	f.ok(r.CompleteMessage(f.ctx, &sb.ReceivedMessage{LockToken: f.receive(r).LockToken}, nil))
	held := f.receive(r)
	f.receive(r)
	_, links := f.bus.Open()
	f.ok(r.RenewMessageLock(f.ctx, held, nil))

	_, _ = r.ReceiveMessages(f.ctx, 1, nil) // the SDK may see the message or the detach first
	f.eventually("the link is detached", func() bool {
		_, now := f.bus.Open()
		return now < links
	})
	other := f.elsewhere().receiver("q")
	f.equal(string(f.receive(other).Body), "f")
	f.ok(other.CompleteMessage(f.ctx, &sb.ReceivedMessage{LockToken: held.LockToken}, nil))
}
