// This program is a process for SBFUNC_COMMAND. It prices one order, and imports
// nothing of sbfunc: the same few steps work in any language, as quote.py shows.
//
//	go build -o bin/quote ./examples/command
//	SBFUNC_COMMAND=./bin/quote bin/sbfunc dev
package main

import (
	"encoding/json"
	"fmt"
	"os"
)

// exitRejected dead-letters the message at once. Any other failure may be retried.
const exitRejected = 65

func main() {
	var message struct {
		Body       string
		Properties map[string]any
	}
	if err := json.NewDecoder(os.Stdin).Decode(&message); err != nil {
		fmt.Fprintln(os.Stderr, "read the trigger data:", err)
		os.Exit(1)
	}
	fmt.Fprintln(os.Stderr, "pricing", message.Properties["BrokerProperties.MessageId"]) // goes to the log

	var order struct{ Quantity int }
	if err := json.Unmarshal([]byte(message.Body), &order); err != nil || order.Quantity < 1 {
		fmt.Fprintln(os.Stderr, "an order needs a quantity of 1 or more")
		os.Exit(exitRejected)
	}
	fmt.Printf("{\"total\": %d}\n", 4*order.Quantity) // is the reply
}
