package messages

import (
	"slices"
	"time"
)

// Filter chooses the messages that pass every one of its fields that is set. A list
// is passed by any of its entries.
type Filter struct {
	IDs     []string // see [Message.HasID]
	Reasons []string // in any letter case
	Spans   []Span
	Refs    []Ref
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
	return len(f.IDs)+len(f.Reasons)+len(f.Spans)+len(f.Refs) == 0 && f.Session+f.Match == "" && f.Since.IsZero() && f.Until.IsZero() && f.Test == nil
}

func (f Filter) matches(m *Message) bool {
	return (len(f.IDs) == 0 || slices.ContainsFunc(f.IDs, m.HasID)) &&
		(len(f.Reasons) == 0 || f.namesReason(m)) &&
		(len(f.Spans) == 0 || slices.ContainsFunc(f.Spans, func(s Span) bool { return s.contains(m.Position) })) &&
		(len(f.Refs) == 0 || slices.ContainsFunc(f.Refs, func(r Ref) bool { return r.names(m) })) &&
		(f.Session == "" || f.Session == m.SessionID) &&
		!m.EnqueuedTime.Before(f.Since) && (f.Until.IsZero() || m.EnqueuedTime.Before(f.Until)) &&
		(f.Match == "" || m.mentions(f.Match)) &&
		(f.Test == nil || f.Test(m))
}

func (f Filter) namesReason(m *Message) bool {
	key := ReasonKey(m.Reason)
	return slices.ContainsFunc(f.Reasons, func(reason string) bool { return ReasonKey(reason) == key })
}

// isPast reports whether no message at p, or after it in its queue, can be chosen.
func (f Filter) isPast(p Position) bool {
	reaches := func(last Position) bool { return last.Retry == p.Retry && last.Number >= p.Number }
	return len(f.Spans) > 0 && !slices.ContainsFunc(f.Spans, func(s Span) bool { return reaches(s.Last) }) ||
		len(f.Refs) > 0 && !slices.ContainsFunc(f.Refs, func(r Ref) bool { return reaches(r.Position) })
}
