package standalone_test

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/servicebus"
	"github.com/sbfunc/sbfunc/internal/settings"
	"github.com/sbfunc/sbfunc/internal/standalone"
	"github.com/sbfunc/sbfunc/internal/tool/inprocess"
	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/bustest"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/faultproxy"
	"github.com/sbfunc/sbfunc/trigger"
)

// These tests cover receiving, locks and stopping, through the SDK and the local bus.
// Those in tests/outcomes cover each outcome, and each kind of trigger.

func TestMain(m *testing.M) {
	inprocess.UseOneCore()
	m.Run()
}

const (
	queue, replyQueue, callersQueue, eventQueue = "orders", "replies", "callers", "events"
	// shortLock is for a simulation to wait out.
	shortLock = 4 * time.Second
)

// rig is a service on one queue. Change its fields, and then start it.
type rig struct {
	t        *testing.T
	bus      *localbus.Bus
	client   *azservicebus.Client
	proxy    *faultproxy.Proxy // between the service and the bus
	host     app.Host
	function settings.Function
	drain    time.Duration
	sender   pipeline.Sender // of replies: the side path if nil
	// gate is what the process of [rig.gated] waits for.
	gate chan struct{}

	service *standalone.Service
	stop    context.CancelFunc
	stopped chan struct{}

	mu     sync.Mutex
	events []broker.Event
	runs   []string
	log    strings.Builder
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newRig(t *testing.T, q localbus.Queue) *rig {
	t.Parallel()
	return newRigOn(t, net.Listen, new(net.Dialer).DialContext, q)
}

// simulate runs test on a rig in memory, whose clock jumps ahead whenever everything waits.
func simulate(t *testing.T, q localbus.Queue, test func(*testing.T, *rig)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(func() { time.Sleep(time.Hour) }) // for the calls whose callers have left
		network := new(inprocess.Network)
		test(t, newRigOn(t, network.Listen, network.Dial, q))
	})
}

func newRigOn(t *testing.T, listen func(string, string) (net.Listener, error), dial func(context.Context, string, string) (net.Conn, error), q localbus.Queue) *rig {
	r := &rig{t: t, drain: time.Hour, gate: make(chan struct{}), stopped: make(chan struct{})}
	q.Name = cmp.Or(q.Name, queue)
	r.bus = must(localbus.Start(localbus.Config{Queues: []localbus.Queue{q, {Name: replyQueue}, {Name: callersQueue}, {Name: eventQueue}}}, localbus.Options{Listen: listen, Observer: func(e broker.Event) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.events = append(r.events, e)
	}}))
	t.Cleanup(func() { _ = r.bus.Close() })
	r.proxy = faultproxy.StartOn(t, listen, dial, r.bus.ConnectionString())
	r.client = bustest.Connect(t, r.bus, &azservicebus.ClientOptions{
		NewWebSocketConn: func(ctx context.Context, _ azservicebus.NewWebSocketConnArgs) (net.Conn, error) {
			return dial(ctx, "tcp", r.bus.AMQPAddr())
		},
	})
	r.host = app.Host{MaxConcurrentCalls: 4, MaxConcurrentSessions: 2, SessionIdleTimeout: time.Minute}
	r.function = settings.Function{
		Function: app.Function{
			Name: "process", Entity: app.Entity{Name: queue}, Sessions: q.RequiresSession,
			Connection: must(app.ParseConnection("Bus", r.proxy.ConnectionString)),
		},
		Policy:             settings.Policy{RetryOnError: true, MaxAttempts: 5},
		FunctionTimeout:    24 * time.Hour,
		MaxAutoLockRenewal: app.Unlimited,
		MaxConcurrent:      100,
	}
	r.function.Connection.Dial = dial
	return r
}

