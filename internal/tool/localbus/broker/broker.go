// Package broker holds Service Bus's rules for queues, topics, locks and
// sessions, in memory and apart from any protocol.
package broker

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Every error of a running broker wraps one of these.
var (
	ErrNotFound        = errors.New("entity not found")
	ErrMessageNotFound = errors.New("message not found")
	ErrInvalid         = errors.New("invalid argument")
	ErrTooLarge        = errors.New("too large")
	ErrFull            = errors.New("the maximum entity size has been reached")
	ErrNotAllowed      = errors.New("not allowed")
	ErrUnsupported     = errors.New("the local bus does not implement")
	ErrLockLost        = errors.New("the message's lock is lost")
	ErrSessionLockLost = errors.New("the session's lock is lost")
	ErrSessionLocked   = errors.New("the session is locked by another receiver")

	// ErrBusy has Azure's words, since a client learns from them how long to wait.
	ErrBusy = errors.New("The request was terminated because the entity is being throttled. Error code : 50009. Please wait 2 seconds and try again.") //nolint:revive,staticcheck // Azure's sentences
)

// Broker is one namespace. It and its entities are safe for concurrent use.
type Broker struct {
	observe   func(Event)
	throttled atomic.Bool

	mu             sync.Mutex         // guards the rest and the state of every entity, so that a send to a topic is atomic
	entities       map[string]*Entity // by key
	clock          *clock
	lockClock      *clock // is clock, unless the broker is directed
	director       Director
	meter          meter
	deadLetterHops int // how many calls of forwardDeadLetter are under way
}

// New creates the entities in cfg. If observe is not nil, it is called with each
// event in order, while the broker is locked: it must be quick and not call back.
func New(cfg Config, observe func(Event)) (*Broker, error) {
	b := &Broker{observe: observe}
	b.clock = newClock(&b.mu)
	b.lockClock, b.meter.clock = b.clock, b.clock
	if _, err := b.Apply(cfg); err != nil {
		b.Close()
		return nil, err
	}
	return b, nil
}

// key is the form in which two spellings of a path are equal.
func key(path string) string {
	return strings.ToLower(strings.Trim(path, "/"))
}

// Entity finds a queue, a topic, a "topic/Subscriptions/name", or the
// "/$DeadLetterQueue" of a queue or subscription, in any letter case.
func (b *Broker) Entity(path string) (*Entity, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if e, ok := b.entities[key(path)]; ok {
		return e, nil
	}
	if strings.Contains(key(path), "/$transfer") {
		return nil, fmt.Errorf("%w transfer dead-letter queues", ErrUnsupported)
	}
	return nil, notFound(path)
}

func notFound(path string) error {
	// The JavaScript SDK knows this error by Azure's words, "the messaging entity … could not be found".
	return fmt.Errorf("%w: the messaging entity %q could not be found on the local bus: check the name, or add it to emulator.json", ErrNotFound, path)
}

// Started returns when the broker was created.
func (b *Broker) Started() time.Time { return b.clock.started }

// Now returns the time by the broker's clock.
func (b *Broker) Now() time.Time {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.clock.now()
}

// Advance moves the broker's clock forward, and does all that falls due on the way, in order.
func (b *Broker) Advance(d time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.clock.advance(d)
}

// Throttle makes every send fail with ErrBusy until it is turned off.
func (b *Broker) Throttle(on bool) { b.throttled.Store(on) }

// Throttled reports whether the broker is throttling.
func (b *Broker) Throttled() bool { return b.throttled.Load() }

// Close stops the broker's clock. Stop its clients first.
func (b *Broker) Close() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.clock.stop()
	b.lockClock.stop()
}

// signal wakes everyone who waits for a change. The broker's lock guards it.
type signal struct{ changed chan struct{} }

func (s *signal) wait() <-chan struct{} {
	if s.changed == nil {
		s.changed = make(chan struct{})
	}
	return s.changed
}

func (s *signal) notify() {
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}
