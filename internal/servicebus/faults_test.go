package servicebus

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Azure/go-amqp"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/faultproxy"
)

func TestBrokenConnectionIsReplaced(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]func(*faultproxy.Proxy) int{
		"cut": (*faultproxy.Proxy).Cut, "stalled": (*faultproxy.Proxy).Stall,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			tokens := r.lock(2)
			r.must(r.Lock(tokens[0]).Complete(r.ctx))
			r.must(r.reply(replies, "before"))

			if fault(r.proxy) != 1 {
				t.Fatal("there was no connection to break")
			}
			r.timeOutWhenDropped()
			r.must(r.reply(replies, "after"))
			r.must(r.Lock(tokens[1]).DeadLetter(r.ctx, "Why", ""))
			if dead, sent := len(r.seen(requests, broker.DeadLettered)), len(r.seen(replies, broker.Enqueued)); dead != 1 || sent != 2 || r.proxy.Accepted() != 2 {
				t.Errorf("the bus has %d dead letters and %d replies over %d connections, want 1, 2 and 2", dead, sent, r.proxy.Accepted())
			}
		})
	}
}

func TestReplyOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.must(r.reply(replies, "before"))
	r.proxy.Refuse(true)
	r.proxy.Cut()
	go func() {
		r.eventually(func() bool { return r.proxy.Accepted() > 3 })
		r.proxy.Refuse(false)
	}()
	r.together(8, func(i int) error { return r.reply(replies, fmt.Sprint(i)) })
	for i := range 8 {
		if !r.hasReply(replies, fmt.Sprint(i)) {
			t.Errorf("reply %d did not arrive", i)
		}
	}
	r.awaitOpen(1, linksEach)
}

func TestUnansweredSettlementIsNotTakenForSuccess(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	tokens := r.lock(2)
	r.must(r.Lock(tokens[0]).Complete(r.ctx))
	r.proxy.DropAnswers()
	go func() {
		r.eventually(func() bool { return len(r.seen(requests, broker.Completed)) == 2 })
		r.timeOut()
	}()
	// Another delivery may have completed the message, so its process must not run on this one.
	if err := r.Lock(tokens[1]).Complete(r.ctx); !errors.Is(err, message.ErrLockLost) {
		t.Errorf("got %v, want a lost lock", err)
	}
	if n := len(r.seen(requests, broker.Completed)); n != 2 {
		t.Errorf("%d messages were completed, want 2", n)
	}
}

// giveUp sends a reply over a stalled connection, and leaves once it is on the wire.
func (r *rig) giveUp() error {
	r.must(r.reply(replies, "before"))
	r.proxy.Stall()
	ctx, cancel := context.WithCancel(r.ctx)
	go func() {
		r.eventually(func() bool { return r.proxy.Dropped() > 0 })
		cancel()
	}()
	return r.send(timedOut{ctx, ctx}, replies, &message.Message{})
}

func TestOneCallersDeadlineReplacesNoConnection(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	shared := r.connection()
	err := r.giveUp()
	if err == nil || !strings.Contains(err.Error(), "did not answer in time") || errors.Is(err, message.ErrRefused) || errors.Is(err, message.ErrUnsendable) {
		t.Errorf("got %v, want a passing fault", err)
	}
	if r.connection() != shared {
		t.Error("the connection was replaced")
	}
	r.proxy.Cut()
}

func TestStallIsNoticedThoughEveryCallerHasLeft(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	stalled := r.connection()
	_ = r.giveUp()
	r.timeOut()
	r.eventually(func() bool { return r.connection() != stalled })
	r.must(r.reply(replies, "after"))
}

func (r *rig) connection() *connection {
	c := r.acquire()
	c.tries.Done()
	return c
}

func TestNothingIsSentForACallerWhoLeftWhileTheLinkOpened(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	left, cancel := context.WithCancel(r.ctx)
	cancel()
	call, err := r.sendCall(left, replies, []*message.Message{{}})
	r.must(err)
	if err := r.try(r.ctx, tryTimeout, call); err == nil || len(r.seen(replies, broker.Enqueued)) > 0 {
		t.Errorf("got %v, and %d messages arrived", err, len(r.seen(replies, broker.Enqueued)))
	}
	if !r.connection().hasSender(replies) {
		t.Error("the link was not kept, so a caller with little time would never get through")
	}
}

