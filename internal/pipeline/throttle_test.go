package pipeline_test

import (
	"context"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/settings"
	"github.com/sbfunc/sbfunc/trigger"
)

// outage is a process that fails until it is told that it is over.
type outage struct {
	over  atomic.Bool
	calls atomic.Int64
}

func (o *outage) process(_ context.Context, data *trigger.Data) (any, error) {
	o.calls.Add(1)
	switch {
	case data.Label() == "fraud":
		return nil, pipeline.DeadLetter("Fraud", nil)
	case data.Label() == "later":
		return nil, pipeline.RetryAfter(4*time.Minute, nil)
	case o.over.Load():
		return nil, nil
	}
	return nil, errFailed
}

func labelled(label string, count int64) *message.Message {
	m := delivery(count)
	m.Label = label
	return m
}

func TestTheThrottleStartsOneASecondUntilOneSucceeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var o outage
		r := newRig(t, func(f *settings.Function) { f.ThrottleAfter, f.Delays = 3, []time.Duration{4 * time.Minute} }, o.process)
		start := time.Now()
		var all sync.WaitGroup
		held := func(label string, want time.Duration) {
			m := labelled(label, 2)
			m.MessageID = "held " + label
			r.handle(t.Context(), m)
			all.Go(func() {
				if r.handle(t.Context(), r.again(m)); time.Since(start) != want {
					t.Errorf("the hold of %q ended after %v, want %v", m.Label, time.Since(start), want)
				}
			})
		}
		held("", 11*time.Second)
		held("later", 4*time.Minute)
		// Neither a retry nor a message's own fault counts.
		for _, m := range []*message.Message{delivery(1), labelled("fraud", 1), delivery(2), delivery(1), delivery(1)} {
			if _, took := r.handle(t.Context(), m); took != 0 {
				t.Fatal("the throttle came on too soon")
			}
		}

		o.calls.Store(0)
		for range 30 {
			all.Go(func() { r.handle(t.Context(), delivery(1)) })
		}
		time.Sleep(10*time.Second + time.Millisecond)
		if n := o.calls.Load(); n != 10 {
			t.Errorf("%d messages started in 10 s", n)
		}
		o.over.Store(true)
		time.Sleep(time.Second)
		if n := o.calls.Load(); n != 31 {
			t.Errorf("%d of 31 had started right after the first success", n)
		}
		all.Wait()
		if log := r.logged(); strings.Count(log, "throttle on") != 1 || strings.Count(log, "throttle lifted") != 1 {
			t.Errorf("each change is not logged once:\n%s", log)
		}
	})
}

func TestAWaitThatOutlastsTheBudgetSpendsNoAttempt(t *testing.T) {
	for retryQueue, want := range map[string]pipeline.Outcome{"": pipeline.Interrupted, "retries": pipeline.Rescheduled} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, func(f *settings.Function) {
				f.ThrottleAfter, f.RetryQueue, f.FunctionTimeout = 1, retryQueue, time.Second
			}, fail)
			r.handle(t.Context(), delivery(1))
			if result, _ := r.handle(t.Context(), delivery(5)); result.Outcome != want {
				t.Fatalf("got %+v, want %s", result, want)
			}
			if retryQueue != "" {
				r.handle(t.Context(), r.lastCopy())
				r.wantLogged("attempt=5", "copy=1", "reason=MaxAttemptsExceeded")
			}
		})
	}
}

func TestHoldsInEverySlotAreAWarning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(f *settings.Function) { f.HostSlots = 3 }, fail)
		var all sync.WaitGroup
		for held := 1; held <= 3; held++ {
			m := delivery(2)
			m.MessageID = strconv.Itoa(held)
			r.handle(t.Context(), m)
			all.Go(func() { r.handle(t.Context(), r.again(m)) })
			synctest.Wait()
			if warned := strings.Contains(r.logged(), "SBFUNC_ORDERS_RETRY_QUEUE"); warned != (held == 3) {
				t.Errorf("with %d of 3 slots held, warned: %v", held, warned)
			}
		}
		all.Wait()
	})
}

func TestACopyThatExpiresWhileItWaitsDoesNotRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(f *settings.Function) { f.ThrottleAfter, f.RetryQueue = 1, "retries" }, fail)
		r.expect(delivery(1), pipeline.Rescheduled, "process", "copy")
		m := delivery(1)
		m.ExpiresAt = time.Now().Add(time.Second / 2)
		r.expect(onRetryQueue(*message.NewRetry(m, "key").Next(2, time.Time{}, "").Copy(m)), pipeline.DeadLettered, "dead-letter Expired", "reply error")
	})
}

func TestOneTenantsOutageSpendsNoAttemptsEarly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		back := time.Now().Add(150 * time.Second) // which five attempts outlast, if they keep to their waits
		r := newRig(t, func(f *settings.Function) { f.ThrottleAfter = 1 }, func(_ context.Context, data *trigger.Data) (any, error) {
			if data.Label() == "down" && time.Now().Before(back) {
				return nil, errFailed
			}
			return nil, nil
		})
		var all sync.WaitGroup
		for i := range 60 {
			m := labelled([]string{"down", "up"}[i%2], 1)
			m.MessageID = strconv.Itoa(i)
			all.Go(func() {
				if result := r.toItsEnd(m); result.Outcome != pipeline.Completed {
					t.Errorf("message %d ended as %+v", i, result)
				}
			})
			time.Sleep(1500 * time.Millisecond)
		}
		all.Wait()
	})
}

func TestFirstAttemptsHaveTheirTurnsBeforeRetries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(f *settings.Function) { f.ThrottleAfter = 1 }, func(_ context.Context, data *trigger.Data) (any, error) {
			if data.DeliveryCount() == 1 && data.Label() == "healthy" {
				return nil, nil
			}
			return nil, errFailed
		})
		r.handle(t.Context(), delivery(1))
		var all sync.WaitGroup
		for range 200 {
			all.Go(func() { r.handle(t.Context(), delivery(2)) })
		}
		synctest.Wait()
		if result, took := r.handle(t.Context(), labelled("healthy", 1)); result.Outcome != pipeline.Completed || took != time.Second {
			t.Errorf("it ended as %s after %v", result.Outcome, took)
		}
		all.Wait()
	})
}
