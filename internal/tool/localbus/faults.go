package localbus

import (
	"time"

	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
)

// StandardCredits is how many messages the Standard tier lets a namespace send, receive and peek in a second.
const StandardCredits = broker.StandardCredits

// Throttle makes sends and management calls fail with com.microsoft:server-busy until it is turned off.
func (b *Bus) Throttle(on bool) { b.broker.Throttle(on) }

// LimitCredits allows so many messages to be sent, received and peeked in a second, or any number if it
// is 0. Past that, sends and peeks fail with com.microsoft:server-busy, and receivers wait.
func (b *Bus) LimitCredits(perSecond int) { b.broker.LimitCredits(perSecond) }

// Usage returns the credits spent and the calls throttled so far. It counts with or without a limit.
func (b *Bus) Usage() broker.Usage { return b.broker.Usage() }

// LimitUnsettled detaches any link that takes more locked messages than this. The default is 5,000.
func (b *Bus) LimitUnsettled(messages int) { b.amqp.LimitUnsettled(messages) }

// Advance moves the bus's clock forward, and returns when all that fell due has happened: locks, schedules,
// expiry, duplicate windows and credits. From then on, the bus's dates are that far ahead of its clients'.
func (b *Bus) Advance(d time.Duration) { b.broker.Advance(d) }

// Now returns the time by the bus's clock.
func (b *Bus) Now() time.Time { return b.broker.Now() }

// ExpireLocks ends every message lock and session lock on an entity, as if its time had run out.
func (b *Bus) ExpireLocks(path string) error {
	entity, err := b.broker.Entity(path)
	if err != nil {
		return err
	}
	entity.ExpireLocks()
	return nil
}

// Open returns the number of open AMQP connections, and of links on them.
func (b *Bus) Open() (connections, links int) { return b.amqp.Open() }

// Direct is [broker.Broker.Direct]. Call it before any client connects.
func (b *Bus) Direct(d broker.Director) { b.broker.Direct(d) }

// NextDue returns the first time at which the bus has something to do, if there is one.
func (b *Bus) NextDue() (due time.Time, ok bool) { return b.broker.NextDue() }

// Census counts, at one instant, each entity that holds a message.
func (b *Bus) Census() []broker.Count { return b.broker.Census() }
