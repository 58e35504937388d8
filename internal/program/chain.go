package program

import (
	"slices"

	"github.com/sbfunc/sbfunc/internal/pipeline"
)

// Middleware wraps a process.
type Middleware = func(pipeline.Process) pipeline.Process

// Chain returns process inside its middleware, of which the first is the outermost.
func Chain(process pipeline.Process, middleware []Middleware) pipeline.Process {
	for _, wrap := range slices.Backward(middleware) {
		process = wrap(process)
	}
	return process
}
