// Handler is the program that the Functions host starts.
package main

import (
	functiontrigger "github.com/sbfunc/sbfunc/function_trigger"
	"github.com/sbfunc/sbfunc/handler"
)

func main() {
	handler.Start(handler.Functions{"function_trigger": functiontrigger.Process})
}
