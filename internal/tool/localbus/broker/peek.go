package broker

import "github.com/google/uuid"

// As on Azure, one peek may return fewer messages than were asked for.
const (
	maxPeekCount = 250
	maxPeekSize  = 4 * MaxMessageSize
)

// Peek returns up to count messages from a sequence number on, locked, deferred and scheduled
// ones included. They are all from one partition.
func (e *Entity) Peek(from int64, count int) ([]Message, error) {
	e.broker.mu.Lock()
	defer e.broker.mu.Unlock()
	return e.peek(&e.messages, from, count)
}

// PeekSession is Peek for one session, which need not be locked.
func (e *Entity) PeekSession(id string, from int64, count int) ([]Message, error) {
	e.broker.mu.Lock()
	defer e.broker.mu.Unlock()
	if l, ok := e.sessions.Get(id); ok {
		return e.peek(&l.messages, from, count)
	}
	return e.peek(&index{}, from, count)
}

func (e *Entity) peek(messages *index, from int64, count int) ([]Message, error) {
	if err := e.broker.meter.admit(); err != nil {
		return nil, err
	}
	start, ok := e.peekStart(messages, from)
	if !ok {
		return nil, nil
	}
	var found []Message
	size := 0
	messages.Ascend(start, func(number int64, n *entry) bool {
		size += n.size()
		if len(found) >= min(count, maxPeekCount) || size > maxPeekSize || partitionOf(number) != partitionOf(start) {
			return false
		}
		m := n.Message
		m.LockToken = uuid.Nil
		found = append(found, m)
		return true
	})
	e.broker.meter.spend(len(found))
	return found, nil
}
