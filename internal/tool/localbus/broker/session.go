package broker

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
)

// Session is one receiver's lock on a session.
type Session struct {
	entity      *Entity
	lane        *lane
	lockedUntil time.Time
	alarm       *alarm
	done        chan struct{}
}

// AcceptSession locks the named session, which need not have messages yet.
func (e *Entity) AcceptSession(id string) (*Session, error) {
	if err := checkLength("SessionId", id, maxIDLength); err != nil {
		return nil, err
	}
	e.broker.mu.Lock()
	defer e.broker.mu.Unlock()
	if err := e.hasSessions(); err != nil {
		return nil, err
	}
	l := e.session(id)
	if l.holder != nil {
		return nil, fmt.Errorf("%w: session %q of %q", ErrSessionLocked, id, e.Path())
	}
	return e.hold(l), nil
}

// AcceptNextSession locks the free session with the oldest message. It returns
// ctx's error if there is none when ctx ends.
func (e *Entity) AcceptNextSession(ctx context.Context) (*Session, error) {
	for {
		s, retry, err := e.holdNext()
		if retry == nil {
			return s, err
		}
		select {
		case <-retry:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func (e *Entity) hasSessions() error {
	if e.retired {
		return notFound(e.path)
	}
	if !e.settings.RequiresSession {
		return e.notAllowed("has no sessions: receive without one, or set RequiresSession on a queue or subscription")
	}
	return nil
}

func (e *Entity) holdNext() (s *Session, retry <-chan struct{}, err error) {
	e.broker.mu.Lock()
	defer e.broker.mu.Unlock()
	if err := e.hasSessions(); err != nil {
		return nil, nil, err
	}
	if _, l, ok := e.free.Min(); ok {
		return e.hold(l), nil, nil
	}
	return nil, e.sessionFree.wait(), nil
}

func (e *Entity) hold(l *lane) *Session {
	l.holder = &Session{entity: e, lane: l, done: make(chan struct{})}
	l.holder.extendLock()
	e.refile(l)
	return l.holder
}

func (e *Entity) session(id string) *lane {
	l, ok := e.sessions.Get(id)
	if !ok {
		l = newLane(id)
		e.sessions.Set(id, l)
	}
	return l
}

// refile follows a change to a session: it lists one that can be accepted, and forgets an empty one.
func (e *Entity) refile(l *lane) {
	if l == e.plain {
		return
	}
	e.free.Delete(l.freeKey)
	l.freeKey = 0
	if l.holder != nil {
		return
	}
	if oldest, _, ok := l.available.Min(); ok {
		l.freeKey = oldest
		e.free.Set(oldest, l)
		e.sessionFree.notify()
	} else if l.isEmpty() {
		e.sessions.Delete(l.id)
	}
}

func (l *lane) isEmpty() bool { return l.state == nil && l.messages.Len() == 0 }

// ListSessions returns one page of the ids of the sessions that have messages or state, in order.
// If stateSetAfter is not zero, it lists those whose state was set after that time.
func (e *Entity) ListSessions(stateSetAfter time.Time, skip, count int) ([]string, error) {
	e.broker.mu.Lock()
	defer e.broker.mu.Unlock()
	if err := e.hasSessions(); err != nil {
		return nil, err
	}
	var ids []string
	e.sessions.Scan(func(id string, l *lane) bool {
		switch {
		case len(ids) >= count:
			return false
		case l.isEmpty(), !stateSetAfter.IsZero() && !l.stateSet.After(stateSetAfter):
		case skip > 0:
			skip--
		default:
			ids = append(ids, id)
		}
		return true
	})
	return ids, nil
}

// ID returns the session's id.
func (s *Session) ID() string { return s.lane.id }

// Done is closed when the lock has ended.
func (s *Session) Done() <-chan struct{} { return s.done }

// whileHeld runs f with the broker locked, unless the session's lock has ended.
func (s *Session) whileHeld(f func() error) error {
	s.entity.broker.mu.Lock()
	defer s.entity.broker.mu.Unlock()
	if s.lane.holder != s {
		return fmt.Errorf("%w: accept session %q again", ErrSessionLockLost, s.ID())
	}
	return f()
}

// Take is Entity.Take for the session's messages. It finds none once the lock has ended.
func (s *Session) Take(mode Mode) (m Message, retry <-chan struct{}) {
	s.entity.broker.mu.Lock()
	defer s.entity.broker.mu.Unlock()
	if s.lane.holder != s {
		return Message{}, make(chan struct{})
	}
	return s.entity.take(s.lane, mode)
}

// KeepLocked is Entity.KeepLocked for the session's messages.
func (s *Session) KeepLocked(tokens map[uuid.UUID]struct{}) { s.entity.keepLocked(s.lane, tokens) }

// Settle is Entity.Settle for the session's messages.
func (s *Session) Settle(token uuid.UUID, outcome Outcome, properties map[string]any) error {
	return s.whileHeld(func() error {
		n, err := s.entity.lockedEntry(s.lane, token)
		if err != nil {
			return err
		}
		return s.entity.settle(n, outcome, properties)
	})
}

// Renew extends the lock by the lock duration from now, and returns its new end.
func (s *Session) Renew() (lockedUntil time.Time, err error) {
	err = s.whileHeld(func() error {
		s.extendLock()
		lockedUntil = s.lockedUntil
		return nil
	})
	return lockedUntil, err
}

func (s *Session) extendLock() {
	clock := s.entity.broker.lockClock
	s.alarm.cancel()
	s.lockedUntil = clock.now().Add(s.entity.settings.LockDuration)
	s.alarm = clock.at(s.lockedUntil, func() { s.end(LockExpired) })
}

// State returns what SetState last stored, under this lock or an earlier one.
func (s *Session) State() (state []byte, err error) {
	err = s.whileHeld(func() error {
		state = s.lane.state
		return nil
	})
	return state, err
}

// SetState stores the session's state. Nil clears it.
func (s *Session) SetState(state []byte) error {
	if len(state) > MaxMessageSize {
		return fmt.Errorf("%w: the session's state has %d bytes, and the limit is %d", ErrTooLarge, len(state), MaxMessageSize)
	}
	return s.whileHeld(func() error {
		s.lane.state, s.lane.stateSet = state, s.entity.broker.clock.now()
		return nil
	})
}

// Close frees the session. Its unsettled messages do not spend a delivery.
func (s *Session) Close() { s.close(Released) }

// Expire frees the session as if its lock had run out: its unsettled messages spend a delivery.
func (s *Session) Expire() { s.close(LockExpired) }

func (s *Session) close(why EventKind) {
	s.entity.broker.mu.Lock()
	defer s.entity.broker.mu.Unlock()
	if s.lane.holder == s {
		s.end(why)
	}
}

func (s *Session) end(why EventKind) {
	s.alarm.cancel()
	s.entity.giveBackAll(s.lane, why)
	s.lane.holder = nil
	s.entity.refile(s.lane)
	close(s.done)
}
