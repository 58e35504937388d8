package pipeline

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/trigger"
)

// ErrConsumedFirst is why a function that consumes immediately can have no ledger.
var ErrConsumedFirst = errors.New("once cannot be used with SBFUNC_CONSUME_IMMEDIATELY, because only a message that is still unsettled can finish its work after a crash")

var errBatchInTransaction = errors.New("handler.Batch cannot run inside once's Wrap, because each message has a transaction of its own: wrap a process that takes one message")

// Transaction is the attempt, as a [Store] sees it from inside the run stage.
type Transaction struct {
	Entry
	// Deadline is the attempt's, whatever middleware has made of the context.
	Deadline time.Time

	ledger *Ledger
	call   *call
}

// Enter returns the transaction of the attempt that ctx belongs to.
func (l *Ledger) Enter(ctx context.Context) (*Transaction, error) {
	c, ok := FromContext(ctx).(*call)
	switch {
	case !ok || c.running == nil:
		return nil, errors.New("the context is not that of a message's process: in a test, use handlertest.Run")
	case c.Function.ConsumeImmediately && !c.Function.Timer:
		return nil, DeadLetter(message.ProcessFailed, ErrConsumedFirst)
	case c.isInTransaction():
		return nil, DeadLetter(message.ProcessFailed, errors.New("the process is wrapped by two stores, and a message can have only one transaction"))
	}
	c.reached.Store(l)
	return &Transaction{Entry: c.entry(), Deadline: c.deadline, ledger: l, call: c}, nil
}

// AfterEnd calls f when the attempt's time is up or it is interrupted, even if middleware has detached the context.
func (t *Transaction) AfterEnd(f func()) (stop func() bool) {
	return context.AfterFunc(t.call.running, f)
}

// usualWait allows for a distant database's round trips. They delay every attempt alike, so
// if they excused a timeout, a process that always hangs would never fail.
const usualWait = 250 * time.Millisecond

// Waited says how long the store has kept the process waiting. If that was unusual, and
// over a tenth of its time, a timeout that follows is not the message's failure.
func (t *Transaction) Waited(d time.Duration) {
	if d > usualWait && 10*d > d+time.Until(t.Deadline) {
		t.call.queued.Store(true)
	}
}

// Run calls process, and if it succeeds in time, gives commit its effects with their final ids. Once
// commit has succeeded, they are the attempt's work. What process sent is dropped after any other end.
func (t *Transaction) Run(ctx context.Context, process Process, data *trigger.Data, commit func(message.Effects) (Committed, error)) error {
	_, err := Scoped(func(ctx context.Context, data *trigger.Data) (any, error) {
		FromContext(ctx).(*call).transaction = true
		result, err := process(ctx, data)
		if err != nil {
			return nil, err
		}
		effects, err := t.call.sealForCommit(ctx, result)
		if err != nil {
			return nil, err
		}
		t.call.committing.Store(true)
		c, err := commit(effects)
		if err == nil {
			t.Adopt(c)
		}
		return nil, err
	})(ctx, data)
	return err
}

// Adopt makes c the attempt's work, whatever the code around the store goes on to do.
func (t *Transaction) Adopt(c Committed) {
	t.call.outbox.close()
	t.call.committed.Store(t.ledger.work(c))
}

func (c *call) isInTransaction() bool {
	return c != nil && (c.transaction || c.parent.isInTransaction())
}

func (a *attempt) sealForCommit(ctx context.Context, result any) (message.Effects, error) {
	if err := a.running.Err(); err != nil {
		return message.Effects{}, fmt.Errorf("the process returned too late, so nothing was committed: %w", err)
	}
	w := a.collect(result)
	reply, err := a.resultReply(ctx, w)
	if err != nil {
		return message.Effects{}, neverSendable("the reply", err)
	}
	if reply != nil {
		if err := a.checkSize(ctx, a.Sender, "the reply", message.Send{Entity: a.replyTo, Message: reply}); err != nil {
			return message.Effects{}, err
		}
	}
	for _, s := range w.Sends {
		if err := a.checkSize(ctx, a.Destination.Sender, "a message", s); err != nil {
			return message.Effects{}, err
		}
	}
	if a.Function.Reply && !a.wantsResult { // a sender's repeat may want it
		w.Reply, _ = encodeResult(result)
	}
	return w.Effects, nil
}

func neverSendable(what string, why error) error {
	return DeadLetter(message.ProcessFailed, fmt.Errorf("nothing was committed, because %s could never be sent: %w", what, why))
}

// checkSize asks the broker for its tier, though only for a message that Standard would refuse.
func (a *attempt) checkSize(ctx context.Context, sender Sender, what string, s message.Send) error {
	tiers, ok := sender.(interface {
		IsPremium(ctx context.Context, entity string) (bool, error)
	})
	if !ok || s.Message.Size() <= message.StandardSize {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, min(settlePatience, time.Until(a.deadline)/2))
	defer cancel()
	switch premium, err := tiers.IsPremium(ctx, s.Entity); {
	case premium, errors.Is(err, message.ErrRefused), errors.Is(err, message.ErrUnsendable): // sending will say what to mend
		return nil
	case err != nil:
		return Postpone(resendPause, fmt.Errorf("nothing was committed, because the broker did not say whether %q takes a large message: %w", s.Entity, err))
	}
	return neverSendable(what, fmt.Errorf("it has %d KB, and %q takes %d KB", s.Message.Size()>>10, s.Entity, message.StandardSize>>10))
}

// orCommitted returns r, unless the work has committed, which nothing can undo.
func (a *attempt) orCommitted(ctx context.Context, r returned) returned {
	w := a.committed.Load()
	if w == nil {
		return r
	}
	if r.err != nil {
		a.logLine(ctx, slog.LevelWarn, "the work has committed, so the failure that followed changes nothing", a.appendError(nil, r.err)...)
	}
	return returned{work: w}
}
