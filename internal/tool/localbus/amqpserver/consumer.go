package amqpserver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/sbfunc/sbfunc/internal/format/amqp"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
)

const (
	sessionFilter      = "com.microsoft:session-filter"
	defaultSessionWait = time.Minute
	// .NET counts time in ticks of 100 ns, from the year 1.
	tick           = 100 * time.Nanosecond
	unixEpochTicks = 621355968000000000
)

// A consumer feeds a link from an entity, or from one of its sessions.
type consumer struct {
	out     *outgoing
	mode    broker.Mode
	entity  *broker.Entity
	session *broker.Session
	from    holder
	waiting bool
	held    map[uuid.UUID]struct{} // the locks that the link has not settled, of which some may have ended
}

// A holder has messages to receive: *broker.Entity or *broker.Session.
type holder interface {
	Take(broker.Mode) (broker.Message, <-chan struct{})
	TakeDeferred(broker.Mode, ...int64) ([]broker.Message, error)
	Settle(uuid.UUID, broker.Outcome, map[string]any) error
	KeepLocked(map[uuid.UUID]struct{})
}

func (l *link) openConsumer(ctx context.Context, entity *broker.Entity) error {
	c := &consumer{entity: entity, from: entity, held: map[uuid.UUID]struct{}{}}
	c.out = &outgoing{link: l, source: c}
	l.role = c.out
	if valueOf(l.request.SenderSettleMode) == amqp.SenderSettled {
		c.mode = broker.ReceiveAndDelete
	}
	filter, wantsSession := l.request.Source.Filter.Lookup(sessionFilter)
	if described, ok := filter.(amqp.Described); ok {
		filter = described.Value
	}
	switch {
	case !wantsSession:
		if err := entity.CanReceive(); err != nil {
			return err
		}
		l.answer(nil)
	case filter == nil:
		l.channel.conn.server.goroutines.Go(func() { c.awaitSession(ctx) })
	default:
		session, err := entity.AcceptSession(amqp.Text(filter))
		if err != nil {
			return err
		}
		c.hold(session)
	}
	return nil
}

// awaitSession answers the attach when a session is free, or when the client's timeout has passed.
func (c *consumer) awaitSession(ctx context.Context) {
	l, wait := c.out.link, defaultSessionWait
	if milliseconds, ok := amqp.Int(l.request.Properties.Get("com.microsoft:timeout")); ok {
		wait = time.Duration(milliseconds) * time.Millisecond
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	session, err := c.entity.AcceptNextSession(ctx)
	l.channel.conn.do(func() {
		switch {
		case l.ended && err == nil:
			session.Close()
		case l.ended, errors.Is(err, context.Canceled):
		case errors.Is(err, context.DeadlineExceeded):
			l.detach(errNoSession)
		case err != nil:
			l.detach(err)
		default:
			c.hold(session)
		}
	})
}

func (c *consumer) hold(session *broker.Session) {
	l := c.out.link
	c.session, c.from = session, session
	l.channel.conn.sessions[l.request.Name] = c
	lockedUntil, err := session.Renew() // the client's time starts with the answer
	if err != nil {
		l.detach(err)
		return
	}
	l.answer(func(a *amqp.Attach) {
		var id any = session.ID()
		if described, ok := a.Source.Filter.Get(sessionFilter).(amqp.Described); ok { // each SDK expects its own form back
			id = amqp.Described{Descriptor: described.Descriptor, Value: id}
		}
		a.Source.Filter = amqp.Map{{Key: amqp.Symbol(sessionFilter), Value: id}}
		a.Properties = amqp.Map{{Key: amqp.Symbol("com.microsoft:locked-until-utc"), Value: unixEpochTicks + lockedUntil.UnixNano()/int64(tick)}}
	})
	l.when(session.Done(), func() {
		l.detach(fmt.Errorf("%w: the lock on session %q expired", broker.ErrSessionLockLost, session.ID()))
	})
	c.out.pump()
}

func (c *consumer) deliverNext() bool {
	l := c.out.link
	m, retry := c.from.Take(c.mode)
	if retry != nil {
		if !c.waiting {
			c.waiting = true
			l.when(retry, func() {
				c.waiting = false
				c.out.pump()
			})
		}
		return false
	}
	id := l.channel.deliver(l.request.Handle, deliveryTag(m.LockToken), encodeMessage(m), c.mode == broker.ReceiveAndDelete)
	if c.mode == broker.PeekLock {
		l.channel.unsettled[id] = delivery{c, m.LockToken}
		c.held[m.LockToken] = struct{}{}
		c.limitHeld()
	}
	return true
}

// limitHeld does not count a lock that has expired, or was settled by its token over $management.
func (c *consumer) limitHeld() {
	l := c.out.link
	limit := int(l.channel.conn.server.maxUnsettled.Load())
	if len(c.held) <= limit {
		return
	}
	if c.from.KeepLocked(c.held); len(c.held) > limit {
		l.detach(fmt.Errorf("%w: the limit is %d", errUnsettled, limit))
	}
}

// deliveryTag is the lock token in the byte order of a .NET GUID.
func deliveryTag(token uuid.UUID) []byte {
	slices.Reverse(token[0:4])
	slices.Reverse(token[4:6])
	slices.Reverse(token[6:8])
	return token[:]
}

func (c *consumer) settle(token uuid.UUID, state any) error {
	var outcome broker.Outcome
	var changes amqp.Map
	switch s := state.(type) {
	case *amqp.Accepted:
		outcome = broker.Complete
	case *amqp.Released:
		outcome = broker.Release
	case *amqp.Rejected:
		outcome, changes = broker.DeadLetter, valueOf(s.Error).Info
	case *amqp.Modified:
		outcome, changes = broker.Abandon, s.Annotations
		if s.UndeliverableHere {
			outcome = broker.Defer
		}
	default:
		return unsupported("transactions or partial deliveries")
	}
	properties, err := decodeChanges(changes)
	if err != nil {
		return err
	}
	delete(c.held, token)
	return c.from.Settle(token, outcome, properties)
}

// close leaves message locks to expire, as Azure does: their tokens still work over $management.
// A session is freed at once.
func (c *consumer) close(clean bool) {
	l := c.out.link
	maps.DeleteFunc(l.channel.unsettled, func(_ uint32, d delivery) bool { return d.consumer == c })
	if c.session == nil {
		return
	}
	delete(l.channel.conn.sessions, l.request.Name)
	if clean {
		c.session.Close()
	} else {
		c.session.Expire()
	}
}
