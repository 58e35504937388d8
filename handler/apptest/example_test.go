package apptest_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/handler/apptest"
	"github.com/sbfunc/sbfunc/trigger"
)

// The app retries an order at once, and then after ten minutes, an hour and three hours.
func Example() {
	t := new(testing.T) // in a test, use its own
	var open atomic.Bool
	reserve := func(ctx context.Context, order *trigger.Data) (any, error) {
		if !open.Load() {
			fmt.Println("the warehouse is closed")
			return nil, errors.New("closed")
		}
		return nil, handler.Send(ctx, "events", handler.Message{Label: "Reserved", Body: order.Text()})
	}
	ignore := func(context.Context, *trigger.Data) (any, error) { return nil, nil }
	app := apptest.Start(t, "testdata/shop", handler.Functions{
		"orders": reserve, "invoice": ignore, "ledger": ignore, "readings": ignore, "report": ignore,
	})

	app.Send("orders", handler.Message{Body: "tea"})
	app.Advance(30 * time.Minute)
	open.Store(true)
	app.Advance(time.Hour)

	event := app.Receive("events/Subscriptions/audit")
	fmt.Println(event.Label(), event.Text())
	fmt.Println(len(app.DeadLetters("orders")), "dead letters")
	// Output:
	// the warehouse is closed
	// the warehouse is closed
	// the warehouse is closed
	// Reserved tea
	// 0 dead letters
}
