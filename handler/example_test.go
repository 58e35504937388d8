package handler_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/handler/handlertest"
	"github.com/sbfunc/sbfunc/trigger"
)

func ExampleJSON() {
	type order struct {
		OrderID string `json:"orderId"`
	}
	confirm := handler.JSON(func(ctx context.Context, o order) (string, error) {
		return fmt.Sprint(o.OrderID, " for ", trigger.FromContext(ctx).Properties["tenant"]), nil
	})

	// In main: handler.Start(handler.Functions{"confirm": confirm})
	message := &trigger.Data{Body: `{"OrderId": "1041"}`, Properties: map[string]any{"tenant": "acme"}}
	result := handlertest.Run(context.Background(), confirm, message, handlertest.Settings{Reply: true})

	fmt.Println(result.Replies[0].ContentType, result.Replies[0].Body)
	// Output: application/json "1041 for acme"
}

func ExampleDeadLetter() {
	charge := func(context.Context, *trigger.Data) (any, error) {
		err := handler.DeadLetter("CardExpired", errors.New("the card ended in March"))
		return nil, fmt.Errorf("charging: %w", err)
	}

	result := handlertest.Run(context.Background(), charge, &trigger.Data{}, handlertest.Settings{RetryOnError: true})

	fmt.Printf("%d attempt: %+v\n", len(result.Attempts), *result.DeadLetter)
	// Output: 1 attempt: {Reason:CardExpired Description:charging: the card ended in March}
}

func ExampleRetryAfter() {
	charge := func(_ context.Context, data *trigger.Data) (any, error) {
		if data.DeliveryCount() == 1 {
			return nil, handler.RetryAfter(20*time.Second, errors.New("rate limited"))
		}
		return nil, nil
	}

	result := handlertest.Run(context.Background(), charge, &trigger.Data{}, handlertest.Settings{})

	for _, attempt := range result.Attempts {
		fmt.Println(attempt.Err, attempt.Hold)
	}
	// Output:
	// rate limited 20s
	// <nil> 0s
}

func ExampleLogger() {
	ship := func(ctx context.Context, _ *trigger.Data) (any, error) {
		handler.Logger(ctx).Warn("low on stock", "left", 3)
		return nil, nil
	}

	withoutTime := func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.TimeKey {
			return slog.Attr{}
		}
		return a
	}
	logger := slog.New(slog.NewTextHandler(os.Stdout, &slog.HandlerOptions{Level: slog.LevelWarn, ReplaceAttr: withoutTime}))
	message := &trigger.Data{Properties: map[string]any{trigger.MessageID: "order-1041"}}
	handlertest.Run(context.Background(), ship, message, handlertest.Settings{Logger: logger})
	// Output: level=WARN msg="low on stock" function=test messageId=order-1041 attempt=1 left=3
}
