package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
	"time"

	"github.com/sbfunc/sbfunc/internal/message"
)

// maxGatherWait is how long a call waits for a message that is held up in middleware.
const maxGatherWait = time.Second

// BatchFunc is a function that takes the items of many messages at once. The pipeline cannot
// see through middleware to whether a process is one, so each message starts on its own.
type BatchFunc[T any] struct {
	Call func(ctx context.Context, items []T) error
}

// gathering is the messages of a group that are due together. The group's mutex guards it.
type gathering struct {
	// expected counts the messages that may yet reach a BatchFunc.
	expected int
	// open are the calls that still take messages, by their BatchFunc.
	open map[any]*batchCall
	// enough is how many the last call had when its wait ran out. Middleware with a pool lets no more through.
	enough int
	turn   *sharedTurn
}

// batchCall is one call of a BatchFunc.
type batchCall struct {
	entries []entry
	full    chan struct{} // closed when it takes no more messages
	done    chan struct{}
	err     error
	// counted means that the throttle has heard of a failure in it.
	counted atomic.Bool
}

type entry struct {
	position int
	item     any
}

// Join adds item to the call for the messages that arrived with the one that ctx belongs
// to, and returns that call's error. The first to join makes the call.
func (f *BatchFunc[T]) Join(ctx context.Context, item T) error {
	c, _ := FromContext(ctx).(*call)
	if c == nil {
		return f.Call(ctx, []T{item})
	}
	if c.isInTransaction() {
		return DeadLetter(message.ProcessFailed, errBatchInTransaction)
	}
	a := c.attempt
	a.gathers.Store(true)
	if a.group.size > 1 {
		a.held.release(a.slots) // for the messages behind it
		ctx = a.group.ctx       // this message's may have values or a deadline that are not the others'
	}

	joined, first := a.join(f, item)
	if first {
		a.makeCall(ctx, f, joined, func(ctx context.Context) error {
			items := make([]T, len(joined.entries))
			for i, e := range joined.entries {
				items[i] = e.item.(T)
			}
			return f.Call(ctx, items)
		})
	}
	<-joined.done // even past the deadline, since the function may still be using item
	return joined.err
}

func (a *attempt) makeCall(ctx context.Context, batchFunc any, c *batchCall, f func(context.Context) error) {
	defer close(c.done)
	select {
	case <-c.full:
	case <-time.After(min(maxGatherWait, time.Until(a.deadline)/4)):
	}
	a.closeCall(batchFunc, c)

	ctx, cancel := context.WithDeadline(ctx, a.deadline)
	defer cancel()
	if c.err = a.held.take(ctx, a.callSlots, time.Now().Add(time.Until(a.deadline)/2)); c.err != nil {
		return
	}
	defer a.held.release(a.callSlots)
	c.err = errGoexit // unless f returns
	c.err = callUser(func() error {
		return f(NewContext(ctx, noMessage{
			log:        slog.New(redacting{a.Log.Handler(), a.Secrets}),
			function:   a.Function.Name,
			cannotSend: errors.New("the context is the whole batch's: use the Context of the item that the message belongs to"),
		}))
	})
	if c.err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		c.err = fmt.Errorf("the batch's call timed out: %w", c.err)
	}
}

func (d *delivery) join(batchFunc, item any) (c *batchCall, first bool) {
	g := d.gathering
	d.group.mu.Lock()
	defer d.group.mu.Unlock()
	if c = g.open[batchFunc]; c == nil {
		c, first = &batchCall{full: make(chan struct{}), done: make(chan struct{})}, true
		if g.open == nil {
			g.open = map[any]*batchCall{}
		}
		g.open[batchFunc] = c
	}
	d.call.Store(c)
	if c.entries = append(c.entries, entry{d.position, item}); len(c.entries) == g.enough {
		close(c.full)
		delete(g.open, batchFunc)
	}
	d.stopExpecting()
	return c, first
}

// closeCall has later messages make another call, and puts this one's in the batch's order.
func (d *delivery) closeCall(batchFunc any, c *batchCall) {
	g := d.gathering
	d.group.mu.Lock()
	defer d.group.mu.Unlock()
	if g.open[batchFunc] == c {
		delete(g.open, batchFunc)
		g.enough = len(c.entries)
	}
	slices.SortFunc(c.entries, func(x, y entry) int { return cmp.Compare(x.position, y.position) })
}

// leaveGathering tells the calls not to wait for d.
func (d *delivery) leaveGathering() {
	d.group.mu.Lock()
	defer d.group.mu.Unlock()
	d.stopExpecting()
}

func (d *delivery) stopExpecting() {
	g := d.gathering
	if !d.unexpected {
		d.unexpected = true
		g.expected--
	}
	if g.expected == 0 {
		for _, c := range g.open {
			close(c.full)
		}
		clear(g.open)
	}
}
