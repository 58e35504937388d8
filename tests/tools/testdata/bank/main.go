// Bank pays each deposit once for its idempotency key, and then announces it.
package main

import (
	"context"
	"errors"
	"sync"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/trigger"
)

var paid sync.Map

func deposit(ctx context.Context, data *trigger.Data) (any, error) {
	if _, repeat := paid.LoadOrStore(handler.IdempotencyKey(ctx), true); !repeat {
		handler.Logger(ctx).Info("deposit paid")
	}
	// The receipts require a session, so with no account the work is done and a send fails.
	account, _ := data.Properties["account"].(string)
	return nil, errors.Join(
		handler.Send(ctx, "ledger", handler.Message{Body: data.Body}),
		handler.Send(ctx, "receipts", handler.Message{Body: data.Body, SessionID: account}),
	)
}

func main() { handler.Start(handler.Functions{"deposit": deposit}) }
