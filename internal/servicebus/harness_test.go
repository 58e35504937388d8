package servicebus

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/google/uuid"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/bustest"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/faultproxy"
)

const (
	requests = "requests"
	replies  = "replies"
	sessions = "sessions"
	// partitioned has duplicate detection too.
	partitioned = "partitioned"
	// linksEach is what the SDK attaches for a sender or a receiver: its own link, and two for management.
	linksEach = 3
	patience  = 90 * time.Second
)

func numbered(i int) string { return fmt.Sprint("replies-", i) }

// rig is a side path that reaches a bus through a proxy.
type rig struct {
	*SidePath
	t     *testing.T
	ctx   context.Context
	bus   *localbus.Bus
	proxy *faultproxy.Proxy
	// tried counts the calls to the broker.
	tried atomic.Int64

	mu     sync.Mutex
	events []broker.Event
	// tries ends the tries that are under way.
	tries  context.Context
	expire context.CancelFunc
}

func newRig(t *testing.T) *rig {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	r := &rig{t: t, ctx: ctx}
	queues := []localbus.Queue{{Name: requests, LockDuration: 5 * time.Minute}, {Name: replies}, {Name: sessions, RequiresSession: true},
		{Name: partitioned, EnablePartitioning: true, RequiresDuplicateDetection: true}}
	for i := range 3 * maxSenders {
		queues = append(queues, localbus.Queue{Name: numbered(i)})
	}
	var err error
	r.bus, err = localbus.Start(localbus.Config{Queues: queues}, localbus.Options{Observer: func(e broker.Event) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.events = append(r.events, e)
	}})
	r.must(err)
	t.Cleanup(func() { _ = r.bus.Close() })
	r.proxy = faultproxy.Start(t, r.bus.ConnectionString())
	connection, err := app.ParseConnection("test", r.proxy.ConnectionString)
	r.must(err)
	r.SidePath, err = NewSidePath(connection, app.Entity{Name: requests}, func(context.Context) *slog.Logger {
		return slog.New(slog.NewTextHandler(t.Output(), nil))
	})
	r.must(err)
	r.tries, r.expire = context.WithCancel(context.Background())
	r.withTimeout = r.onDemand
	t.Cleanup(r.Close)
	return r
}

// onDemand lets no try time out by the clock, or a busy machine would pass for a stalled connection.
func (r *rig) onDemand(parent context.Context, _ time.Duration) (context.Context, context.CancelFunc) {
	r.tried.Add(1)
	r.mu.Lock()
	defer r.mu.Unlock()
	ctx, cancel := context.WithCancel(parent)
	context.AfterFunc(r.tries, cancel)
	return timedOut{ctx, r.tries}, cancel
}

type timedOut struct {
	context.Context
	tries context.Context
}

func (c timedOut) Err() error {
	if c.Context.Err() != nil && c.tries.Err() != nil {
		return context.DeadlineExceeded
	}
	return c.Context.Err()
}

// timeOut makes the tries that are under way time out.
func (r *rig) timeOut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.expire()
	r.tries, r.expire = context.WithCancel(context.Background())
}

// timeOutWhenDropped times tries out once the proxy has swallowed more than it has now.
func (r *rig) timeOutWhenDropped() {
	before := r.proxy.Dropped()
	go func() {
		r.eventually(func() bool { return r.proxy.Dropped() > before })
		r.timeOut()
	}()
}

// lock returns the tokens of n new messages, received on another connection as the
// host's are. That connection is then closed, so the bus counts only the side path's links.
func (r *rig) lock(n int) []uuid.UUID {
	r.t.Helper()
	client := bustest.Connect(r.t, r.bus, nil)
	sender, err := client.NewSender(requests, nil)
	r.must(err)
	receiver, err := client.NewReceiverForQueue(requests, nil)
	r.must(err)
	var tokens []uuid.UUID
	for range n {
		r.must(sender.SendMessage(r.ctx, &azservicebus.Message{}, nil))
		messages, err := receiver.ReceiveMessages(r.ctx, 1, nil)
		r.must(err)
		tokens = append(tokens, messages[0].LockToken)
	}
	r.must(client.Close(r.ctx))
	return tokens
}

// seen returns the messages to which something has happened on an entity.
func (r *rig) seen(entity string, kind broker.EventKind) []broker.Message {
	r.mu.Lock()
	defer r.mu.Unlock()
	var messages []broker.Message
	for _, e := range r.events {
		if e.Entity == entity && e.Kind == kind {
			messages = append(messages, e.Message)
		}
	}
	return messages
}

func (r *rig) send(ctx context.Context, entity string, m *message.Message) error {
	_, err := r.Send(ctx, entity, m)
	return err
}

func (r *rig) reply(entity, id string) error {
	return r.send(r.ctx, entity, &message.Message{MessageID: id})
}

func (r *rig) hasReply(entity, id string) bool {
	return slices.ContainsFunc(r.seen(entity, broker.Enqueued), func(m broker.Message) bool { return m.MessageID == id })
}

// together makes n calls at once, and wants each to succeed.
func (r *rig) together(n int, call func(i int) error) {
	var calls sync.WaitGroup
	for i := range n {
		calls.Go(func() {
			if err := call(i); err != nil {
				r.t.Errorf("call %d: %v", i, err)
			}
		})
	}
	calls.Wait()
}

func (r *rig) awaitOpen(wantConnections, wantLinks int) {
	r.t.Helper()
	var connections, links int
	if !r.eventually(func() bool {
		connections, links = r.bus.Open()
		return connections == wantConnections && links == wantLinks
	}) {
		r.t.Fatalf("the bus has %d connections and %d links, want %d and %d", connections, links, wantConnections, wantLinks)
	}
}

func (r *rig) eventually(condition func() bool) bool {
	for !condition() {
		if r.ctx.Err() != nil {
			return false
		}
		time.Sleep(5 * time.Millisecond)
	}
	return true
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}
