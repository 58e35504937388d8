package pipeline

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/sbfunc/sbfunc/internal/envelopes"
	"github.com/sbfunc/sbfunc/internal/message"
)

// work is what a process that succeeded leaves to be sent, and how far that has come.
// Its effects never change, so overlapping deliveries can share them.
type work struct {
	message.Effects
	// replyErr is why the result cannot be a reply.
	replyErr error
	size     int

	// ledger is nil if the process had none. committed means that it has the effects, and unmarked that it waits to hear of them.
	ledger              *Ledger
	committed, unmarked bool

	sent    int // of the Sends
	replied bool
	kept    bool // in the instance's memory
}

func newWork(effects message.Effects, replyErr error) *work {
	return &work{Effects: effects, replyErr: replyErr, size: effects.Size()}
}

// collect returns the work of a process that has returned result.
func (a *attempt) collect(result any) *work {
	var effects message.Effects
	if sends := a.outbox.sends(); len(sends) > 0 { // seal's frame would have every process's goroutine grow its stack
		effects.Sends = a.seal(sends, " send ")
	}
	var replyErr error
	if a.wantsResult {
		effects.Reply, replyErr = encodeResult(result)
	}
	w := newWork(effects, replyErr)
	w.ledger = a.usedLedger()
	return w
}

// seal gives each message its final id, and puts those for one entity in a row, so that they can share a call.
func (d *delivery) seal(sends []message.Send, purpose string) []message.Send {
	var entities []string
	byEntity := map[string][]message.Send{}
	for _, s := range sends {
		name := strings.ToLower(s.Entity)
		position := len(byEntity[name])
		if position == 0 {
			entities = append(entities, name)
		}
		if s.Message.MessageID == "" {
			s.Message.MessageID = d.sendID(fmt.Sprint(purpose, name, " ", position))
		}
		envelopes.Identify(s.Message)
		byEntity[name] = append(byEntity[name], s)
	}
	sends = sends[:0]
	for _, name := range entities {
		sends = append(sends, byEntity[name]...)
	}
	return sends
}

// sendWork returns nil once the broker has accepted all of the work's effects.
func (a *attempt) sendWork(ctx context.Context) error {
	w := a.work
	a.record.Succeeded = true
	callOnce(&a.Succeeded)
	if lost := a.Lease.Lost(); lost || w.size > 0 {
		if a.keepWork(); lost {
			return nil
		}
	}
	err := a.sendAll(ctx, sendingEffects, w)
	a.throttle.record(ctx, a, err)
	if err == nil {
		err = a.sendResult(ctx, w)
	}
	if err == nil {
		err = a.finishInLedger(ctx, w)
	}
	if err != nil {
		a.keepWork() // with how far it came
	}
	return err
}

func (a *attempt) sendAll(ctx context.Context, s step, w *work) error {
	if w.sent == len(w.Sends) {
		return nil
	}
	ctx, cancel := a.budget.context(ctx, s)
	defer cancel()
	for w.sent < len(w.Sends) {
		entity, messages := firstRow(w.Sends[w.sent:])
		sent, err := a.send(ctx, asSend, entity, messages...)
		if w.sent += sent; err != nil {
			e := &ending{kind: unsent, reason: message.SendFailed, cause: fmt.Errorf("the process succeeded, but its message %d of %d (id %s), to %q, was not sent: %w; %s",
				w.sent+1, len(w.Sends), messages[sent].MessageID, entity, err, describeSent(w.Sends[:w.sent]))}
			switch {
			case errors.Is(err, message.ErrUnsendable):
				e.kind = final
			case errors.Is(err, message.ErrRefused):
				e.kind = failed
			}
			return e
		}
	}
	return nil
}

// firstRow returns the messages at the start of sends that go to one entity.
func firstRow(sends []message.Send) (entity string, messages []*message.Message) {
	entity = sends[0].Entity
	for _, s := range sends {
		if !strings.EqualFold(s.Entity, entity) {
			break
		}
		messages = append(messages, s.Message)
	}
	return entity, messages
}

func describeSent(sends []message.Send) string {
	if len(sends) == 0 {
		return "none went out before it"
	}
	var counts []string
	for rest := sends; len(rest) > 0; {
		entity, messages := firstRow(rest)
		counts, rest = append(counts, fmt.Sprintf("%d to %q", len(messages), entity)), rest[len(messages):]
	}
	return fmt.Sprintf("the first %d did go out (%s)", len(sends), strings.Join(counts, ", "))
}
