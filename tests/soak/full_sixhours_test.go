//go:build soak

package soak

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/settings"
	"github.com/sbfunc/sbfunc/trigger"
)

const (
	longOutage     = 6 * time.Hour
	outageMessages = 12_000 // which arrive evenly during it
	outageSlots    = 8
	callTakes      = 100 * time.Millisecond
	fullSpeed      = outageSlots * int(time.Second/callTakes) // calls a second
)

// The throttle's second is not a setting, so this outage is on a fake clock: the real
// pipeline, between queues in memory and a process that fails until the outage is over.
func TestFullThrottleCarriesASixHourOutage(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		o := runOutage(t, 5)
		if o.completed != outageMessages || o.deadLettered > 0 {
			t.Errorf("%d of %d messages were completed, and %d dead-lettered", o.completed, outageMessages, o.deadLettered)
		}
		if rate := o.rateWhileDown(); rate < 0.9 || rate > 1.01 {
			t.Errorf("the dead endpoint had %.2f calls a second, want about one", rate)
		}
		if after := o.fullSpeedAfter(); after > 2*time.Second {
			t.Errorf("full speed came %v after the first success", after)
		}
		t.Log(o)
	})
}

// The control of TestFullThrottleCarriesASixHourOutage.
func TestFullOutageWithNoThrottle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := runOutage(t, 0)
		if o.rateWhileDown() < 2 {
			t.Error("so few calls need no throttle, and the test of one would prove nothing")
		}
		t.Log(o)
	})
}

// An outage is a simulated run, and is its own broker.
type outage struct {
	throttleAfter    int
	end              time.Time
	requests, copies chan *message.Message
	left             sync.WaitGroup // the messages that have not ended

	mu                      sync.Mutex
	calls                   []time.Time
	completed, deadLettered int
}

func runOutage(t *testing.T, throttleAfter int) *outage {
	o := &outage{
		throttleAfter: throttleAfter,
		end:           time.Now().Add(longOutage),
		requests:      make(chan *message.Message, outageMessages),
		copies:        make(chan *message.Message, outageMessages),
	}
	ladder := []time.Duration{time.Minute, 5 * time.Minute, 15 * time.Minute, 30 * time.Minute, time.Hour}
	p := pipeline.New(pipeline.Config{
		Function: settings.Function{
			Function:           app.Function{Name: "orders", Entity: app.Entity{Name: "orders"}},
			Policy:             settings.Policy{RetryOnError: true, MaxAttempts: 12, Delays: ladder}, // which lasts 6h51m
			FunctionTimeout:    10 * time.Minute,
			MaxAutoLockRenewal: app.Unlimited,
			LockDuration:       time.Minute,
			MaxConcurrent:      outageSlots,
			RetryQueue:         "retries",
			ThrottleAfter:      throttleAfter,
		},
		Process: o.call, Sender: o, Log: slog.New(slog.DiscardHandler),
	})
	for range outageSlots {
		go o.listen(t.Context(), p, o.requests)
		go o.listen(t.Context(), p, o.copies)
	}
	o.left.Add(outageMessages)
	for i := range int64(outageMessages) {
		o.requests <- &message.Message{MessageID: fmt.Sprint("m", i), SequenceNumber: i + 1, Properties: map[string]any{}}
		time.Sleep(longOutage / outageMessages)
	}
	o.left.Wait()
	return o
}

// listen is one of the host's slots. A message that is given back comes straight back.
func (o *outage) listen(ctx context.Context, p *pipeline.Pipeline, queue chan *message.Message) {
	for {
		var m message.Message
		select {
		case next := <-queue:
			m = *next
		case <-ctx.Done():
			return
		}
		result := pipeline.Result{Outcome: pipeline.Retrying}
		for !result.Done() && result.Outcome != pipeline.DeadLettered && m.DeliveryCount < maxDeliveryCount {
			m.DeliveryCount++
			way := &pipeline.Way{Answered: true, RetryQueue: queue == o.copies}
			result = p.Handle(ctx, way, pipeline.Delivery{Message: new(m), Lease: pipeline.NewLease(everlastingLock{&m}), Arrived: time.Now()})[0]
		}
		if result.Outcome != pipeline.Rescheduled {
			o.finish(result.Outcome == pipeline.Completed)
		}
	}
}

func (o *outage) finish(completed bool) {
	defer o.left.Done()
	o.mu.Lock()
	defer o.mu.Unlock()
	if completed {
		o.completed++
	} else {
		o.deadLettered++
	}
}

func (o *outage) call(context.Context, *trigger.Data) (any, error) {
	began := time.Now()
	o.mu.Lock()
	o.calls = append(o.calls, began)
	o.mu.Unlock()
	time.Sleep(callTakes)
	if began.Before(o.end) {
		return nil, errors.New("the endpoint is down")
	}
	return nil, nil
}

func (o *outage) Send(_ context.Context, _ string, copies ...*message.Message) (int, error) {
	for _, m := range copies {
		time.AfterFunc(time.Until(m.ScheduledEnqueueTime), func() { o.copies <- m })
	}
	return len(copies), nil
}

// callsWhileDown is also the index of the first call that succeeded.
func (o *outage) callsWhileDown() int { return callsBefore(o.calls, o.end) }

func (o *outage) rateWhileDown() float64 { return float64(o.callsWhileDown()) / longOutage.Seconds() }

// fullSpeedAfter is the time from the first success to the start of the first second with every slot busy.
func (o *outage) fullSpeedAfter() time.Duration {
	calls := o.calls[o.callsWhileDown():]
	for i := 0; i+fullSpeed <= len(calls); i++ {
		if calls[i+fullSpeed-1].Sub(calls[i]) < time.Second {
			return max(calls[i].Sub(calls[0])-callTakes, 0)
		}
	}
	return app.Unlimited
}

func (o *outage) String() string {
	text := fmt.Sprintf("THROTTLE_AFTER=%d: %d completed, %d dead-lettered; %d calls while down, %.2f a second",
		o.throttleAfter, o.completed, o.deadLettered, o.callsWhileDown(), o.rateWhileDown())
	if o.throttleAfter == 0 {
		return text
	}
	return fmt.Sprintf("%s; full speed %v after the first success", text, o.fullSpeedAfter())
}

func callsBefore(calls []time.Time, end time.Time) int {
	n, _ := slices.BinarySearchFunc(calls, end, time.Time.Compare)
	return n
}

// everlastingLock accepts every settlement.
type everlastingLock struct{ message *message.Message }

func (l everlastingLock) Abandon(_ context.Context, properties map[string]any) error {
	l.message.Properties = maps.Clone(l.message.Properties)
	maps.Copy(l.message.Properties, properties)
	return nil
}

func (everlastingLock) Renew(context.Context) (time.Time, error) {
	return time.Now().Add(time.Minute), nil
}
func (everlastingLock) Complete(context.Context) error                   { return nil }
func (everlastingLock) DeadLetter(context.Context, string, string) error { return nil }
