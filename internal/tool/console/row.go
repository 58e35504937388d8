package console

import (
	"net/url"
	"time"
	"unique"

	"github.com/sbfunc/sbfunc/internal/tool/messages"
	"github.com/sbfunc/sbfunc/internal/tool/terminal"
)

const longestID, longestText = 128, 200

// A row is what a list shows of a message. It has no body, and its texts are short.
type row struct {
	function *function // nil for a reply
	entity   unique.Handle[string]
	reason   unique.Handle[string]
	kind     unique.Handle[string]
	pattern  unique.Handle[string] // of its whole description

	Ref             messages.Ref
	State           messages.State
	ID, Description string
	Sent, Due       time.Time
	Attempts        int
	CanSkip         bool
	Details         *details // only for the message's own page

	reasonKey, errorKey key
}

func newRow(f *function, m *messages.Message) *row {
	similar := similarity(m)
	return &row{
		function: f, entity: unique.Make(m.Entity.String()), reason: unique.Make(shownReason(m)),
		kind: unique.Make(shorten(m.Type(), longestText)), pattern: unique.Make(similar),
		Ref: refOf(m), State: m.State, ID: shorten(m.MessageID, longestID), Description: shorten(firstLine(m.Description), longestText),
		Sent: m.EnqueuedTime, Due: m.Due, Attempts: int(m.Attempts), CanSkip: m.CanSkip(),
		reasonKey: reasonKey(shownReason(m)), errorKey: keyOf(similar),
	}
}

// refOf spells the id as a table does, because a browser changes the control characters of a form.
func refOf(m *messages.Message) messages.Ref {
	ref := m.Ref()
	if len(ref.ID) > longestID { // the broker bounds a MessageId, but not the property with the original one
		ref.ID = m.MessageID
	}
	ref.ID = terminal.Line(ref.ID)
	return ref
}

func (r *row) Position() messages.Position { return r.Ref.Position }

func (r *row) Entity() string { return r.entity.Value() }
func (r *row) Reason() string { return r.reason.Value() }
func (r *row) Type() string   { return r.kind.Value() }

// URL returns the message's page, or "" for a reply, which has none.
func (r *row) URL() string { return r.Below("") }

// Below returns an address below the message's page, such as "/edit".
func (r *row) Below(path string) string {
	if r.function == nil {
		return ""
	}
	return r.function.messageURL(listOf(r.State), r.Ref, path)
}

// messageURL has the id in the query, since a browser would resolve an id of ".." in the path.
func (f *function) messageURL(list string, ref messages.Ref, below string) string {
	return f.Path + "/" + list + "/" + ref.Position.String() + below + "?id=" + url.QueryEscape(ref.ID)
}

// listOf returns the tab that lists the messages in a state.
func listOf(state messages.State) string {
	if state == messages.Dead || state == messages.Retrying {
		return string(state)
	}
	return "waiting"
}
