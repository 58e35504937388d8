// Adapter is sbfunc with a process that does nothing.
package main

import (
	"context"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/trigger"
)

func main() {
	handler.Start(handler.Functions{"Orders": func(context.Context, *trigger.Data) (any, error) { return nil, nil }})
}
