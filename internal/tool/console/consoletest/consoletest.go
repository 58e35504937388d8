// Package consoletest starts a console on a local bus, for its tests over HTTP and in a browser.
package consoletest

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/tool/console"
	"github.com/sbfunc/sbfunc/internal/tool/inprocess"
	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/bustest"
	"github.com/sbfunc/sbfunc/internal/tool/messages"
)

// Patience is how long any wait lasts before it fails the test. It suits a loaded machine.
const Patience = 90 * time.Second

var entities = localbus.Config{
	Queues: []localbus.Queue{
		{Name: "orders"}, {Name: "orders-retry", RequiresDuplicateDetection: true}, {Name: "emails"}, {Name: "replies", RequiresSession: true},
	},
	Topics: []localbus.Topic{{Name: "events", Subscriptions: []localbus.Subscription{{Name: "billing"}}}},
}

var appFiles = map[string]string{
	"host.json":                 `{"version": "2.0", "customHandler": {"description": {"defaultExecutablePath": "handler"}}}`,
	"local.settings.json":       `{"Values": {"Bus": "Endpoint=sb://127.0.0.1:1;SharedAccessKeyName=a;SharedAccessKey=b;UseDevelopmentEmulator=true", "SBFUNC_ORDERS_RETRY_QUEUE": "orders-retry"}}`,
	"Orders/function.json":      trigger(`"queueName": "orders"`),
	"OrdersRetry/function.json": trigger(`"queueName": "orders-retry"`),
	"Emails/function.json":      trigger(`"queueName": "emails"`),
	"Billing/function.json":     trigger(`"topicName": "events", "subscriptionName": "billing"`),
}

func trigger(entity string) string {
	return fmt.Sprintf(`{"bindings": [{"type": "serviceBusTrigger", "direction": "in", "name": "message", "connection": "Bus", "dataType": "binary", %s}]}`, entity)
}

// Rig is a console for an app whose functions do not run: Orders, with a retry queue,
// Emails, and Billing, which listens on a subscription.
type Rig struct {
	*console.Console
	Origin, Token string
	Where         messages.Where
	Bus           *localbus.Bus
	Client        *azservicebus.Client
	HTTP          *http.Client // reaches the console
	LastNote      atomic.Value // what the console last said on the terminal

	t        testing.TB
	entities localbus.Config
	listen   func(network, address string) (net.Listener, error) // nil on loopback
	ahead    atomic.Int64                                        // the console's clock, in nanoseconds
}

// Start also points the user's cache folder at a temporary one, so its tests cannot be parallel.
func Start(t testing.TB, readOnly bool) *Rig {
	t.Helper()
	return (&Rig{t: t}).start(readOnly)
}

// Simulate runs test with a rig on a network in memory, under the rules of [synctest.Test]. Its clock jumps ahead whenever everything waits.
func Simulate(t *testing.T, test func(*testing.T, *Rig)) {
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(func() { time.Sleep(time.Hour) }) // calls whose callers have left run on until their deadlines
		network := new(inprocess.Network)
		r := &Rig{t: t, listen: network.Listen, Where: messages.Where{Dial: network.Dial}}
		test(t, r.start(false))
	})
}

func (r *Rig) start(readOnly bool) *Rig {
	t := r.t
	t.Helper()
	cache := t.TempDir()
	for _, name := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		t.Setenv(name, cache)
	}
	r.entities, r.HTTP = entities, &http.Client{Transport: &http.Transport{DialContext: r.Where.Dial}}
	t.Cleanup(r.HTTP.CloseIdleConnections)
	r.startBus("")
	r.Where.Dir, r.Where.Connection = t.TempDir(), r.Bus.ConnectionString()
	for name, text := range appFiles {
		r.write(name, text)
	}

	var err error
	r.Console, err = console.Start(console.Options{
		Address: "127.0.0.1:0", ReadOnly: readOnly, Listen: r.listen, Notify: func(note string) { r.LastNote.Store(note) },
		Now: func() time.Time { return time.Now().Add(time.Duration(r.ahead.Load())) },
	})
	must(t, err)
	t.Cleanup(r.Close)
	must(t, r.Load(r.Where))
	r.Origin, r.Token, _ = strings.Cut(r.URL(), "/?token=")
	return r
}

// AddFunction gives the bus a queue, and the app a function that listens on it.
func (r *Rig) AddFunction(name string, queue localbus.Queue) {
	r.t.Helper()
	r.entities.Queues = append(slices.Clip(r.entities.Queues), queue)
	_, err := r.Bus.Apply(r.entities)
	must(r.t, err)
	r.write(name+"/function.json", trigger(fmt.Sprintf(`"queueName": %q, "isSessionsEnabled": %t`, queue.Name, queue.RequiresSession)))
	must(r.t, r.Load(r.Where))
}

func (r *Rig) write(name, text string) {
	r.t.Helper()
	path := filepath.Join(r.Where.Dir, name)
	must(r.t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(r.t, os.WriteFile(path, []byte(text), 0o644))
}

// Advance moves the console's clock on, so that what it has read grows old.
func (r *Rig) Advance(d time.Duration) { r.ahead.Add(int64(d)) }

// StartBusAgain starts an empty bus at the address of the one that the test has closed.
func (r *Rig) StartBusAgain() {
	r.t.Helper()
	r.startBus(r.Bus.AMQPAddr())
}

func (r *Rig) startBus(address string) {
	r.t.Helper()
	bus, err := localbus.Start(r.entities, localbus.Options{AMQPAddr: address, Listen: r.listen})
	must(r.t, err)
	r.t.Cleanup(func() { _ = bus.Close() })
	var options azservicebus.ClientOptions
	if dial := r.Where.Dial; dial != nil {
		options.NewWebSocketConn = func(ctx context.Context, _ azservicebus.NewWebSocketConnArgs) (net.Conn, error) {
			return dial(ctx, "tcp", bus.AMQPAddr())
		}
	}
	r.Bus, r.Client = bus, bustest.Connect(r.t, bus, &options)
}

func (r *Rig) context() context.Context {
	ctx, cancel := context.WithTimeout(r.t.Context(), Patience)
	r.t.Cleanup(cancel)
	return ctx
}

// Await fails the test unless the condition comes true within Patience. It asks less often as the wait grows.
func Await(t testing.TB, what string, condition func() bool) {
	t.Helper()
	const shortest, longest = 20 * time.Millisecond, time.Second
	for start := time.Now(); !condition(); time.Sleep(min(max(time.Since(start)/3, shortest), longest)) {
		if time.Since(start) > Patience {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
