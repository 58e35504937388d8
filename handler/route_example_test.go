package handler_test

import (
	"context"
	"fmt"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/handler/envelope"
	"github.com/sbfunc/sbfunc/handler/handlertest"
	"github.com/sbfunc/sbfunc/trigger"
)

func ExampleRoute() {
	type Order struct{ ID string }
	ship := func(ctx context.Context, order Order) (any, error) {
		return nil, handler.Send(ctx, "events", handler.Message{Body: envelope.CloudEvent{
			Type: "order.shipped", Source: "/shop/shipping", Data: order,
		}})
	}
	process := handler.Route(handler.Routes{"order.paid": handler.JSON(ship)}, envelope.CloudEvents, envelope.Label)

	paid := &trigger.Data{Body: `{"specversion": "1.0", "type": "order.paid", "source": "/shop", "id": "1", "data": {"id": "1042"}}`}
	fmt.Println(handlertest.Run(context.Background(), process, paid, handlertest.Settings{}).Sent[0].Label)

	misspelt := &trigger.Data{Properties: map[string]any{trigger.Label: "order.payed"}}
	dead := handlertest.Run(context.Background(), process, misspelt, handlertest.Settings{}).DeadLetter
	fmt.Println(dead.Reason+":", dead.Description)
	// Output:
	// order.shipped
	// UnknownType: no route takes the type "order.payed" (the nearest is "order.paid"); the routes are order.paid
}
