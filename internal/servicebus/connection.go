package servicebus

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/go-amqp"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/servicebus/legible"
)

// maxSenders bounds the links kept open, since callers choose the reply queues.
const maxSenders = 64

// connection is one SDK client and its links. A broken one is replaced whole.
type connection struct {
	client   *azservicebus.Client
	receiver *link[*azservicebus.Receiver]

	mu      sync.Mutex
	senders *simplelru.LRU[string, *sender]
	// untried senders stay out of the cache, so that bad addresses evict no good one.
	untried map[string]*sender

	// tries are the calls that are using the connection.
	tries sync.WaitGroup
	// hangUp closes the client's socket, and any that it dials later.
	hangUp func()
}

type sender = link[*azservicebus.Sender]

func newConnection(a account, entity app.Entity) (*connection, error) {
	dial, hangUp := withHangUp(legible.DialToPeek(a.Connection))
	client, err := a.newHandlerClient(dial)
	if err != nil {
		return nil, err
	}
	c := &connection{client: client, hangUp: hangUp, untried: map[string]*sender{}}
	if entity.Name != "" {
		// The receiver takes no messages, because nothing asks it for any.
		receiver, err := NewReceiver(client, entity)
		if err != nil {
			return nil, err
		}
		c.receiver = &link[*azservicebus.Receiver]{value: receiver, calls: newGate()}
	}
	c.senders, err = simplelru.NewLRU(maxSenders, func(_ string, evicted *sender) { go evicted.close() })
	return c, err
}

func (c *connection) useSender(entity string, f func(*azservicebus.Sender) error) error {
	s, err := c.sender(entity)
	if err != nil {
		return err
	}
	defer c.keepIfAttached(entity, s)
	return s.use(f)
}

func (c *connection) hasSender(entity string) bool {
	key := strings.ToLower(entity)
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.senders.Contains(key) || c.untried[key] != nil
}

func (c *connection) sender(entity string) (*sender, error) {
	key := strings.ToLower(entity)
	c.mu.Lock()
	defer c.mu.Unlock()
	if s, ok := c.senders.Get(key); ok {
		return s, nil
	}
	if c.untried[key] == nil {
		s, err := c.client.NewSender(entity, nil)
		if err != nil {
			return nil, err
		}
		c.untried[key] = &sender{value: s, calls: newGate()}
	}
	return c.untried[key], nil
}

// keepIfAttached ends a new sender's trial.
func (c *connection) keepIfAttached(entity string, s *sender) {
	key := strings.ToLower(entity)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.untried[key] != s {
		return
	}
	delete(c.untried, key)
	if s.attached.Load() {
		c.senders.Add(key, s)
	} else {
		go s.close()
	}
}

// brokenBy reports whether later calls could fail as this one did. If the broker ends a link
// or a connection with a lasting condition, the SDK never reconnects, and repeats it to every call.
func (c *connection) brokenBy(err error) bool {
	switch {
	case hasCode(err, azservicebus.CodeConnectionLost):
		return Passing(err)
	case hasCode(err, azservicebus.CodeUnauthorizedAccess):
		return !c.hasLinks() // or only one entity has refused
	}
	return severed(err) || hasType[*amqp.LinkError](err)
}

func (c *connection) hasLinks() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.senders.Len() > 0 || c.receiver != nil && c.receiver.attached.Load()
}

// retire closes a replaced connection once the calls on it have ended.
func (c *connection) retire() {
	c.tries.Wait()
	_ = within(context.Background(), closeTimeout, c.client.Close) // it is thought broken already
	// The SDK's Close can wait behind a call that has outlived its try.
	c.hangUp()
}

// withHangUp returns a dialer that has no open socket once hangUp has been called.
func withHangUp(dial legible.Dialer) (_ legible.Dialer, hangUp func()) {
	alive, hangUp := context.WithCancel(context.Background())
	return func(ctx context.Context, args azservicebus.NewWebSocketConnArgs) (net.Conn, error) {
		conn, err := dial(ctx, args)
		if err != nil {
			return nil, err
		}
		return watchedConn{conn, context.AfterFunc(alive, func() { _ = conn.Close() })}, nil
	}, hangUp
}

// watchedConn lets go of a socket that the SDK closes itself, as when it reconnects.
type watchedConn struct {
	net.Conn
	unwatch func() bool
}

func (c watchedConn) Close() error {
	c.unwatch()
	return c.Conn.Close()
}

// errUnwanted ends a call that has attached its link, and whose caller has left.
var errUnwanted = errors.New("the caller has given up")

// link guards one of the SDK's senders or receivers.
type link[T interface{ Close(context.Context) error }] struct {
	value    T
	attached atomic.Bool
	calls    gate
}

// use calls f. Until one call has reached the broker, calls take turns: the SDK
// would attach a link for each, and leak all but the last.
func (l *link[T]) use(f func(T) error) error {
	if !l.attached.Load() {
		l.calls.enterAlone()
		if !l.attached.Load() {
			defer l.calls.leaveAlone()
			err := f(l.value)
			l.attached.Store(err == nil || hasCode(err, azservicebus.CodeLockLost) || errors.Is(err, errUnwanted))
			return err
		}
		l.calls.leaveAlone()
	}
	l.calls.enter()
	defer l.calls.leave()
	return fromOldLink(f(l.value))
}

// close waits for the calls in progress. A later one fails, and is tried again.
func (l *link[T]) close() {
	l.calls.enterAlone()
	defer l.calls.leaveAlone()
	_ = within(context.Background(), tryTimeout, l.value.Close) // at worst it goes with its connection
}
