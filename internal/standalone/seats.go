package standalone

import (
	"context"
	"slices"
	"sync"
)

// seats bounds the sessions that a listener holds. An empty session keeps its seat only
// until another is accepted, or many short sessions would each wait out an idle timeout.
type seats struct {
	limit int

	mu              sync.Mutex
	busy, accepting int
	empty           []*seat // the longest empty first
	// changed is closed, and replaced, when there may be room.
	changed chan struct{}
}

// seat is one session's.
type seat struct {
	*seats
	// evict has the session leave.
	evict context.CancelFunc
	state seatState // the mutex guards it
}

type seatState int

const (
	working seatState = iota
	asking            // for its next message
	empty             // as far as anyone can tell, since none has come
	gone
)

func newSeats(limit int) *seats { return &seats{limit: limit, changed: make(chan struct{})} }

// reserve waits until another session may be accepted. It reports false if ctx ends or broken is closed first.
func (s *seats) reserve(ctx context.Context, broken <-chan struct{}) bool {
	for ctx.Err() == nil {
		s.mu.Lock()
		free, changed := s.busy+s.accepting < s.limit, s.changed
		if free {
			s.accepting++
		}
		s.mu.Unlock()
		if free {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
		case <-broken:
			return false
		}
	}
	return false
}

// unreserve follows a reservation that brought no session.
func (s *seats) unreserve() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.accepting--
	s.announce()
}

// take follows one that did. It returns nil if the sessions that were empty have all had messages since.
func (s *seats) take(evict context.CancelFunc) *seat {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.accepting--; s.busy == s.limit {
		return nil
	}
	if s.busy+len(s.empty) == s.limit {
		longest := s.empty[0]
		longest.become(gone)
		longest.evict()
	}
	s.busy++
	return &seat{seats: s, evict: evict}
}

// haveRoom reports whether more sessions could be accepted than are being.
func (s *seats) haveRoom() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.busy+s.accepting < s.limit
}

func (s *seats) announce() {
	close(s.changed)
	s.changed = make(chan struct{})
}

// move reports false if the seat is gone. Only a seat that is asking can become empty.
func (t *seat) move(to seatState) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.state == gone {
		return false
	}
	if to != empty || t.state == asking {
		t.become(to)
	}
	return true
}

func (t *seat) become(to seatState) {
	if t.state == empty {
		t.empty = slices.DeleteFunc(t.empty, func(other *seat) bool { return other == t })
	} else {
		t.busy--
	}
	switch t.state = to; to {
	case working, asking:
		t.busy++
	case empty:
		t.empty = append(t.empty, t)
		t.announce()
	case gone:
		t.announce()
	}
}
