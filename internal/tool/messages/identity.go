package messages

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/message"
)

// identity returns who the message was to the function that ran it.
func (m *Message) identity() message.Identity {
	home := app.ParseEntity(m.origin.Entity)
	if !m.inRetryQueue { // a function on dead letters saw it too, but a copy goes to the other one
		home.DeadLetters = false
	}
	id := m.Identity(m.origin.Namespace, home.String())
	id.SequenceNumber = cmp.Or(id.SequenceNumber, m.SequenceNumber)
	if m.retry != nil {
		id.Key, id.Revision = m.retry.Key, m.retry.Revision
	}
	return id
}

// identityOfCopy returns who a dead letter's copy is. A message that was moved to another
// queue with --to, and now goes back, is again who it was there.
func (r *resubmitter) identityOfCopy(m *Message, e edit) message.Identity {
	id, goesBack := m.CarriedIdentity(r.To)
	if !goesBack || r.To == "" {
		id = m.identity()
	}
	id.Revision, id.Skip = e.revision(id.Revision), r.Skip
	return id
}

// warnOfNewKey is for the one edit that can make a message new work.
func (r *resubmitter) warnOfNewKey(m *Message, e *edit) {
	name := r.target.function.IdentifyBy
	if r.To == "" && slices.ContainsFunc(e.differences, func(d Difference) bool { return d.Name == name }) {
		e.warnings = append(e.warnings, fmt.Sprintf(
			"The change alters the %s of %s, which SBFUNC_IDENTIFY_BY names, so its copy may have another idempotency key and repeat work that was done.", name, m.MessageID))
	}
}

// OriginalID returns the MessageId of the first request, if this message is a resubmitted copy with a new one.
func (m *Message) OriginalID() string { return m.StringProperty(originalIDProperty) }

// CanSkip reports whether [Resubmission.Skip] applies to the message.
func (m *Message) CanSkip() bool { return m.State == Dead && m.SessionID != "" && !m.sessionless }
