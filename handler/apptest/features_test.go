package apptest

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/handler/envelope"
	"github.com/sbfunc/sbfunc/reply"
	"github.com/sbfunc/sbfunc/trigger"
)

func TestEachRouteOfABatchHasItsOwnOutcome(t *testing.T) {
	t.Parallel()
	var stored atomic.Int64
	var down atomic.Bool
	store := handler.Batch(func(_ context.Context, items []*handler.Item) error {
		if down.Load() {
			return errors.New("the database is down")
		}
		stored.Add(int64(len(items)))
		return nil
	})
	s := startShop(t, handler.Route(handler.Routes{"reading": store}, envelope.CloudEvents, envelope.Label))

	down.Store(true)
	for i := range 10 {
		s.Send("readings", handler.Message{Body: envelope.CloudEvent{Type: "reading", Source: "/meter", Data: i}})
	}
	s.Send("readings", handler.Message{Label: "raeding"})
	s.Settle()
	down.Store(false)
	s.Advance(2 * time.Minute)

	equal(t, "stored", stored.Load(), 10)
	equal(t, "the dead letters", reasons(s.DeadLetters("readings")), []any{reply.ReasonUnknownType})
}

func TestAPostponedMessageWaitsItsWholeTime(t *testing.T) {
	t.Parallel()
	for _, entity := range []string{"orders", "events", "ledger", "readings"} {
		t.Run(entity, func(t *testing.T) {
			t.Parallel()
			var runs atomic.Int32
			s := startShop(t, func(context.Context, *trigger.Data) (any, error) {
				if runs.Add(1) <= 6 {
					return nil, handler.Postpone(5*time.Minute, nil)
				}
				return nil, nil
			})
			s.Send(entity, handler.Message{SessionID: "a"})
			s.Advance(29 * time.Minute)
			equal(t, "runs before the last wait ends", runs.Load(), 6)
			s.Advance(time.Hour)
			equal(t, "runs after it", runs.Load(), 7)
		})
	}
}

func TestAFinalFailuresCleanUpCanSend(t *testing.T) {
	t.Parallel()
	s := startShop(t, failIfBad, handler.WithFinalFailure(func(ctx context.Context, data *trigger.Data, f handler.Failure) error {
		return handler.Send(ctx, "outbox", handler.Message{Body: fmt.Sprint(data.Text(), " after ", f.Attempts)})
	}))
	for _, entity := range []string{"orders", "events", "ledger", "readings"} {
		s.Send(entity, handler.Message{SessionID: "a", Body: "bad " + entity})
		s.Advance(5 * time.Hour)
		equal(t, "the clean-up's message", s.Receive("outbox").Text(), "bad "+entity+" after 5")
	}
}

func TestACleanUpThatKeepsFailingTakesNoRealTime(t *testing.T) {
	t.Parallel()
	s := startShop(t, failIfBad, handler.WithFinalFailure(func(context.Context, *trigger.Data, handler.Failure) error {
		return errors.New("no refund")
	}))
	s.Send("readings", handler.Message{Body: "bad"})
	s.Advance(time.Hour)
	equal(t, "the description", s.DeadLetters("readings")[0].Properties["DeadLetterErrorDescription"],
		"the warehouse is down; the clean-up after that failed too: no refund")
}

// At one turn a second, these attempts would outlast the app's patience.
func TestTheThrottleTakesNoRealTime(t *testing.T) {
	t.Setenv("SBFUNC_THROTTLE_AFTER", "2")
	s := startShop(t, failIfBad)
	for range 50 {
		s.Send("orders", handler.Message{Body: "bad"})
	}
	s.Settle()
	equal(t, "the runs", len(s.ran()), 2*50)
}

// Settle would otherwise return in the moment between the throttle's lifting and the message's waking.
func TestAHoldThatHasEndedEarlyIsNoLongerCounted(t *testing.T) {
	s, lifted := startShop(t, failIfBad), make(chan struct{})
	_, stop := s.clock.After(time.Hour, lifted)
	defer stop()
	_, held := s.clock.load()
	equal(t, "the holds before", held, 1)
	close(lifted)
	_, held = s.clock.load()
	equal(t, "the holds after", held, 0)
}

func reasons(dead []*trigger.Data) (all []any) {
	for _, m := range dead {
		all = append(all, m.Properties["DeadLetterReason"])
	}
	return all
}
