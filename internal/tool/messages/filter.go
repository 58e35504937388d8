package messages

import (
	"slices"
	"strings"
	"time"

	"github.com/sbfunc/sbfunc/internal/tool/terminal"
)

// Filter chooses the messages that pass every one of its fields that is set. A list
// is passed by any of its entries.
type Filter struct {
	IDs     []string // see [Message.HasID]
	Reasons []string // in any letter case
	Spans   []Span
	Session string
	// Since and Until bound the time at which the message was first sent. Until is not included.
	Since, Until time.Time
	// Match is text, in any letter case and layout, in the body, the properties or the description.
	Match string
	// Test is any further choice, such as a group on the console's page.
	Test func(*Message) bool
}

// IsZero reports whether the filter chooses every message.
func (f Filter) IsZero() bool {
	return len(f.IDs)+len(f.Reasons)+len(f.Spans) == 0 && f.Session+f.Match == "" && f.Since.IsZero() && f.Until.IsZero() && f.Test == nil
}

func (f Filter) matches(m *Message) bool {
	return (len(f.IDs) == 0 || slices.ContainsFunc(f.IDs, m.HasID)) &&
		(len(f.Reasons) == 0 || f.namesReason(m)) &&
		(len(f.Spans) == 0 || slices.ContainsFunc(f.Spans, func(s Span) bool { return s.contains(m.Position) })) &&
		(f.Session == "" || f.Session == m.SessionID) &&
		!m.EnqueuedTime.Before(f.Since) && (f.Until.IsZero() || m.EnqueuedTime.Before(f.Until)) &&
		(f.Match == "" || m.mentions(f.Match)) &&
		(f.Test == nil || f.Test(m))
}

func (f Filter) namesReason(m *Message) bool {
	shown := terminal.Line(m.Reason)
	return slices.ContainsFunc(f.Reasons, func(reason string) bool { return strings.EqualFold(terminal.Line(reason), shown) })
}

// isPast reports whether no message at p, or after it in its queue, can be chosen.
func (f Filter) isPast(p Position) bool {
	return len(f.Spans) > 0 && !slices.ContainsFunc(f.Spans, func(s Span) bool { return s.Last.Retry == p.Retry && s.Last.Number >= p.Number })
}
