package broker

import (
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/tidwall/btree"
)

// Kind is the sort of an entity.
type Kind string

// The kinds of entity.
const (
	KindQueue           Kind = "queue"
	KindTopic           Kind = "topic"
	KindSubscription    Kind = "subscription"
	KindDeadLetterQueue Kind = "dead-letter queue"
)

// Entity is a queue, a topic, a subscription or a dead-letter queue.
type Entity struct {
	broker  *Broker
	kind    Kind
	path    string
	created time.Time

	// Apply changes these.
	settings        Queue
	updated         time.Time
	subscriptions   []*Entity      // of a topic
	rules           []compiledRule // of a subscription
	dropOnRuleError bool           // of a subscription
	deadLetters     *Entity        // of a queue or subscription
	parent          *Entity        // of a subscription or dead-letter queue
	retired         bool
	reshaped        signal

	numbered map[int64]int64 // how many sequence numbers each partition has given
	keyless  int64           // counts the messages that could go to any partition
	peeks    int             // counts the peeks that any partition could answer

	messages  index // scheduled, available, locked and deferred
	scheduled int
	size      int64 // in bytes; see account
	history   history

	plain       *lane                    // all messages, unless the entity requires sessions
	sessions    btree.Map[string, *lane] // those with messages, state or a holder
	free        btree.Map[int64, *lane]  // sessions with messages and no holder, by their oldest message
	sessionFree signal
}

func newEntity(b *Broker, kind Kind, settings Queue) *Entity {
	now := b.clock.now()
	return &Entity{
		broker: b, kind: kind, path: settings.Name, created: now, settings: settings, updated: now,
		history:  history{ids: map[string]struct{}{}},
		plain:    newLane(""),
		numbered: map[int64]int64{},
	}
}

// index orders entries by sequence number.
type index = btree.Map[int64, *entry]

// A lane is a line of messages that receivers take in order: a session, or a whole entity without sessions.
type lane struct {
	available btree.Map[int64, *entry] // by turn
	locked    map[uuid.UUID]*entry
	arrival   signal

	// The rest is for sessions.
	id       string
	messages index // available, locked and deferred
	state    []byte
	stateSet time.Time
	holder   *Session
	freeKey  int64 // its key in Entity.free, or 0
}

func newLane(id string) *lane {
	return &lane{id: id, locked: map[uuid.UUID]*entry{}}
}

// An entry is a stored message.
type entry struct {
	Message
	bytes int    // what it added to the entity's size
	lane  *lane  // nil while scheduled
	alarm *alarm // ends its present state: the schedule, the time to live or the lock
}

// Path returns the entity's path as configured.
func (e *Entity) Path() string { return e.path }

func (e *Entity) notAllowed(why string) error {
	return fmt.Errorf("%w: %s %q %s", ErrNotAllowed, e.kind, e.Path(), why)
}

// keep makes an entry that counts towards the entity's size until it is removed.
func (e *Entity) keep(m Message) *entry {
	n := &entry{Message: m, bytes: m.size()}
	e.messages.Set(m.SequenceNumber, n)
	e.account(n.bytes)
	if n.Scheduled {
		e.scheduled++
	}
	return n
}

// store adds a numbered message to the entity.
func (e *Entity) store(m Message) {
	n := e.keep(m)
	n.lane = e.plain
	e.emit(Enqueued, m)
	if e.settings.RequiresSession {
		n.lane = e.session(m.SessionID)
		n.lane.messages.Set(m.SequenceNumber, n)
		if !m.HasSession() { // it came through a topic or a forward, so its sender cannot be told
			e.deadLetterBecause(n, "Session id is null.", "The entity requires sessions, and the message has no session id.")
			return
		}
	}
	e.offer(n)
}

// offer makes an unlocked entry available until its time to live ends, unless it is deferred.
func (e *Entity) offer(n *entry) {
	if n.Deferred {
		return
	}
	if expiry, expires := e.expiry(n); expires {
		if !expiry.After(e.broker.clock.now()) {
			e.expire(n)
			return
		}
		n.alarm = e.broker.clock.at(expiry, func() { e.expire(n) })
	}
	n.lane.available.Set(turn(n.SequenceNumber), n)
	n.lane.arrival.notify()
	e.refile(n.lane)
}

func (e *Entity) expiry(n *entry) (when time.Time, expires bool) {
	return n.EnqueuedTime.Add(n.TimeToLive), n.TimeToLive > 0 && e.kind != KindDeadLetterQueue
}

func (e *Entity) expire(n *entry) {
	if e.settings.DeadLetteringOnMessageExpiration {
		e.deadLetterBecause(n, "TTLExpiredException", "The message's time to live ended.")
		return
	}
	e.emit(Expired, n.Message)
	e.remove(n)
}

func (e *Entity) deadLetterBecause(n *entry, reason, description string) {
	n.amend(map[string]any{DeadLetterReason: reason, DeadLetterDescription: description})
	e.deadLetter(n)
}

func (e *Entity) deadLetter(n *entry) {
	e.emit(DeadLettered, n.Message)
	e.remove(n)
	n.Deferred = false
	if !e.forwardDeadLetter(n.Message) {
		e.deadLetters.store(n.Message)
	}
}

// remove forgets an entry, in whatever state it is.
func (e *Entity) remove(n *entry) {
	e.unlock(n)
	if _, held := e.messages.Delete(n.SequenceNumber); held {
		e.account(-n.bytes)
		if n.Scheduled {
			e.scheduled--
		}
	}
	if n.lane != nil {
		n.lane.available.Delete(turn(n.SequenceNumber))
		n.lane.messages.Delete(n.SequenceNumber)
		e.refile(n.lane)
	}
}