// The SDK sleeps between its own tries at a throttled settlement, so the call times out.
func TestOnlyAStallDropsTheReceiversConnection(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	receiver, m := r.receive()
	r.bus.Throttle(true)
	receiver.hangUpIfStalled()
	if err := receiver.Err(); err != nil {
		t.Fatalf("a throttled connection was dropped: %v", err)
	}
	r.bus.Throttle(false)

	r.proxy.Stall()
	r.timeOutWhenDropped()
	r.must(m.Lock.Complete(r.ctx)) // by its token
	if !r.eventually(func() bool { r.timeOut(); return receiver.Err() != nil }) {
		t.Error("a stalled connection was kept")
	}
}

// The local bus throttles no settlement on a message's own link. So these two time out, as throttled ones do, in a silence.
func TestThrottledSettlementsKeepTheReceiversConnection(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	receiver, first := r.receive()
	r.must(r.send(r.ctx, requests, &message.Message{}))
	both := []Received{first, must(receiver.Receive(r.ctx, 1))[0]}
	r.withTimeout = context.WithTimeout
	r.proxy.Silence(true)
	r.bus.Throttle(true)
	r.together(2, func(i int) error {
		brief, cancel := context.WithTimeout(r.ctx, 100*time.Millisecond)
		defer cancel()
		if err := both[i].Lock.Complete(brief); err == nil || !strings.Contains(err.Error(), "throttling") {
			return fmt.Errorf("got %w, want it throttled", err)
		}
		return nil
	})
	r.proxy.Silence(false)
	receiver.probing.Lock() // once the check for a stall has ended
	r.bus.Throttle(false)
	r.must(r.send(r.ctx, requests, &message.Message{}))
	again, err := receiver.Receive(r.ctx, 1)
	r.must(err)
	r.must(again[0].Lock.Complete(r.ctx))
	r.must(receiver.Err())
}

func TestThrottledCallsSayHowLongToWait(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	token := r.lock(1)[0]
	r.bus.Throttle(true)
	send, err := r.sendCall(r.ctx, replies, []*message.Message{{}})
	r.must(err)
	_, renewErr := r.Lock(token).Renew(r.untilLogged())
	for _, err := range []error{r.try(r.ctx, tryTimeout, send), renewErr} {
		if BusyWait(err) != 2*time.Second {
			t.Errorf("%v asks for a wait of %v", err, BusyWait(err))
		}
	}
	if n := r.proxy.Accepted(); n != 1 {
		t.Errorf("it took %d connections", n)
	}
}

// untilLogged returns a context that ends at the first failed try.
func (r *rig) untilLogged() context.Context {
	ctx, cancel := context.WithCancel(r.ctx)
	r.logger = func(context.Context) *slog.Logger {
		cancel()
		return slog.New(slog.DiscardHandler)
	}
	return ctx
}

// failing retries for a minute a call that fails with faults in turn, and returns when each try began.
func failing(t *testing.T, faults ...error) (tries []time.Duration, err error) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := app.ParseConnection("test", "Endpoint=sb://127.0.0.1:1;SharedAccessKeyName=a;SharedAccessKey=b") // never dialled
		s, _ := NewSidePath(c, app.Entity{}, func(context.Context) *slog.Logger { return slog.New(slog.DiscardHandler) })
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		began := time.Now()
		err = s.retry(ctx, time.Hour, func(context.Context, *connection) error {
			tries = append(tries, time.Since(began))
			return faults[min(len(tries), len(faults))-1]
		})
	})
	return tries, err
}

func TestRetryWaitsAsTheBrokerAsks(t *testing.T) {
	busy := func(text string) error { return &amqp.Error{Condition: "com.microsoft:server-busy", Description: text} }
	tries, err := failing(t, busy("Error code : 50002. Please wait 10 seconds and try again."), busy("busy"), nil)
	if want := []time.Duration{0, 10 * time.Second, 12 * time.Second}; err != nil || !slices.Equal(tries, want) {
		t.Errorf("tried at %v, want %v: %v", tries, want, err)
	}
	if _, err := failing(t, busy("busy")); err == nil || !strings.Contains(err.Error(), "no time left to try again: *Error{Condition: com.microsoft:server-busy") {
		t.Errorf("got %v, want the broker's own words", err)
	}
}

func TestFullEntityIsRefusedAfterAShortWait(t *testing.T) {
	tries, err := failing(t, &amqp.Error{Condition: amqp.ErrCondResourceLimitExceeded})
	if last := tries[len(tries)-1]; !errors.Is(withKind(err, &message.Message{}), message.ErrRefused) || last < fullPatience || last > 2*fullPatience {
		t.Errorf("tried at %v: %v", tries, err)
	}
}
