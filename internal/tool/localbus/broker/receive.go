package broker

import (
	"context"
	"time"

	"github.com/google/uuid"
)

// Mode is how a message is received.
type Mode int

// The modes.
const (
	PeekLock Mode = iota
	ReceiveAndDelete
)

// CanReceive returns the reason why a receiver without a session cannot use the entity, or nil.
func (e *Entity) CanReceive() error {
	e.broker.mu.Lock()
	defer e.broker.mu.Unlock()
	return e.canReceive()
}

func (e *Entity) canReceive() error {
	switch {
	case e.retired:
		return notFound(e.path)
	case e.settings.RequiresSession:
		return e.notAllowed("requires sessions: accept a session to receive from it, with an SDK (REST cannot)")
	case e.kind == KindTopic:
		return e.notAllowed("cannot be received from: receive from one of its subscriptions")
	case e.settings.ForwardTo != "":
		return e.notAllowed("forwards its messages: receive from " + e.settings.ForwardTo)
	}
	return nil
}

// Receive waits for one message. It returns ctx's error if none is there when ctx ends.
func (e *Entity) Receive(ctx context.Context, mode Mode) (Message, error) {
	for {
		m, retry := e.Take(mode)
		if retry == nil {
			return m, nil
		}
		if err := e.CanReceive(); err != nil { // Apply may change this during the wait
			return Message{}, err
		}
		select {
		case <-retry:
		case <-ctx.Done():
			return Message{}, ctx.Err()
		}
	}
}

// Take returns the next message and a nil channel. If there is no message, it returns
// a channel that is closed when there may be one.
func (e *Entity) Take(mode Mode) (m Message, retry <-chan struct{}) {
	e.broker.mu.Lock()
	defer e.broker.mu.Unlock()
	return e.take(e.plain, mode)
}

func (e *Entity) take(l *lane, mode Mode) (Message, <-chan struct{}) {
	if l.available.Len() == 0 {
		return Message{}, l.arrival.wait()
	}
	if meter := &e.broker.meter; meter.admit() != nil {
		return Message{}, meter.refilled.wait()
	}
	_, n, _ := l.available.PopMin()
	return e.deliver(n, mode), nil
}

func (e *Entity) deliver(n *entry, mode Mode) Message {
	e.broker.meter.spend(1)
	if mode == ReceiveAndDelete {
		e.emit(Delivered, n.Message)
		e.emit(Completed, n.Message)
		e.remove(n)
		return n.Message
	}
	n.LockToken = uuid.New()
	n.lane.locked[n.LockToken] = n
	if holder := n.lane.holder; holder != nil { // the session's lock covers its messages
		n.alarm.cancel()
		n.LockedUntil = holder.lockedUntil
	} else {
		e.extendLock(n)
	}
	e.emit(Delivered, n.Message)
	return n.Message
}

func (e *Entity) extendLock(n *entry) {
	n.alarm.cancel()
	n.LockedUntil = e.broker.lockClock.now().Add(e.settings.LockDuration)
	n.alarm = e.broker.lockClock.at(n.LockedUntil, func() { e.giveBack(n, LockExpired) })
}

// unlock ends an entry's lock, if it has one, and its alarm.
func (e *Entity) unlock(n *entry) {
	n.alarm.cancel()
	if n.lane != nil {
		delete(n.lane.locked, n.LockToken)
	}
	n.alarm, n.LockToken, n.LockedUntil = nil, uuid.Nil, time.Time{}
}
