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

const maxLongPatterns = 1000 // in one listing

// A source is what a listing reads.
type source struct {
	function *function // nil for a search of the whole app
	name     string    // equal for sources of one function that yield the same
	limit    int       // of rows
	// live sources are read again while a page shows them. Others are only when a person opens the page.
	live bool
	// afresh has a person wait for a new reading, and never see the last.
	afresh bool
	// urgent sources do not wait for other readings to end.
	urgent bool
	rows   reader
}

// A reader may go on after an error.
type reader func(context.Context, reading) iter.Seq2[*row, error]

// A reading is what a reader is given each time.
type reading struct {
	before  []*row // what the last reading found
	notify  messages.Notifier
	partial func() // says that some messages may be missing
}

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

func (l *listing) note(text string) {
	l.update(func(s *snapshot) {
		if !slices.Contains(s.Notes, text) {
			s.Notes = append(slices.Clip(s.Notes), text)
		}
	})
}

func (l *listing) read(ctx context.Context, from source, before []*row) {
	partial := func() { l.update(func(s *snapshot) { s.Partial = true }) }
	long := map[key]bool{}
	for r, err := range from.rows(ctx, reading{before, l.note, partial}) {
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
