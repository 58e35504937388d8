// Package functiontrigger is the sample function. Replace its process with yours.
package functiontrigger

import (
	"context"
	"errors"
	"fmt"

	"github.com/sbfunc/sbfunc/handler"
)

// Process runs for each message on the queue that function.json names.
var Process = handler.JSON(quote)

// Order is the body of a request.
type Order struct {
	OrderID  string `json:"orderId"`
	SKU      string `json:"sku"`
	Quantity int32  `json:"quantity"`
}

// Quote is the body of its reply.
type Quote struct {
	OrderID    string `json:"orderId"`
	TotalCents int64  `json:"totalCents"`
}

// cents stands in for a price service. Saffron's price of the day is not in yet.
var cents = map[string]int64{"tea": 450, "coffee": 890, "saffron": 0}

func quote(ctx context.Context, order Order) (Quote, error) {
	price, known := cents[order.SKU]
	switch {
	case !known: // no retry can help, so stop now
		return Quote{}, handler.DeadLetter("UnknownSKU", fmt.Errorf("%q is not in the catalogue", order.SKU))
	case order.Quantity < 1:
		return Quote{}, handler.DeadLetter("InvalidQuantity", errors.New("the quantity must be 1 or more"))
	case price == 0: // a plain error is retried
		return Quote{}, fmt.Errorf("the supplier has no price for %s yet", order.SKU)
	}
	handler.Logger(ctx).Info("order priced", "orderId", order.OrderID)
	return Quote{OrderID: order.OrderID, TotalCents: price * int64(order.Quantity)}, nil
}
