package shop

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/handler/once"
	"github.com/sbfunc/sbfunc/reply"
	"github.com/sbfunc/sbfunc/trigger"
)

// The steps of an order, by the label of their message. Those of one order never run at the same time.
const (
	reserveStep = "Reserve"
	payStep     = "Pay"
	shipStep    = "Ship"
	cancelStep  = "CancelIfUnpaid"
)

const timeToPay = 30 * time.Minute

// Order is the body of a request to place one, and of the step that reserves its goods.
type Order struct {
	ID       string `json:"id"`
	SKU      string `json:"sku"`
	Quantity int32  `json:"quantity"`
}

// Payment is the body of a request to pay, and of the step that it becomes.
type Payment struct {
	ID      string `json:"id"`
	OrderID string `json:"orderId"`
	Cents   int64  `json:"cents"`
}

// Event is the body of each event, whose label says what happened, and of the steps that need only the order's id.
type Event struct {
	OrderID string `json:"orderId"`
	Cents   int64  `json:"cents,omitzero"`
}

func reserve(ctx context.Context, order Order) (any, error) {
	tx, event := once.Tx(ctx), Event{OrderID: order.ID}
	err := tx.QueryRowContext(ctx, `UPDATE stock SET quantity = quantity - ?1 WHERE sku = ?2 AND quantity >= ?1 RETURNING cents * ?1`,
		order.Quantity, order.SKU).Scan(&event.Cents)
	if errors.Is(err, sql.ErrNoRows) { // the order's later steps wait until someone restocks and resubmits it
		return nil, handler.DeadLetter("OutOfStock", fmt.Errorf("there are not %d of %q", order.Quantity, order.SKU))
	} else if err != nil {
		return nil, err
	}
	if _, err := tx.ExecContext(ctx, `INSERT INTO orders VALUES (?, ?, ?, ?, 'reserved')`, order.ID, order.SKU, order.Quantity, event.Cents); err != nil {
		return nil, err
	}
	return nil, errors.Join(
		publish(ctx, "OrderReserved", event),
		handler.Send(ctx, ordersQueue, handler.Message{Label: cancelStep, SessionID: order.ID, Body: event, ScheduledEnqueueTime: time.Now().Add(timeToPay)}),
	)
}

func pay(ctx context.Context, payment Payment) (any, error) {
	event := Event{payment.OrderID, payment.Cents}
	err := once.Tx(ctx).QueryRowContext(ctx, `UPDATE orders SET state = 'paid' WHERE id = ? AND cents = ? AND state = 'reserved' RETURNING id`,
		payment.OrderID, payment.Cents).Scan(&event.OrderID)
	if errors.Is(err, sql.ErrNoRows) { // an answer and not a failure, so the order can still be paid or cancelled
		return nil, publish(ctx, "PaymentRefused", event)
	} else if err != nil {
		return nil, err
	}
	return nil, errors.Join(
		publish(ctx, "OrderPaid", event),
		handler.Send(ctx, ordersQueue, handler.Message{Label: shipStep, SessionID: payment.OrderID, Body: event}),
	)
}

func ship(ctx context.Context, order Event) (any, error) {
	if _, err := once.Tx(ctx).ExecContext(ctx, `UPDATE orders SET state = 'shipped' WHERE id = ?`, order.OrderID); err != nil {
		return nil, err
	}
	return nil, publish(ctx, "OrderShipped", order)
}

// cancelIfUnpaid comes for every order, so nothing has to take it back.
func cancelIfUnpaid(ctx context.Context, order Event) (any, error) {
	tx := once.Tx(ctx)
	var goods Order
	err := tx.QueryRowContext(ctx, `UPDATE orders SET state = 'cancelled' WHERE id = ? AND state = 'reserved' RETURNING sku, quantity`,
		order.OrderID).Scan(&goods.SKU, &goods.Quantity)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if _, err := tx.ExecContext(ctx, `UPDATE stock SET quantity = quantity + ? WHERE sku = ?`, goods.Quantity, goods.SKU); err != nil {
		return nil, err
	}
	return nil, publish(ctx, "OrderCancelled", order)
}

// ReportDelay tells of an order whose session has halted. The steps behind the one that failed need no event of their own.
func ReportDelay(ctx context.Context, data *trigger.Data, failure handler.Failure) error {
	if handler.FunctionName(ctx) != "workflow" || failure.Reason == reply.ReasonSessionHalted {
		return nil
	}
	return publish(ctx, "OrderDelayed", Event{OrderID: data.SessionID()})
}

func publish(ctx context.Context, label string, event Event) error {
	return handler.Send(ctx, eventsTopic, handler.Message{Label: label, Body: event})
}