func (r *rig) start(process pipeline.Process) {
	log := slog.New(slog.NewTextHandler(r, nil))
	side := must(servicebus.NewSidePath(r.function.Connection, r.function.Entity, pipeline.Logger))
	r.service = standalone.New(r.host, r.drain, log)
	r.service.Add(standalone.Trigger{Function: r.function.Function, Side: side, Pipeline: pipeline.New(pipeline.Config{
		Function: r.function, Sender: cmp.Or(r.sender, pipeline.Sender(side)), Destination: pipeline.Destination{Sender: side}, Log: log, Stopping: r.service.Working(),
		Process: func(ctx context.Context, data *trigger.Data) (any, error) {
			r.mu.Lock()
			r.runs = append(r.runs, data.MessageID())
			r.mu.Unlock()
			return process(ctx, data)
		},
	})})

	var ctx context.Context
	ctx, r.stop = context.WithCancel(r.t.Context())
	go func() {
		defer close(r.stopped)
		r.service.Serve(ctx)
	}()
	r.t.Cleanup(func() {
		<-r.stopped
		side.Close()
		if r.t.Failed() {
			r.t.Log(r.logged())
		}
	})
}

func succeed(context.Context, *trigger.Data) (any, error) { return nil, nil }

func (r *rig) gated(ctx context.Context, _ *trigger.Data) (any, error) {
	select {
	case <-r.gate:
	case <-r.t.Context().Done():
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	return nil, nil
}

// atMost returns a process that fails the test if more than limit of it run at once.
func (r *rig) atMost(limit int) pipeline.Process {
	var running atomic.Int64
	return func(context.Context, *trigger.Data) (any, error) {
		defer running.Add(-1)
		if n := running.Add(1); n > int64(limit) {
			r.t.Errorf("%d processes run at once, want %d at most", n, limit)
		}
		time.Sleep(2 * time.Millisecond)
		return nil, nil
	}
}

func (r *rig) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(line)
}

func (r *rig) logged() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.String()
}

// send puts a message in the session that its id begins with, if the function has sessions.
func (r *rig) send(ids ...string) {
	r.t.Helper()
	sender := must(r.client.NewSender(queue, nil))
	for _, id := range ids {
		m := &azservicebus.Message{MessageID: &id, Body: []byte(id)}
		if r.function.Sessions {
			m.SessionID = new(id[:1])
		}
		if err := sender.SendMessage(r.t.Context(), m, nil); err != nil {
			r.t.Fatal(err)
		}
	}
}

func (r *rig) ran() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.runs)
}

// that returns the ids of the messages to which something has happened, once for each time.
func (r *rig) that(kind broker.EventKind) (ids []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, e := range r.events {
		if e.Kind == kind {
			ids = append(ids, e.Message.MessageID)
		}
	}
	return ids
}

// taken counts the deliveries, but for those that the SDK sent straight back.
func (r *rig) taken() int { return len(r.that(broker.Delivered)) - len(r.that(broker.Released)) }

func (r *rig) deadLetter() *azservicebus.ReceivedMessage {
	r.await("a dead letter", func() bool { return len(r.that(broker.DeadLettered)) > 0 })
	receiver := must(servicebus.NewReceiver(r.client, app.Entity{Name: queue, DeadLetters: true}))
	return must(receiver.PeekMessages(r.t.Context(), 1, nil))[0]
}

func (r *rig) probe(path string) int {
	w := httptest.NewRecorder()
	r.service.Health(w, httptest.NewRequest(http.MethodGet, path, nil))
	return w.Code
}

func (r *rig) await(what string, condition func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (r *rig) awaitRuns(n int) {
	r.t.Helper()
	r.await("the runs", func() bool { return len(r.ran()) >= n })
}

func (r *rig) awaitCompleted(n int) {
	r.t.Helper()
	r.await("the completions", func() bool { return len(r.that(broker.Completed)) >= n })
}

func (r *rig) awaitLog(text string) {
	r.t.Helper()
	r.await(text, func() bool { return strings.Contains(r.logged(), text) })
}

func (r *rig) awaitReady(ready bool) {
	r.t.Helper()
	r.await("a change of readiness", func() bool { return (r.probe("/readyz") == http.StatusOK) == ready })
}

// want checks ids in any order.
func (r *rig) want(what string, got []string, want ...string) {
	r.t.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		r.t.Errorf("%s: %q, want %q", what, got, want)
	}
}

func (r *rig) wantNoDeliverySpent() {
	r.t.Helper()
	r.want("abandoned", r.that(broker.Abandoned))
	r.want("lost their locks", r.that(broker.LockExpired))
}
