// Command handler is the order service's custom handler.
package main

import (
	"context"
	"log"
	"os"

	"github.com/sbfunc/sbfunc/examples/orders/shop"
	"github.com/sbfunc/sbfunc/handler"
)

func main() {
	s, err := shop.Open(context.Background(), os.Getenv("ORDERS_DATABASE"))
	if err != nil {
		log.Fatal("ORDERS_DATABASE: ", err)
	}
	handler.Start(s.Functions(),
		handler.WithHTTP(shop.HTTP),
		handler.WithFinalFailure(shop.ReportDelay),
		handler.WithCleanup(func(context.Context) error { return s.Close() }),
	)
}
