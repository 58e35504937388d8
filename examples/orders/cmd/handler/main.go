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
	// The function "retry" needs no entry: it runs the process of "store".
	handler.Start(handler.Functions{
		"store":   handler.JSON(s.Store),
		"invoice": handler.JSON(s.Invoice),
		"notify":  handler.JSON(shop.Notify),
		"report":  s.Report,
	},
		handler.WithHTTP(handler.HTTPFunctions{"accept": shop.Accept}),
		handler.WithCleanup(func(context.Context) error { return s.Close() }),
	)
}
