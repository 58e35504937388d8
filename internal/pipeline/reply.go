package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"

	"github.com/sbfunc/sbfunc/internal/message"
)

func (d *delivery) resolveReplyTo() {
	switch {
	case !d.Function.Replies():
	case d.notACopy != nil:
		d.noReply = errors.New("the message is not a copy, so its ReplyTo is not believed")
	case d.Message.ReplyAddressOverwritten():
		d.noReply = errors.New("a field of the body overwrote the reply address: " + binaryFix)
	default:
		d.replyTo, d.noReply = d.Function.ReplyRules.Resolve(d.Message.ReplyTo)
	}
}

// encodeResult turns what the process returned into the content of its reply.
func encodeResult(result any) (m *message.Message, err error) {
	content, ok := result.(message.Reply)
	if !ok {
		content.Body = result
	}
	err = callUser(func() (err error) { // a MarshalJSON method is the user's code
		m, err = content.Encode()
		return err
	})
	if err != nil {
		return nil, err
	}
	return m, nil
}

func (a *attempt) sendResult(ctx context.Context, w *work) error {
	err := unsendable(w.replyErr)
	if w.Reply != nil && !w.replied {
		err = a.sendReply(ctx, sendingResult, message.StatusOK, *w.Reply)
	}
	if w.replied = err == nil; w.replied {
		return nil
	}
	e := &ending{kind: unsent, reason: message.ReplyFailed, cause: fmt.Errorf("the process succeeded, but its reply to %q was not sent: %w", a.replyTo, err)}
	if errors.Is(err, message.ErrUnsendable) || errors.Is(err, message.ErrRefused) {
		e.kind = final
	}
	return e
}

func unsendable(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w%.0w", err, message.ErrUnsendable)
}

// sendError only logs its own failure: the verdict stands whether or not the caller hears of it.
func (a *attempt) sendError(ctx context.Context) {
	if !a.Function.ReplyErrors || a.Lease == nil {
		return
	}
	if a.replyTo == "" {
		a.logLine(ctx, slog.LevelWarn, "error reply skipped: there is no ReplyTo to use", slog.Any("error", cmp.Or(a.noReply, errNoReplyTo)))
		return
	}
	m, err := encodeResult(message.ErrorReply{Reason: a.verdict.Reason, Message: a.verdict.Description, Attempts: a.verdict.attempt})
	if err = cmp.Or(a.noReply, err); err == nil {
		err = a.sendReply(ctx, sendingError, message.StatusError, *m)
	}
	if err != nil {
		a.logLine(ctx, slog.LevelError, "error reply not sent", slog.String("replyTo", a.replyTo), slog.Any("error", err))
	}
}

var errNoReplyTo = errors.New("the message has none, and there is no default reply queue")

// sendReply gives m all that is not the process's to choose.
func (a *attempt) sendReply(ctx context.Context, s step, status string, m message.Message) error {
	m.MessageID, m.SessionID = a.replyID(status), a.Message.ReplyToSessionID
	m.CorrelationID = cmp.Or(a.Message.CorrelationID, a.names().identity.MessageID)
	m.Properties = maps.Clone(m.Properties)
	m.Properties[message.StatusProperty] = status
	message.AddTrace(ctx, m.Properties)
	if err := m.Check(); err != nil {
		return unsendable(err)
	}
	ctx, cancel := a.budget.context(ctx, s)
	defer cancel()
	_, err := a.send(ctx, asReply, a.replyTo, &m)
	if errors.Is(err, message.ErrNeedsSession) {
		err = fmt.Errorf("the request has no ReplyToSessionId, and %w", err)
	}
	if errors.Is(err, message.ErrNeedsSession) || errors.Is(err, message.ErrRefused) {
		a.noReply = err // an error reply would only wait for the same refusal
	}
	return err
}
