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
	if !d.Function.Replies() {
		return
	}
	d.caller = d.incoming.Caller()
	switch {
	case d.notACopy != nil:
		d.noReply = errors.New("the message is not a copy, so its ReplyTo is not believed")
	case d.caller != nil: // it would not understand what went to a default queue
		if address, _ := d.caller.Addresses(); address != "" {
			d.replyTo, d.noReply = d.Function.ReplyRules.Resolve(address)
		}
	case d.Message.ReplyAddressOverwritten():
		d.noReply = errors.New("a field of the body overwrote the reply address: " + binaryFix)
	default:
		d.replyTo, d.noReply = d.Function.ReplyRules.Resolve(d.Message.ReplyTo)
	}
	d.wantsResult = d.Function.Reply && (d.replyTo != "" || d.noReply != nil)
}

// callerWaits reports whether any result is a reply. If it is not, a bad address is no reason not to run.
func (d *delivery) callerWaits() bool { return d.caller == nil || d.caller.Waits() }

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

// resultReply returns the reply that the work still owes this message's caller, or why it never can. Both may be nil.
func (a *attempt) resultReply(ctx context.Context, w *work) (*message.Message, error) {
	switch {
	case w.Reply == nil || w.replied || !a.wantsResult:
		return nil, unsendable(w.replyErr)
	case w.Reply.Label == "" && !a.callerWaits():
		return nil, nil
	case a.noReply != nil:
		return nil, unsendable(a.noReply)
	}
	return a.addressReply(ctx, *w.Reply, nil)
}

func (a *attempt) sendResult(ctx context.Context, w *work) error {
	m, err := a.resultReply(ctx, w)
	if m != nil {
		err = a.sendReply(ctx, sendingResult, a.replyTo, m)
	}
	if w.replied = err == nil; w.replied {
		return nil
	}
	reply := "its reply"
	if a.replyTo != "" {
		reply += fmt.Sprintf(" to %q", a.replyTo)
	}
	e := &ending{kind: unsent, reason: message.ReplyFailed, cause: fmt.Errorf("the process succeeded, but %s was not sent: %w", reply, err)}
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
	entity, refusal := a.replyTo, a.noReply
	if a.caller != nil && a.notACopy == nil {
		switch result, failure := a.caller.Addresses(); failure {
		case "":
			return
		case result:
		default:
			entity, refusal = a.Function.ReplyRules.Resolve(failure)
		}
	}
	if entity == "" {
		a.logLine(ctx, slog.LevelWarn, "error reply skipped: there is no ReplyTo to use", slog.Any("error", cmp.Or(refusal, errNoReplyTo)))
		return
	}
	failure := message.ErrorReply{Reason: a.verdict.Reason, Message: a.verdict.Description, Attempts: a.verdict.attempt}
	m, err := encodeResult(failure)
	if err = cmp.Or(refusal, err); err == nil {
		m, err = a.addressReply(ctx, *m, &failure)
	}
	if err == nil {
		err = a.sendReply(ctx, sendingError, entity, m)
	}
	if err != nil {
		a.logLine(ctx, slog.LevelError, "error reply not sent", slog.String("replyTo", entity), slog.Any("error", err))
	}
}

var errNoReplyTo = errors.New("the message has none, and there is no default reply queue")

// addressReply gives m all that is not the process's to choose. failure is nil for a result.
func (a *attempt) addressReply(ctx context.Context, m message.Message, failure *message.ErrorReply) (*message.Message, error) {
	status := message.StatusOK
	if failure != nil {
		status = message.StatusError
	}
	m.MessageID, m.SessionID = a.replyID(status), a.Message.ReplyToSessionID
	m.CorrelationID = cmp.Or(a.Message.CorrelationID, a.names().identity.MessageID)
	m.Properties = maps.Clone(m.Properties)
	m.Properties[message.StatusProperty] = status
	message.AddTrace(ctx, m.Properties)
	if err := cmp.Or(a.putInCallersForm(&m, failure), m.Check()); err != nil {
		return nil, unsendable(err)
	}
	return &m, nil
}

func (a *attempt) sendReply(ctx context.Context, s step, entity string, m *message.Message) error {
	ctx, cancel := a.budget.context(ctx, s)
	defer cancel()
	_, err := a.send(ctx, asReply, entity, m)
	if errors.Is(err, message.ErrNeedsSession) {
		err = fmt.Errorf("the request has no ReplyToSessionId, and %w", err)
	}
	if errors.Is(err, message.ErrNeedsSession) || errors.Is(err, message.ErrRefused) {
		a.noReply = err // an error reply would only wait for the same refusal
	}
	return err
}

// putInCallersForm comes last, so that effects which are kept or stored can answer any repeat of the request.
func (d *delivery) putInCallersForm(m *message.Message, failure *message.ErrorReply) error {
	switch {
	case d.caller == nil:
		return nil
	case failure != nil:
		return d.caller.Fault(m, *failure, d.clock.Now())
	}
	return d.caller.Respond(m, d.clock.Now())
}
