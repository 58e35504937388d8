package messages

import (
	"context"
	"errors"
	"fmt"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
)

// prepare makes the copies of a dead letter, or says why it is left. An error stops the run.
func (r *resubmitter) prepare(ctx context.Context, m *Message, noSave bool) (*removal, error) {
	each := &removal{letter: m, turn: r.turnOf(m)}
	if r.holdBack(each); each.left != nil {
		return each, nil
	}
	err := r.makeCopies(ctx, each, noSave)
	if ctx.Err() != nil || errors.Is(err, ErrInterrupted) {
		return nil, ErrInterrupted
	} else if err != nil {
		r.leave(each, err)
	}
	return each, nil
}

func (r *resubmitter) makeCopies(ctx context.Context, each *removal, noSave bool) error {
	m := each.letter
	if m.notACopy != nil && r.viaRetryQueue() {
		return fmt.Errorf("%w (or send it as a new message, with --to)", m.notACopy)
	}
	if m.isStrayCopy() && r.To == "" && !r.viaRetryQueue() { // it would go back there without its bookkeeping
		return fmt.Errorf("it is a retry's copy, but no function here has the retry queue %q: "+
			"run this in the app's folder, with SBFUNC_<FUNCTION>_RETRY_QUEUE as it is deployed (or send it as a new message, with --to)", m.Entity.Name)
	}
	original := m.draft()
	changed, err := r.changed(ctx, m)
	if err == nil && changed != nil {
		each.edit, err = applyChange(original, m, changed)
	}
	if err != nil {
		return err
	}
	r.warnOfNewKey(m, &each.edit)
	each.copies = r.copies(m, original, each.edit)
	if id, edited := original.Properties.MessageID.(string); edited {
		if err := r.useEditedID(each, id, noSave); err != nil {
			return err
		}
	}
	switch {
	case !r.rules.drop(each.copies[0]):
	case noSave:
		return errors.New("by emulator.json no rule will match its copy, and with --no-save it would be lost")
	case changed != nil: // the plan has counted the others
		each.edit.warnings = append(each.edit.warnings, dropWarning(m.MessageID, each.copies[0].to))
	}
	return nil
}

// changed returns the JSON form of what to send instead of m, or nil.
func (r *resubmitter) changed(ctx context.Context, m *Message) ([]byte, error) {
	switch {
	case r.Edited != nil:
		return r.Edited, nil
	case r.Change != nil && m.editedLine != nil:
		return nil, errors.New("its line has been changed in the file: make all changes there, or all with --edit or --transform")
	case r.Change != nil:
		return r.Change(ctx, m)
	default:
		return m.editedLine, nil
	}
}

// useEditedID guards an id that a change chose. Duplicate detection accepts a copy
// whose id it has seen, and drops it without a word.
func (r *resubmitter) useEditedID(each *removal, id string, noSave bool) error {
	m := each.letter
	if other, taken := r.editedIDs[id]; taken && other != m.Position {
		return fmt.Errorf("the change gave it the MessageId %q, as it did the dead letter at %s: give each its own, or leave them as they are", id, other)
	}
	switch {
	case r.viaRetryQueue():
		each.copies = each.copies[:1] // the only one with an id of its own
	case noSave:
		return fmt.Errorf("duplicate detection may drop a copy with the MessageId %q, and with --no-save it would be lost: leave its id as it is", id)
	default:
		each.edit.warnings = append(each.edit.warnings, fmt.Sprintf(
			"The copy of %s has the MessageId %q. If %q has duplicate detection and has just seen that id, only the saved file will have the message.", m.MessageID, id, r.destination()))
	}
	r.editedIDs[id] = m.Position
	return nil
}

// send sends a copy of each dead letter of a group, in order, and marks it as sent or left.
// It goes on to a dead letter's next copy only if the one before is too large.
func (r *resubmitter) send(ctx context.Context, group []*removal, notify Notifier) error {
	for {
		next, parcels := r.unsent(group)
		if len(next) == 0 {
			return nil
		}
		box, err := r.open(ctx, next[0].copies[0].to, notify)
		if err != nil {
			return err
		}
		sent, err := box.sendSome(ctx, parcels)
		for _, each := range next[:sent] {
			if caveat := each.copies[0].caveat; caveat != "" {
				notify.notef("%s is near the size limit, so %s.", each.letter.MessageID, caveat)
			}
			each.sent, each.copies = true, nil
		}
		switch tooLarge := errors.Is(err, azservicebus.ErrMessageTooLarge); {
		case tooLarge && len(next[sent].copies) > 1:
			next[sent].copies = next[sent].copies[1:]
		case tooLarge || isNotAllowed(err):
			r.leave(next[sent], r.target.explain(box.name, err))
		case err != nil:
			return r.target.explain(box.name, err)
		}
	}
}

// unsent returns the first of a group that are still to go, as far as they go to one entity.
func (r *resubmitter) unsent(group []*removal) (next []*removal, parcels []parcel) {
	for _, each := range group {
		if r.holdBack(each); each.sent || each.left != nil {
			continue
		}
		if len(next) > 0 && each.copies[0].to != next[0].copies[0].to {
			break
		}
		next, parcels = append(next, each), append(parcels, each.copies[0])
	}
	return next, parcels
}

func (r *resubmitter) open(ctx context.Context, name string, notify Notifier) (*outbox, error) {
	if r.outboxes[name] == nil {
		box, err := r.target.openOutbox(ctx, name, notify)
		if err != nil {
			return nil, err
		}
		r.outboxes[name] = box
	}
	return r.outboxes[name], nil
}

func (r *resubmitter) close() {
	for _, box := range r.outboxes {
		box.close()
	}
}
