package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/trigger"
)

// maxSends is how many messages one attempt may send. Together they may be as large as one message.
const maxSends = 10_000

// maxOpenedAhead is how many of them have their links opened early. Links open one at a time, and each has a deadline.
const maxOpenedAhead = 4

// outbox keeps what is given to Send until the code that gave it has succeeded.
type outbox struct {
	mu     sync.Mutex
	closed bool
	items  []outboxItem
	size   int
}

type outboxItem struct {
	message.Send
	from *call
}

// call is one call of a process, and the [Attempt] in its context.
type call struct {
	*attempt
	outbox *outbox
	parent *call // nil for the outermost
	failed bool  // the outbox's mutex guards it
	// transaction means that a store has one open around it.
	transaction bool
}

// Scoped returns a process whose messages are dropped when it fails, even if the
// middleware around it goes on to succeed, as by calling it again.
func Scoped(process Process) Process {
	return func(ctx context.Context, data *trigger.Data) (any, error) {
		parent, ok := FromContext(ctx).(*call)
		if !ok {
			return process(ctx, data)
		}
		c, failed := &call{attempt: parent.attempt, outbox: parent.outbox, parent: parent}, true
		defer func() {
			if failed { // by an error or a panic
				c.drop()
			}
		}()
		result, err := process(NewContext(ctx, c), data)
		failed = err != nil
		return result, err
	}
}

func (a *attempt) FunctionName() string { return a.Function.Name }

// Send keeps m.
func (c *call) Send(ctx context.Context, address string, m *message.Message) error {
	entity, err := c.Destination.prepare(ctx, address, m)
	if err != nil {
		return err
	}
	o := c.outbox
	o.mu.Lock()
	defer o.mu.Unlock()
	switch {
	case o.closed || c.isWithinFailed():
		return errors.New("the process has already returned, or its attempt has ended")
	case len(o.items) == maxSends:
		return fmt.Errorf("one attempt can send %d messages at most", maxSends)
	case o.size+m.Size() > message.MaxSize:
		return fmt.Errorf("one attempt's messages can be %d MB at most together", message.MaxSize>>20)
	}
	if len(o.items) < maxOpenedAhead {
		openAhead(c.Destination.Sender, entity)
	}
	o.items, o.size = append(o.items, outboxItem{message.Send{Entity: entity, Message: m}, c}), o.size+m.Size()
	return nil
}

func (c *call) isWithinFailed() bool {
	return c != nil && (c.failed || c.parent.isWithinFailed())
}

func (c *call) drop() {
	o := c.outbox
	o.mu.Lock()
	defer o.mu.Unlock()
	c.failed = true
	o.items = slices.DeleteFunc(o.items, func(item outboxItem) bool {
		dropped := item.from.isWithinFailed()
		if dropped {
			o.size -= item.Message.Size()
		}
		return dropped
	})
}

// close refuses any more messages.
func (o *outbox) close() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
}

func (o *outbox) sends() (sends []message.Send) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, item := range o.items {
		sends = append(sends, item.Send)
	}
	return sends
}
