package program

import (
	"cmp"
	"context"
	"slices"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/reply"
	"github.com/sbfunc/sbfunc/trigger"
)

// Middleware wraps a process.
type Middleware = func(pipeline.Process) pipeline.Process

// Chain returns process inside its middleware, of which the first is the outermost, as a pipeline calls it.
func Chain(process pipeline.Process, middleware []Middleware) pipeline.Process {
	ledger := pipeline.LedgerOf(process)
	for _, wrap := range slices.Backward(middleware) {
		process = wrap(pipeline.Scoped(process))
		ledger = cmp.Or(pipeline.LedgerOf(process), ledger)
	}
	return ledger.Label(func(ctx context.Context, data *trigger.Data) (any, error) {
		result, err := process(ctx, data)
		return AsReply(result), err
	})
}

// AsReply returns a process's result in the pipeline's terms, which cannot name package reply.
func AsReply(result any) message.Reply {
	switch r := result.(type) {
	case reply.Message:
		return message.Reply(r)
	case *reply.Message:
		return message.Reply(*cmp.Or(r, &reply.Message{}))
	}
	return message.Reply{Body: result}
}
