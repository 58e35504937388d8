package broker

import (
	"fmt"
	"slices"

	"github.com/google/uuid"
)

// TakeDeferred receives all of the deferred messages with these sequence numbers, or none.
// One that is not settled becomes deferred again.
func (e *Entity) TakeDeferred(mode Mode, sequenceNumbers ...int64) ([]Message, error) {
	e.broker.mu.Lock()
	defer e.broker.mu.Unlock()
	if err := e.canReceive(); err != nil {
		return nil, err
	}
	return e.takeDeferred(e.plain, mode, sequenceNumbers)
}

// TakeDeferred is Entity.TakeDeferred for the session's messages.
func (s *Session) TakeDeferred(mode Mode, sequenceNumbers ...int64) (messages []Message, err error) {
	err = s.whileHeld(func() error {
		messages, err = s.entity.takeDeferred(s.lane, mode, sequenceNumbers)
		return err
	})
	return messages, err
}

func (e *Entity) takeDeferred(l *lane, mode Mode, sequenceNumbers []int64) ([]Message, error) {
	if err := e.broker.meter.admit(); err != nil {
		return nil, err
	}
	var entries []*entry
	for _, number := range slices.Compact(slices.Sorted(slices.Values(sequenceNumbers))) {
		n, ok := e.messages.Get(number)
		if !ok || !n.Deferred || n.lane != l || n.LockToken != uuid.Nil {
			return nil, fmt.Errorf("%w: %q has no deferred message with sequence number %d that this receiver can lock", ErrMessageNotFound, e.path, number)
		}
		// As on Azure, a deferred message expires only when someone asks for it.
		if expiry, expires := e.expiry(n); expires && !expiry.After(e.broker.clock.now()) {
			e.expire(n)
			return nil, fmt.Errorf("%w: the deferred message with sequence number %d has expired", ErrMessageNotFound, number)
		}
		entries = append(entries, n)
	}
	messages := make([]Message, len(entries))
	for i, n := range entries {
		messages[i] = e.deliver(n, mode)
	}
	return messages, nil
}
