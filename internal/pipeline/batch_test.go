package pipeline_test

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/settings"
	"github.com/sbfunc/sbfunc/trigger"
)

// ending is a message's outcome, and when it had it.
type ending struct {
	outcome pipeline.Outcome
	after   time.Duration
}

// batch delivers one message for each label. Its id is its position.
func (r *rig) batch(labels ...string) []ending {
	var deliveries []pipeline.Delivery
	for i, label := range labels {
		m := labelled(label, 1)
		m.MessageID = strconv.Itoa(i)
		deliveries = append(deliveries, r.delivery(m))
	}
	return r.together(deliveries...)
}

func (r *rig) together(deliveries ...pipeline.Delivery) []ending {
	start, endings := time.Now(), make([]ending, len(deliveries))
	for i := range deliveries {
		deliveries[i].Ended = func() { endings[i].after = time.Since(start) }
	}
	way := r.way(deliveries[0].Message)
	way.Together = true
	for i, result := range r.Handle(r.t.Context(), way, deliveries...) {
		endings[i].outcome = result.Outcome
	}
	return endings
}

func (r *rig) wantEndings(got []ending, want ...ending) {
	r.t.Helper()
	if !slices.Equal(got, want) {
		r.t.Errorf("got %v, want %v\n%s", got, want, r.logged())
	}
}

// calls records the ids that each call of a batch's function had.
type calls struct {
	mu  sync.Mutex
	ids []string
}

func (c *calls) process(f func(context.Context, []*handler.Item) error) pipeline.Process {
	return handler.Batch(func(ctx context.Context, items []*handler.Item) error {
		var ids string
		for _, item := range items {
			ids += item.Data.MessageID()
		}
		c.mu.Lock()
		c.ids = append(c.ids, ids)
		c.mu.Unlock()
		return f(ctx, items)
	})
}

func (c *calls) want(t *testing.T, ids ...string) {
	t.Helper()
	if slices.Sort(c.ids); !slices.Equal(c.ids, ids) {
		t.Errorf("the calls had %q, want %q", c.ids, ids)
	}
}

func oneSlot(f *settings.Function) { f.RetryQueue, f.MaxConcurrent = "retries", 1 }

func TestOneCallTakesOneSlotAndEachMessageHasItsOwnOutcome(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c calls
		r := newRig(t, oneSlot, c.process(func(ctx context.Context, items []*handler.Item) error {
			items[0].Result, items[1].Err, items[2].Err = "done", errFailed, pipeline.DeadLetter("Fraud", nil)
			if err := handler.Send(ctx, "a", handler.Message{}); err == nil || handler.FunctionName(ctx) != "orders" {
				t.Error("the batch's own context can send, or has no function")
			}
			return errors.Join(handler.Send(items[0].Context(), "a", handler.Message{}), handler.Send(items[1].Context(), "a", handler.Message{}))
		}))
		r.wantEndings(r.batch("", "", "", ""), ending{pipeline.Completed, 0}, ending{pipeline.Rescheduled, 0}, ending{pipeline.DeadLettered, 0}, ending{pipeline.Completed, 0})
		c.want(t, "0123")
		if len(r.sentIDs) != 1 || len(r.replies) != 3 || !r.copies[0].ScheduledEnqueueTime.IsZero() {
			t.Errorf("%d were sent, with %d replies and the copies %+v", len(r.sentIDs), len(r.replies), r.copies)
		}
	})
}

func TestAFailedCallFailsEachItemWithNoErrorOfItsOwn(t *testing.T) {
	for want, end := range map[string]func() error{
		"error=failed":   func() error { return errFailed },
		"panic: boom":    func() error { panic("boom") },
		"runtime.Goexit": func() error { runtime.Goexit(); return nil },
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, oneSlot, new(calls).process(func(_ context.Context, items []*handler.Item) error {
				items[1].Err = pipeline.DeadLetter("Fraud", nil)
				return end()
			}))
			// The message whose goroutine makes the call is the one that Goexit ends.
			if got := r.batch("", "", ""); got[0].outcome != pipeline.Rescheduled || got[2].outcome != pipeline.Rescheduled ||
				got[1].outcome != pipeline.DeadLettered && want != "runtime.Goexit" {
				t.Errorf("%s: got %v", want, got)
			}
			r.wantLogged("messageId=2", want)
		})
	}
}

func TestMiddlewareDecidesWhatReachesTheCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c, other calls
		nothing := func(context.Context, []*handler.Item) error { return nil }
		next, elsewhere := c.process(nothing), other.process(nothing)
		r := newRig(t, withRetryQueue, func(ctx context.Context, data *trigger.Data) (any, error) {
			switch data.Label() {
			case "refused":
				return nil, pipeline.DeadLetter("NoTenant", nil)
			case "slow":
				time.Sleep(time.Minute)
			case "elsewhere":
				return elsewhere(ctx, data)
			}
			return next(ctx, data)
		})
		r.wantEndings(r.batch("", "refused", "elsewhere", ""), ending{pipeline.Completed, 0}, ending{pipeline.DeadLettered, 0}, ending{pipeline.Completed, 0}, ending{pipeline.Completed, 0})
		r.wantEndings(r.batch("", "slow", ""), ending{pipeline.Completed, time.Second}, ending{pipeline.Completed, time.Minute}, ending{pipeline.Completed, time.Second})
		c.want(t, "02", "03", "1")
		other.want(t, "2")
	})
}

func TestAnOrdinaryProcessRunsForEachMessageWithinTheSlots(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(f *settings.Function) { f.RetryQueue, f.MaxConcurrent = "retries", 2 }, func(context.Context, *trigger.Data) (any, error) {
			time.Sleep(time.Second)
			return nil, nil
		})
		got := r.batch("", "", "", "", "")
		slices.SortFunc(got, func(a, b ending) int { return int(a.after - b.after) })
		done := func(seconds time.Duration) ending { return ending{pipeline.Completed, seconds * time.Second} }
		r.wantEndings(got, done(1), done(1), done(2), done(2), done(3))
	})
}

func TestAStuckCallIsOneStuckSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(f *settings.Function) { f.RetryQueue, f.MaxConcurrent, f.Timeout = "retries", 4, time.Second },
			new(calls).process(func(context.Context, []*handler.Item) error {
				time.Sleep(time.Hour)
				return nil
			}))
		for calls := 1; calls <= 2; calls++ {
			r.batch("", "", "")
			if time.Sleep(time.Minute); (r.stopping.Err() != nil) != (calls == 2) {
				t.Errorf("with %d of 4 slots stuck, the restart is %v", calls, r.stopping.Err())
			}
		}
		time.Sleep(time.Hour)
	})
}

func numbered(n int) []string { return make([]string, n) }

func TestAFailedCallCountsOnceForTheThrottleWhichKeepsBatchesWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c calls
		r := newRig(t, func(f *settings.Function) { f.RetryQueue, f.ThrottleAfter = "retries", 2 },
			c.process(func(context.Context, []*handler.Item) error { return errFailed }))
		for range 2 {
			if strings.Contains(r.logged(), "throttle on") {
				t.Fatal("one call has tripped the throttle")
			}
			r.batch(numbered(500)...)
		}
		if got := r.batch(numbered(500)...); len(c.ids) != 3 || got[499] != (ending{pipeline.Rescheduled, time.Second}) {
			t.Errorf("three batches made %d calls, and the last message ended %v", len(c.ids), got[499])
		}
	})
}

func TestCopiesThatFailedTogetherAreDueTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, withRetryQueue, new(calls).process(func(context.Context, []*handler.Item) error { return pipeline.RetryAfter(time.Hour, nil) }))
		r.batch(numbered(100)...)
		if len(r.copies) != 100 || len(slices.CompactFunc(r.copies, func(a, b message.Message) bool { return a.ScheduledEnqueueTime.Equal(b.ScheduledEnqueueTime) })) != 1 {
			t.Errorf("%d copies, which are not all due at one time", len(r.copies))
		}
	})
}

func TestMiddlewareWithAPoolDoesNotDeadlockABatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c calls
		next, pool := c.process(func(context.Context, []*handler.Item) error { return nil }), make(chan struct{}, 10)
		r := newRig(t, func(f *settings.Function) { f.RetryQueue, f.MaxConcurrent = "retries", 16 }, func(ctx context.Context, data *trigger.Data) (any, error) {
			pool <- struct{}{}
			defer func() { <-pool }()
			return next(ctx, data)
		})
		for i, got := range r.batch(numbered(100)...) {
			if got != (ending{pipeline.Completed, time.Second}) {
				t.Fatalf("message %d ended %v", i, got)
			}
		}
		if len(c.ids) != 10 {
			t.Errorf("%d calls", len(c.ids))
		}
	})
}

func TestABatchWhoseCopiesCannotBeSentKeepsToTheWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var runs []time.Duration
		start := time.Now()
		r := newRig(t, withRetryQueue, func(_ context.Context, data *trigger.Data) (any, error) {
			if data.MessageID() != "m1" {
				return nil, nil
			}
			runs = append(runs, time.Since(start))
			return nil, errFailed
		})
		r.fault("copy", message.ErrRefused)
		m := delivery(1)
		for range 5 {
			healthy := delivery(1)
			healthy.MessageID, r.steps = "healthy", nil
			got := r.together(r.delivery(m), r.delivery(healthy))
			if m = r.again(m); got[1] != (ending{pipeline.Completed, 0}) || !slices.Contains(r.steps, "complete") {
				t.Errorf("its neighbour ended %v after %q", got[1], r.steps)
			}
		}
		if want := []time.Duration{0, 0, time.Minute, 2 * time.Minute, 3 * time.Minute}; !slices.Equal(runs, want) {
			t.Errorf("it ran at %v, want %v", runs, want)
		}
	})
}

func TestAMessageThatKeepsReturningBecomesAFreshCopy(t *testing.T) {
	r := newRig(t, withRetryQueue, succeed)
	r.expect(unrecorded(5), pipeline.Completed, "process", "reply ok")
	r.expect(unrecorded(6), pipeline.Rescheduled, "copy")
	r.expect(unrecorded(6), pipeline.Rescheduled, "copy")
	if r.copies[0].ScheduledEnqueueTime.Equal(r.copies[1].ScheduledEnqueueTime) {
		t.Errorf("with no children, suspects must be parted: %+v", r.copies)
	}
	again := onRetryQueue(r.copies[0])
	r.expect(again, pipeline.Completed, "process", "reply ok")
	r.wantLogged("attempt=1", "copy=1", "outcome=completed")
	again.DeliveryCount = 6
	r.expect(again, pipeline.Rescheduled, "copy")

	incomplete := r.delivery(unrecorded(6))
	incomplete.Incomplete = errFailed
	if got := r.together(incomplete); got[0].outcome != pipeline.DeadLettered {
		t.Errorf("an incomplete message ended %v", got)
	}
}

func TestOneMessagesDeadlineIsNotTheCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		next := new(calls).process(func(ctx context.Context, _ []*handler.Item) error {
			time.Sleep(time.Minute)
			return ctx.Err()
		})
		r := newRig(t, withRetryQueue, func(ctx context.Context, data *trigger.Data) (any, error) {
			ctx, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			return next(ctx, data)
		})
		r.wantEndings(r.batch("", ""), ending{pipeline.Completed, time.Minute}, ending{pipeline.Completed, time.Minute})
	})
}
