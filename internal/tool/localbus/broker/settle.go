package broker

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"
)

// Outcome is what a receiver does with a locked message.
type Outcome int

// The outcomes.
const (
	Complete Outcome = iota
	Abandon
	Release // like Abandon, without spending a delivery
	DeadLetter
	Defer // sets the message aside for TakeDeferred
)

// Settle ends a message's lock, for whoever has its token. It first sets properties on
// the message, such as DeadLetterReason; they may be nil. After an error, a lock that
// was held is still held.
func (e *Entity) Settle(token uuid.UUID, outcome Outcome, properties map[string]any) error {
	e.broker.mu.Lock()
	defer e.broker.mu.Unlock()
	n, err := e.lockedEntry(e.plain, token)
	if err != nil {
		return err
	}
	return e.settle(n, outcome, properties)
}

// Renew extends a message's lock by the lock duration from now, and returns its new end.
func (e *Entity) Renew(token uuid.UUID) (time.Time, error) {
	e.broker.mu.Lock()
	defer e.broker.mu.Unlock()
	n, err := e.lockedEntry(e.plain, token)
	if err != nil {
		return time.Time{}, err
	}
	e.extendLock(n)
	return n.LockedUntil, nil
}

// KeepLocked deletes from tokens those whose lock has ended.
func (e *Entity) KeepLocked(tokens map[uuid.UUID]struct{}) { e.keepLocked(e.plain, tokens) }

func (e *Entity) keepLocked(l *lane, tokens map[uuid.UUID]struct{}) {
	e.broker.mu.Lock()
	defer e.broker.mu.Unlock()
	maps.DeleteFunc(tokens, func(token uuid.UUID, _ struct{}) bool { return l.locked[token] == nil })
}

// ExpireLocks ends every message lock and session lock on the entity, as if its time had run out.
func (e *Entity) ExpireLocks() {
	e.broker.mu.Lock()
	defer e.broker.mu.Unlock()
	e.giveBackAll(e.plain, LockExpired)
	e.endSessions(LockExpired)
}

func (e *Entity) endSessions(why EventKind) {
	for _, l := range e.sessions.Values() {
		if l.holder != nil {
			l.holder.end(why)
		}
	}
}

func (e *Entity) lockedEntry(l *lane, token uuid.UUID) (*entry, error) {
	if e.settings.RequiresSession && l == e.plain {
		return nil, fmt.Errorf("%w: only the receiver that holds a session of %q can settle or renew its messages", ErrSessionLockLost, e.Path())
	}
	n, ok := l.locked[token]
	if !ok {
		return nil, fmt.Errorf("%w: it expired, or the message is already settled", ErrLockLost)
	}
	return n, nil
}

func (e *Entity) settle(n *entry, outcome Outcome, properties map[string]any) error {
	if outcome == DeadLetter && e.kind == KindDeadLetterQueue {
		return e.notAllowed("cannot dead-letter a message again: complete or abandon it")
	}
	if len(properties) > 0 {
		amended := n.Message
		amended.amend(properties)
		if err := validateAmended(amended); err != nil {
			return err
		}
		n.Message = amended
	}
	if loses := e.broker.director.LosesCompletion; outcome == Complete && loses != nil && loses(e.path, n.Message) {
		outcome = Abandon
	}
	switch outcome {
	case Complete:
		e.emit(Completed, n.Message)
		e.remove(n)
	case Abandon:
		e.giveBack(n, Abandoned)
	case Release:
		e.giveBack(n, Released)
	case DeadLetter:
		e.deadLetter(n)
	case Defer:
		e.emit(Deferred, n.Message)
		e.unlock(n)
		n.Deferred = true
		n.DeliveryCount++
	}
	return nil
}

func validateAmended(m Message) error {
	// A reason has a limit of its own, so that a message with full headers can still be dead-lettered.
	m.Properties = maps.Clone(m.Properties)
	for _, name := range []string{DeadLetterReason, DeadLetterDescription} {
		text, _ := m.Properties[name].(string)
		if err := checkLength(name, text, maxReasonLength); err != nil {
			return err
		}
		delete(m.Properties, name)
	}
	return m.validateProperties()
}

// giveBack returns a locked entry to its place in line or among the deferred, or dead-letters it if that was its last delivery.
func (e *Entity) giveBack(n *entry, why EventKind) {
	e.emit(why, n.Message)
	e.unlock(n)
	if why != Released && e.kind != KindDeadLetterQueue {
		n.DeliveryCount++
		if limit := e.settings.MaxDeliveryCount; n.DeliveryCount > limit {
			e.deadLetterBecause(n, "MaxDeliveryCountExceeded", fmt.Sprintf("The message was not completed in %d deliveries.", limit))
			return
		}
	}
	e.offer(n)
}

func (e *Entity) giveBackAll(l *lane, why EventKind) {
	oldestFirst := func(a, b *entry) int { return cmp.Compare(a.SequenceNumber, b.SequenceNumber) }
	for _, n := range slices.SortedFunc(maps.Values(l.locked), oldestFirst) {
		e.giveBack(n, why)
	}
}
