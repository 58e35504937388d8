package shop

import (
	"context"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/handler/once"
	"github.com/sbfunc/sbfunc/trigger"
)

// invoice bills an order. Its subscription's rule lets only OrderPaid through.
func invoice(ctx context.Context, event Event) (any, error) {
	_, err := once.Tx(ctx).ExecContext(ctx, `INSERT INTO invoices VALUES (?, ?)`, event.OrderID, event.Cents)
	return nil, err
}

// notify stands in for an email to the customer. No transaction can take that back, so a crash may repeat it.
func notify(ctx context.Context, event Event) (any, error) {
	handler.Logger(ctx).Info("customer notified", "event", trigger.FromContext(ctx).Label(), "orderId", event.OrderID)
	return nil, nil
}

// report logs the totals so far. A timer runs it.
func (s *Shop) report(ctx context.Context, _ *trigger.Data) (any, error) {
	var shipped, cancelled, inStock, cents int64
	err := s.db.QueryRowContext(ctx, `SELECT count(*) FILTER (WHERE state = 'shipped'), count(*) FILTER (WHERE state = 'cancelled'),
		(SELECT sum(quantity) FROM stock), (SELECT coalesce(sum(cents), 0) FROM invoices) FROM orders`).Scan(&shipped, &cancelled, &inStock, &cents)
	if err != nil {
		return nil, err
	}
	handler.Logger(ctx).Info("report", "shipped", shipped, "cancelled", cancelled, "inStock", inStock, "billedCents", cents)
	return nil, nil
}
