package broker

import (
	"maps"
	"slices"
	"time"
)

// Apply makes cfg the broker's entities. Those that remain keep their messages, and those that do
// not lose them: it returns how many, by path. After an error, nothing has changed.
func (b *Broker) Apply(cfg Config) (lost map[string]int, err error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	c := change{broker: b, unclaimed: b.entities}
	b.entities = map[string]*Entity{}
	for _, q := range cfg.Queues {
		c.placeWithDeadLetters(KindQueue, q)
	}
	for _, t := range cfg.Topics {
		topic := c.place(KindTopic, t.settings())
		topic.subscriptions = nil
		for _, s := range t.Subscriptions {
			e := c.placeWithDeadLetters(KindSubscription, s.settings(t))
			e.parent, e.dropOnRuleError = topic, s.DropOnRuleError
			e.rules, _ = compileRules(s.Rules) // Validate has tried them
			topic.subscriptions = append(topic.subscriptions, e)
		}
	}
	return c.finish(), nil
}

// A change is one call of Apply.
type change struct {
	broker    *Broker
	unclaimed map[string]*Entity // the old entities that the new ones have not taken over
	reshaped  []*Entity          // kept, but now received from in another way
}

func (c *change) place(kind Kind, settings Queue) *Entity {
	k := key(settings.Name)
	settings = settings.withDefaults()
	e, ok := c.unclaimed[k]
	if ok && e.kind == kind {
		delete(c.unclaimed, k)
	} else {
		e = newEntity(c.broker, kind, settings)
	}
	if old := e.settings; old != settings {
		if old.RequiresSession != settings.RequiresSession || old.ForwardTo == "" && settings.ForwardTo != "" {
			c.reshaped = append(c.reshaped, e)
		}
		e.settings, e.updated = settings, c.broker.clock.now()
		e.forgetOldIDs()
	}
	c.broker.entities[k] = e
	return e
}

func (c *change) placeWithDeadLetters(kind Kind, settings Queue) *Entity {
	e := c.place(kind, settings)
	e.deadLetters = c.place(KindDeadLetterQueue, Queue{Name: settings.Name + "/$DeadLetterQueue", LockDuration: settings.LockDuration})
	e.deadLetters.parent = e
	return e
}

// finish moves messages, which has to wait until every destination is in place.
func (c *change) finish() (lost map[string]int) {
	lost = map[string]int{}
	for _, e := range c.unclaimed {
		if count := e.messages.Len(); count > 0 {
			lost[e.path] = count
		}
		e.retire()
	}
	// All are emptied first, because one may forward to another.
	held := make([][]Message, len(c.reshaped))
	for i, e := range c.reshaped {
		held[i] = e.vacate()
	}
	for i, e := range c.reshaped {
		for _, m := range held[i] {
			e.route(m)
		}
	}
	return lost
}

// vacate ends the entity's links and locks, and takes out all but its scheduled messages.
func (e *Entity) vacate() []Message {
	var messages []Message
	for _, n := range e.messages.Values() {
		if !n.Scheduled {
			e.emit(Removed, n.Message)
			e.remove(n)
			messages = append(messages, n.Message)
		}
	}
	e.endSessions(Released)
	e.reshaped.notify()
	e.plain.arrival.notify()
	return messages
}

func (e *Entity) retire() {
	e.retired = true
	e.vacate()
	for _, scheduled := range e.messages.Values() {
		e.remove(scheduled)
	}
	e.history.alarm.cancel()
}

// Reshaped is closed when Apply removes the entity, or changes how it is received from.
// Whoever uses the entity must then look it up again.
func (e *Entity) Reshaped() <-chan struct{} {
	e.broker.mu.Lock()
	defer e.broker.mu.Unlock()
	reshaped := e.reshaped.wait()
	if e.retired {
		e.reshaped.notify()
	}
	return reshaped
}

// Entities returns those of one kind, in the order of their paths.
func (b *Broker) Entities(kind Kind) []*Entity {
	b.mu.Lock()
	defer b.mu.Unlock()
	var found []*Entity
	for _, k := range slices.Sorted(maps.Keys(b.entities)) {
		if e := b.entities[k]; e.kind == kind {
			found = append(found, e)
		}
	}
	return found
}

// Description is an entity's settings and contents at one moment.
type Description struct {
	Kind             Kind
	Settings         Queue     // named by its path, with the defaults filled in
	Subscriptions    []*Entity // of a topic
	Rules            []Rule    // of a subscription
	DropOnRuleError  bool      // of a subscription
	Created, Updated time.Time

	Active      int // available, locked or deferred
	Scheduled   int
	DeadLetters int
	Size        int64 // in bytes, as the quota counts them
}

// Describe takes the same time however many messages the entity holds.
func (e *Entity) Describe() Description {
	e.broker.mu.Lock()
	defer e.broker.mu.Unlock()
	d := Description{
		Kind: e.kind, Settings: e.settings, Subscriptions: slices.Clone(e.subscriptions), DropOnRuleError: e.dropOnRuleError,
		Created: e.created, Updated: e.updated,
		Active: e.messages.Len() - e.scheduled, Scheduled: e.scheduled, Size: e.size,
	}
	for _, r := range e.rules {
		d.Rules = append(d.Rules, r.Rule)
	}
	if e.deadLetters != nil {
		d.DeadLetters = e.deadLetters.messages.Len()
	}
	return d
}
