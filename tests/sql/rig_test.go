//go:build servers && linux

package sql_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/faultproxy"
	"github.com/sbfunc/sbfunc/reply"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

const (
	payments = "payments"
	events   = "events"
	ledger   = "ledger"
)

// A rig is an app, its bus and its database. Each instance is sbfunc dev, which restarts a handler that dies.
type rig struct {
	*database
	*stack.Bus
	t          testing.TB
	bus        *localbus.Bus
	config     localbus.Config
	dir, files string
	// settings are those of the next instance.
	settings map[string]string

	mu sync.Mutex
	// arrived has what each entity has been sent, and left counts what has left it.
	arrived map[string][]broker.Message
	left    map[string]int
	// watch is called while the bus is locked, so before the handler hears of the event.
	watch func(broker.Event)
}

func newRig(t testing.TB, d *database, a stack.App) *rig {
	self, err := os.Executable()
	must(t, err)
	if len(a.Functions) == 0 {
		a.Functions = []stack.Function{{Name: "pay", Entity: payments}}
	}
	a.Handler = stack.Tool // only so that no other is built
	a.Host = map[string]any{"customHandler.description.defaultExecutablePath": self}
	a.Entities = append(a.Entities, stack.Entity{Path: events}, stack.Entity{Path: ledger})
	r := &rig{database: d, t: t, dir: a.Write(t), files: t.TempDir(), arrived: map[string][]broker.Message{}, left: map[string]int{}}

	r.config, err = localbus.LoadConfig(filepath.Join(r.dir, "emulator.json"))
	must(t, err)
	r.bus, err = localbus.Start(r.config, localbus.Options{Observer: r.observe})
	must(t, err)
	t.Cleanup(func() { _ = r.bus.Close() })
	r.Bus = stack.Connect(t, r.bus.ConnectionString())
	r.settings = map[string]string{
		stack.Connection: r.ConnectionString, connectionSetting: d.connection, driverSetting: d.driver, poolSetting: "8", filesSetting: r.files,
		"SBFUNC_REPLY": "true", "SBFUNC_DEFAULT_REPLY_QUEUE": stack.DefaultReplies,
	}
	return r
}

func (r *rig) observe(e broker.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch e.Kind {
	case broker.Enqueued:
		r.arrived[e.Entity] = append(r.arrived[e.Entity], e.Message)
	case broker.Completed, broker.DeadLettered:
		r.left[e.Entity]++
	}
	if r.watch != nil {
		r.watch(e)
	}
}

func (r *rig) onEvent(watch func(broker.Event)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.watch = watch
}

func (r *rig) got(entity string) []broker.Message {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.arrived[entity])
}

func (r *rig) settled(entity string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.left[entity]
}

// start starts an instance under the local host, or with none.
func (r *rig) start(standalone bool) *stack.Program {
	cmd := stack.Command(r.t, "dev", "--dir", r.dir, "--no-bus", fmt.Sprint("--standalone=", standalone))
	for _, name := range slices.Sorted(maps.Keys(r.settings)) {
		cmd.Env = append(cmd.Env, name+"="+r.settings[name])
	}
	instance := stack.Launch(r.t, cmd)
	instance.AwaitLine("Ready.")
	return instance
}

func (p payment) message(session string) *azservicebus.Message {
	m := &azservicebus.Message{MessageID: &p.ID, Body: p.body()}
	if session != "" {
		m.SessionID = &session
	}
	return m
}

// sendMany sends payments of 1 to 100 cents, each with an event, and returns their sum.
func (r *rig) sendMany(entity string, first, n int) (cents int64) {
	sender, err := r.Client.NewSender(entity, nil)
	must(r.t, err)
	defer sender.Close(r.t.Context())
	const atOnce = 500 // well within a batch's limit
	for end := first + n; first < end; first += atOnce {
		batch, err := sender.NewMessageBatch(r.t.Context(), nil)
		must(r.t, err)
		for i := first; i < min(first+atOnce, end); i++ {
			p := payment{ID: fmt.Sprint("p", i), Account: i % accounts, Cents: int64(1 + i*7%100), Tell: []string{events}}
			must(r.t, batch.AddMessage(p.message(""), nil))
			cents += p.Cents
		}
		must(r.t, sender.SendMessageBatch(r.t.Context(), batch, nil))
	}
	return cents
}

func (r *rig) fix() { stack.WriteFile(r.t, r.files, "fixed", "") }

// resubmit runs sbfunc dlq resubmit.
func (r *rig) resubmit(flags ...string) {
	r.t.Helper()
	cmd := stack.Command(r.t, append([]string{"dlq", "resubmit", "--dir", r.dir, "--yes"}, flags...)...)
	cmd.Env = append(cmd.Env, stack.Connection+"="+r.ConnectionString, "XDG_CACHE_HOME="+r.files)
	if output, err := cmd.CombinedOutput(); err != nil {
		r.t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
}

// expectCopies checks that an entity got from least to most messages, which are all one, with the payment's receipt.
func (r *rig) expectCopies(entity, id string, least, most int) {
	r.t.Helper()
	got, receipt := r.got(entity), r.column(`SELECT receipt FROM postings WHERE id = ?`, id)
	if len(got) < least || len(got) > most {
		r.t.Errorf("%s got %d messages, want %d to %d", entity, len(got), least, most)
	}
	for _, m := range got {
		if m.MessageID != got[0].MessageID || string(m.Body) != receipt || cmp.Or(m.Properties[reply.StatusProperty], any(reply.StatusOK)) != reply.StatusOK {
			r.t.Errorf("%s got %s with %q, want %s with %q", entity, m.MessageID, m.Body, got[0].MessageID, receipt)
		}
	}
}

// expectNoOpenTransaction waits, since a rollback may still be on its way.
func (d *database) expectNoOpenTransaction() {
	stack.Await(d.t, "the transactions to end", func() bool {
		tx, err := d.Begin()
		must(d.t, err)
		defer tx.Rollback() //nolint:errcheck // it wrote nothing that counts
		lock := `SELECT id FROM accounts FOR UPDATE NOWAIT`
		if d.name == "SQLServer" {
			lock = `SELECT id FROM accounts WITH (UPDLOCK, NOWAIT)`
		}
		_, err = tx.Exec(lock)
		return err == nil
	})
}

var loopback = regexp.MustCompile(`127\.0\.0\.1:\d+`)

// proxy returns a connection string that reaches the database through a proxy, which forwards any bytes.
func (d *database) proxy() (*faultproxy.Proxy, string) {
	address := loopback.FindString(d.connection)
	p := faultproxy.Start(d.t, "Endpoint=sb://"+address+";SharedAccessKeyName=k;SharedAccessKey=k;UseDevelopmentEmulator=true")
	return p, strings.Replace(d.connection, address, loopback.FindString(p.ConnectionString), 1)
}

// onEachWay runs a test under the local host, and with no host.
func onEachWay(t *testing.T, engines []engine, test func(t *testing.T, d *database, standalone bool)) {
	t.Parallel()
	for name, standalone := range map[string]bool{"host": false, "standalone": true} {
		t.Run(name, func(t *testing.T) { onEach(t, engines, func(t *testing.T, d *database) { test(t, d, standalone) }) })
	}
}
