package pipeline

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"log/slog"

	"github.com/sbfunc/sbfunc/internal/content"
	"github.com/sbfunc/sbfunc/internal/outgoing"
	"github.com/sbfunc/sbfunc/reply"
)

func (d *delivery) resolveReplyTo() (err error) {
	if !d.function.Replies() || d.message.Manual {
		return nil
	}
	if d.message.ReplyAddressOverwritten() {
		return errors.New("a field of the body overwrote the reply address: " + binaryFix)
	}
	d.replyTo, err = d.function.ReplyRules.Resolve(d.message.ReplyTo)
	return err
}

func (d *delivery) sendResult(ctx context.Context, value any) error {
	message := reply.Message{Body: value}
	switch v := value.(type) {
	case reply.Message:
		message = v
	case *reply.Message:
		message = *cmp.Or(v, &reply.Message{})
	}
	return d.send(ctx, sendingResult, reply.StatusOK, message)
}

// sendError only logs its own failure: the verdict stands whether or not the caller hears of it.
func (d *delivery) sendError(ctx context.Context, reason, description string) {
	if !d.function.ReplyErrors {
		return
	}
	if d.replyTo == "" {
		d.logLine(ctx, slog.LevelWarn, "error reply skipped: there is no ReplyTo to use")
		return
	}
	body := reply.Error{Reason: reason, Message: description, Attempts: int(d.message.DeliveryCount)}
	if err := d.send(ctx, sendingError, reply.StatusError, reply.Message{Body: body}); err != nil {
		d.logLine(ctx, slog.LevelError, "error reply not sent", slog.String("replyTo", d.replyTo), slog.Any("error", err))
	}
}

func (d *delivery) send(ctx context.Context, s step, status string, message reply.Message) error {
	// The same id on every attempt lets duplicate detection drop a repeat.
	id := sha256.Sum256([]byte(d.Key() + status))
	r := outgoing.Message{
		MessageID:            hex.EncodeToString(id[:]),
		CorrelationID:        cmp.Or(d.message.CorrelationID, d.message.MessageID),
		SessionID:            d.message.ReplyToSessionID,
		Label:                message.Label,
		TimeToLive:           message.TimeToLive,
		ScheduledEnqueueTime: message.ScheduledEnqueueTime,
	}
	err := recovering(func() (err error) { // a MarshalJSON method is the user's code
		r.Body, r.ContentType, err = content.Encode(message.Body)
		return err
	})
	if err != nil {
		return err
	}
	r.ContentType = cmp.Or(message.ContentType, r.ContentType)
	if r.Properties, err = outgoing.Properties(message.Properties); err != nil {
		return err
	}
	r.Properties[reply.StatusProperty] = status
	outgoing.AddTrace(ctx, r.Properties)

	ctx, cancel := d.budget.context(ctx, s)
	defer cancel()
	return d.side.Send(ctx, d.replyTo, r)
}
