package console

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"
	"time"
	"unique"

	"github.com/sbfunc/sbfunc/internal/tool/messages"
)

const (
	longestID, longestText = 128, 200
	maxLongPatterns        = 1000 // in one listing
)

// A row is what a list shows of a message. It has no body, and its texts are short.
type row struct {
	function *function // nil for a reply
	entity   unique.Handle[string]
	reason   unique.Handle[string]
	pattern  unique.Handle[string] // of its whole description

	Position        messages.Position
	State           messages.State
	ID, Description string
	Sent, Due       time.Time
	Attempts        int

	reasonKey, errorKey key
}

func newRow(f *function, m *messages.Message) *row {
	similar := similarity(m)
	return &row{
		function: f, entity: unique.Make(m.Entity.String()), reason: unique.Make(shownReason(m)), pattern: unique.Make(similar),
		Position: m.Position, State: m.State, ID: shorten(m.MessageID, longestID), Description: shorten(firstLine(m.Description), longestText),
		Sent: m.EnqueuedTime, Due: m.Due, Attempts: int(m.Attempts),
		reasonKey: reasonKey(shownReason(m)), errorKey: keyOf(similar),
	}
}

func (r *row) Entity() string { return r.entity.Value() }
func (r *row) Reason() string { return r.reason.Value() }

// URL returns the message's page, or "" for a reply, which has none.
func (r *row) URL() string {
	if r.function == nil {
		return ""
	}
	return r.function.Path + "/" + listOf(r.State) + "/" + r.Position.String()
}

// listOf returns the tab that lists the messages in a state.
func listOf(state messages.State) string {
	if state == messages.Dead || state == messages.Retrying {
		return string(state)
	}
	return "waiting"
}

// A source is what a listing reads.
type source struct {
	function *function // nil for a search of the whole app
	name     string    // equal for sources of one function that yield the same
	limit    int       // of rows
	// live sources are read again while a page shows them. Others are only when a person opens the page.
	live bool
	// afresh has a person wait for a new reading, and never see the last.
	afresh bool
	rows   reader
}

// A reader may go on after an error.
type reader func(context.Context, messages.Notifier) iter.Seq2[*row, error]

// A listing is one reading of a source, which pages can show while it goes on.
type listing struct {
	task

	mu       sync.Mutex
	snapshot snapshot
}

// A snapshot is how far a listing has come.
type snapshot struct {
	timing
	Age     time.Duration // since it ended
	Key     key
	Rows    []*row // only ever appended to
	Notes   []string
	Err     error
	Full    bool // the limit was reached
	Stopped bool // by the user
	Partial bool // the broker did not show every message
}

func (s snapshot) Old() bool { return s.Age > oldAfter }

// Whole reports whether the rows are all that the source has.
func (s snapshot) Whole() bool {
	return !s.Reading() && s.Err == nil && !s.Full && !s.Stopped && !s.Partial
}

func (l *listing) update(change func(*snapshot)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change(&l.snapshot)
}

func (l *listing) now() snapshot {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.snapshot
}

func (l *listing) read(ctx context.Context, from source) {
	notify := func(note string) {
		l.update(func(s *snapshot) { s.Notes, s.Partial = append(slices.Clip(s.Notes), note), true })
	}
	long := map[key]bool{}
	for r, err := range from.rows(ctx, notify) {
		// The large groups are among the first, and only their titles need a long pattern whole.
		if r != nil && len(r.pattern.Value()) > longestText && !long[r.errorKey] {
			if len(long) < maxLongPatterns {
				long[r.errorKey] = true
			} else {
				r.pattern = unique.Make("")
			}
		}
		var full bool
		l.update(func(s *snapshot) {
			switch {
			case errors.Is(err, messages.ErrInterrupted):
			case err != nil:
				s.Err = err
			case len(s.Rows) == from.limit:
				s.Full, full = true, true
			default:
				s.Rows = append(s.Rows, r)
			}
		})
		if full {
			return
		}
	}
}
