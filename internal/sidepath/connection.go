package sidepath

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/sbfunc/sbfunc/internal/app"
)

// maxSenders bounds the links kept open, since callers choose the reply queues.
const maxSenders = 64

// connection is one SDK client and its links. A broken one is replaced whole.
type connection struct {
	client   *azservicebus.Client
	receiver *link[*azservicebus.Receiver]

	mu      sync.Mutex
	senders *simplelru.LRU[string, *link[*azservicebus.Sender]]

	// tries are the calls that are using the connection.
	tries sync.WaitGroup
}

func newConnection(f app.Function) (*connection, error) {
	// The SDK repairs a link only when it retries, so allow it one quick retry.
	client, err := f.Connection.NewClient(&azservicebus.ClientOptions{
		ApplicationID: "sbfunc",
		RetryOptions:  azservicebus.RetryOptions{MaxRetries: 1, RetryDelay: 20 * time.Millisecond},
	})
	if err != nil {
		return nil, err
	}
	// The receiver takes no messages, because nothing asks it for any.
	receiver, err := f.Entity.NewReceiver(client)
	if err != nil {
		return nil, err
	}
	senders, err := simplelru.NewLRU(maxSenders, func(_ string, evicted *link[*azservicebus.Sender]) { go evicted.close() })
	return &connection{client: client, receiver: &link[*azservicebus.Receiver]{value: receiver}, senders: senders}, err
}

func (c *connection) send(ctx context.Context, entity string, message *azservicebus.Message) error {
	sender, err := c.sender(entity)
	if err != nil {
		return err
	}
	err = sender.use(func(s *azservicebus.Sender) error { return s.SendMessage(ctx, message, nil) })
	if !sender.attached.Load() { // so that bad addresses do not crowd out good ones
		c.mu.Lock()
		defer c.mu.Unlock()
		if cached, _ := c.senders.Peek(strings.ToLower(entity)); cached == sender {
			c.senders.Remove(strings.ToLower(entity))
		}
	}
	return err
}

func (c *connection) sender(entity string) (*link[*azservicebus.Sender], error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if sender, ok := c.senders.Get(strings.ToLower(entity)); ok {
		return sender, nil
	}
	s, err := c.client.NewSender(entity, nil)
	if err != nil {
		return nil, err
	}
	sender := &link[*azservicebus.Sender]{value: s}
	c.senders.Add(strings.ToLower(entity), sender)
	return sender, nil
}

// retire closes a replaced connection once the calls on it have ended.
func (c *connection) retire() {
	c.tries.Wait()
	_ = within(context.Background(), tryTimeout, c.client.Close) // it is thought broken already
}

// link guards one of the SDK's senders or receivers.
type link[T interface{ Close(context.Context) error }] struct {
	value    T
	attached atomic.Bool
	mu       sync.RWMutex
}

// use calls f. Until one call has reached the broker, calls take turns: the SDK
// would attach a link for each, and leak all but the last.
func (l *link[T]) use(f func(T) error) error {
	if !l.attached.Load() {
		l.mu.Lock()
		if !l.attached.Load() {
			defer l.mu.Unlock()
			err := f(l.value)
			l.attached.Store(err == nil || hasCode(err, azservicebus.CodeLockLost))
			return err
		}
		l.mu.Unlock()
	}
	l.mu.RLock()
	defer l.mu.RUnlock()
	return f(l.value)
}

// close waits for the calls in progress. A later one fails, and is tried again.
func (l *link[T]) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = within(context.Background(), tryTimeout, l.value.Close) // at worst it goes with its connection
}
