package messages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
)

// Ref names a message. A position alone does not: the numbers start again when an entity
// is created anew, as on each start of the local bus.
type Ref struct {
	Position Position
	ID       string // of the first request, so that it outlasts a resubmit
}

// Ref returns the name by which a link or a form can come back to the message.
func (m *Message) Ref() Ref { return Ref{m.Position, cmp.Or(m.OriginalID(), m.MessageID)} }

// ParseRef reads what [Ref.String] writes.
func ParseRef(s string) (Ref, error) {
	number, id, found := strings.Cut(s, ":")
	at, err := ParsePosition(number)
	if err != nil || !found {
		return Ref{}, fmt.Errorf("%.200q is not a sequence number and an id, such as 12:1042", s)
	}
	return Ref{at, id}, nil
}

func (r Ref) String() string { return r.Position.String() + ":" + r.ID }

func (r Ref) names(m *Message) bool { return r.Position == m.Position && m.HasID(r.ID) }

// Follow returns the message that ref names. If that has moved, it returns the message
// with its id from wherever in the target's queues that is now.
func (t *Target) Follow(ctx context.Context, deadLetter bool, ref Ref) (*Message, error) {
	m, err := t.Get(ctx, deadLetter, ref.Position)
	if err == nil && ref.names(m) || err != nil && !errors.Is(err, ErrNoMessage) {
		return m, err
	}
	if ref.ID == "" {
		return nil, fmt.Errorf("%w at %s in %s, and it has no id to follow", ErrNoMessage, ref.Position, t.Describe(deadLetter))
	}
	fate := "it has been completed or deleted, or has expired"
	query := Query{
		Filter: Filter{IDs: []string{ref.ID}},
		Partial: func() {
			fate = "it may be among the messages that cannot be read now, such as those of a session that is running"
		},
	}
	// In the order in which a message moves, so that it cannot slip behind the search.
	for _, query.DeadLetters = range []bool{false, true} {
		for m, err := range t.Scan(ctx, query) {
			if !errors.Is(err, errManySessions) {
				return m, err
			}
		}
	}
	return nil, fmt.Errorf("%w with the id %q in %s, or among the dead letters: %s", ErrNoMessage, ref.ID, t.Describe(false), fate)
}

// A stamp tells a message from one that had the same position in an earlier life of the entity.
type stamp struct {
	id       string
	enqueued int64
}

func (m *Message) stamp() stamp { return stamp{m.MessageID, value(m.stored.EnqueuedTime).UnixMilli()} }
