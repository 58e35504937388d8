package shop

import (
	"context"
	"fmt"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/trigger"
)

var priceCents = map[string]int64{"tea": 450, "coffee": 890}

// Functions returns the processes by their folders. The function "retry" needs no entry: it runs the process of "store".
func (s *Shop) Functions() handler.Functions {
	return handler.Functions{
		"store":   handler.JSON(s.Store),
		"invoice": handler.JSON(s.Invoice),
		"notify":  handler.JSON(Notify),
		"report":  s.Report,
	}
}

// Store writes an order once, and publishes that it was placed.
func (s *Shop) Store(ctx context.Context, order Order) (any, error) {
	price, known := priceCents[order.SKU]
	if !known { // no retry can help
		return nil, handler.DeadLetter("UnknownSKU", fmt.Errorf("%q is not in the catalogue", order.SKU))
	}
	_, err := s.db.ExecContext(ctx, `INSERT INTO orders VALUES (?, ?, ?, ?) ON CONFLICT (key) DO NOTHING`,
		handler.IdempotencyKey(ctx), order.ID, order.SKU, order.Quantity)
	if err != nil {
		return nil, fmt.Errorf("store the order: %w", err) // it is retried, and waits in the retry queue
	}
	// Publish even if the row was there: the attempt that wrote it may have ended before
	// the event went out. A repeated event has the same id, so the topic drops it.
	return nil, handler.Send(ctx, eventsTopic, handler.Message{
		Label: "OrderPlaced",
		Body:  Placed{OrderID: order.ID, TotalCents: price * int64(order.Quantity)},
	})
}

// Invoice bills an order once.
func (s *Shop) Invoice(ctx context.Context, event Placed) (any, error) {
	_, err := s.db.ExecContext(ctx, `INSERT INTO invoices VALUES (?, ?, ?) ON CONFLICT (key) DO NOTHING`,
		handler.IdempotencyKey(ctx), event.OrderID, event.TotalCents)
	return nil, err
}

// Notify stands in for an email to the customer. Its subscription has its own
// copy of each event, so it succeeds or fails apart from Invoice.
func Notify(ctx context.Context, event Placed) (any, error) {
	handler.Logger(ctx).Info("customer notified", "orderId", event.OrderID)
	return nil, nil
}

// Report logs the totals so far. A timer runs it.
func (s *Shop) Report(ctx context.Context, _ *trigger.Data) (any, error) {
	var orders, invoices, cents int64
	err := s.db.QueryRowContext(ctx, `SELECT (SELECT count(*) FROM orders), count(*), coalesce(sum(cents), 0) FROM invoices`).
		Scan(&orders, &invoices, &cents)
	if err != nil {
		return nil, err
	}
	handler.Logger(ctx).Info("report", "orders", orders, "invoices", invoices, "totalCents", cents)
	return nil, nil
}
