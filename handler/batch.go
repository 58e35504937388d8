package handler

import (
	"cmp"
	"context"

	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/trigger"
)

// Item is one message of a batch.
type Item struct {
	Data *trigger.Data
	// Result is the reply, as a [Process] would return it.
	Result any
	// Err is a failure, [DeadLetter], [RetryAfter] or [Postpone] for this message alone.
	Err error

	ctx context.Context
}

// Context returns the context of this message's own attempt, for [Logger], [Send] and [IdempotencyKey].
func (i *Item) Context() context.Context {
	return cmp.Or(i.ctx, context.Background())
}

// Batch returns a process that calls f once for the messages that arrive together, on
// a trigger whose cardinality is "many". On any other trigger, f gets one item.
//
// Each message has its own outcome, by its item's Result and Err. An error or a panic
// from f fails each item that has no Err of its own, so return one only when none of
// the work was done. One call takes one slot.
//
// Middleware still wraps each message, and f gets those that reach it, in the batch's
// order. A message that is held up there for a second goes into a later call.
func Batch(f func(ctx context.Context, items []*Item) error) Process {
	batch := &pipeline.BatchFunc[*Item]{Call: f}
	return func(ctx context.Context, data *trigger.Data) (any, error) {
		item := &Item{Data: data, ctx: ctx}
		err := batch.Join(ctx, item)
		if item.Err != nil {
			err = item.Err
		}
		return item.Result, err
	}
}
