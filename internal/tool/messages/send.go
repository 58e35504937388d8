package messages

import (
	"context"
	"fmt"
	"slices"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/servicebus"
	"github.com/sbfunc/sbfunc/internal/tool/compose"
)

// Send sends one message, such as [compose.Single] makes, to the target's queue or topic.
func (t *Target) Send(ctx context.Context, m *azservicebus.Message) error {
	box, err := t.openOwnOutbox(ctx, nil)
	if err != nil {
		return err
	}
	defer box.close()
	_, err = box.sendSingly(ctx, []parcel{composed{m}})
	return t.explain(t.entity.Name, err)
}

// SendLines sends messages in order, and reports how many have gone. If it stops early, its error says where.
func (t *Target) SendLines(ctx context.Context, lines []compose.Line, progress func(sent int), notify Notifier) error {
	box, err := t.openOwnOutbox(ctx, notify)
	if err != nil {
		return err
	}
	defer box.close()
	if err := box.checkLines(ctx, lines); err != nil {
		return fmt.Errorf("%w; nothing was sent", err)
	}
	parcels := make([]parcel, len(lines))
	for i, line := range lines {
		parcels[i] = composed{line.Message}
	}
	for sent := 0; sent < len(lines); progress(sent) {
		more, err := box.sendSome(ctx, parcels[sent:])
		if sent += more; err != nil {
			return fmt.Errorf("stopped at line %d, with %d of %d sent: %w", lines[sent].Number, sent, len(lines), t.explain(t.entity.Name, err))
		}
	}
	return nil
}

// DuplicateWarning says that the target's queue or topic may drop a message for its id, or is ""
// if it does not. It is for whoever sends under an id of their own.
func (t *Target) DuplicateWarning(ctx context.Context) string {
	if clause := t.dropsDuplicates(ctx, t.entity.Name); clause != "" {
		return clause + ", so a message whose id it has seen in that time is accepted and dropped. To send a saved dead letter again, use sbfunc dlq restore."
	}
	return ""
}

func (t *Target) openOwnOutbox(ctx context.Context, notify Notifier) (*outbox, error) {
	if t.entity.DeadLetters {
		return nil, fmt.Errorf("nothing can be sent to %q: give --entity a queue or a topic", t.entity)
	}
	return t.openOutbox(ctx, t.entity.Name, notify)
}

// checkLines finds a line that the entity could never take.
func (o *outbox) checkLines(ctx context.Context, lines []compose.Line) error {
	for _, line := range lines {
		if err := servicebus.CheckEncoding(line.Message); err != nil {
			return fmt.Errorf("line %d: %w", line.Number, err)
		}
	}
	large := slices.IndexFunc(lines, func(line compose.Line) bool { return len(line.Message.Body) > message.StandardSize })
	if large >= 0 && !o.isPremium(ctx) {
		return fmt.Errorf("line %d: %w", lines[large].Number, o.target.explain(o.name, azservicebus.ErrMessageTooLarge))
	}
	return nil
}

func (o *outbox) isPremium(ctx context.Context) bool {
	batch, err := o.newBatch(ctx)
	return err == nil && servicebus.IsPremiumBatch(batch)
}
