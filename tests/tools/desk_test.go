// Package tools_test runs sbfunc's message commands against a local bus.
package tools_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/servicebus"
	"github.com/sbfunc/sbfunc/internal/servicebus/legible"
	"github.com/sbfunc/sbfunc/internal/tool/cli"
	"github.com/sbfunc/sbfunc/internal/tool/inprocess"
	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

const (
	orders     = "orders" // the app's queue
	deadOrders = orders + "/$DeadLetterQueue"
)

var entities = localbus.Config{
	Queues: []localbus.Queue{
		{Name: orders},
		{Name: "other", DeadLetteringOnMessageExpiration: true},
		{Name: "brief", LockDuration: 5 * time.Second},
		{Name: "retries", RequiresDuplicateDetection: true},
		{Name: "once", RequiresDuplicateDetection: true},
		{Name: "fragile", MaxDeliveryCount: 1},
		{Name: "sessions", RequiresSession: true},
		{Name: "fragile-sessions", RequiresSession: true, MaxDeliveryCount: 1},
		{Name: "split", EnablePartitioning: true},
		{Name: "split-once", EnablePartitioning: true, RequiresDuplicateDetection: true},
		{Name: "split-sessions", EnablePartitioning: true, RequiresSession: true},
		{Name: "doomed", DefaultMessageTimeToLive: time.Millisecond, DeadLetteringOnMessageExpiration: true},
		{Name: "answers", RequiresSession: true},
	},
	Topics: []localbus.Topic{{Name: "events", Subscriptions: []localbus.Subscription{
		{Name: "audit"}, {Name: "billing", RequiresSession: true},
	}}, {Name: "unheard"}},
}

func TestMain(m *testing.M) {
	inprocess.UseOneCore()
	stack.ClearAppSettings()
	m.Run()
}

// A desk is an operator's: an app folder, and a bus whose every event the test sees.
type desk struct {
	*stack.Bus
	t         *testing.T
	local     *localbus.Bus
	dir       string
	machine   stack.Machine
	inProcess bool

	mu     sync.Mutex
	events []broker.Event
	hook   func(broker.Event)
}

// newDesk runs its commands inside this program, which takes a fraction of the time of starting one.
func newDesk(t *testing.T) *desk {
	t.Parallel()
	return deskOn(t, stack.Real)
}

// newShellDesk starts the built sbfunc, for a test that needs a working folder, an environment, a terminal or a signal.
func newShellDesk(t *testing.T) *desk {
	d := newDesk(t)
	d.inProcess = false
	return d
}

// simulate is for a test that waits. Its clock jumps ahead whenever everything does.
func simulate(t *testing.T, test func(*testing.T, *desk)) {
	t.Parallel()
	stack.Simulate(t, func(t *testing.T, m stack.Machine) { test(t, deskOn(t, m)) })
}

func deskOn(t *testing.T, m stack.Machine) *desk {
	d := &desk{t: t, dir: t.TempDir(), machine: m, inProcess: true}
	var err error
	d.local, err = localbus.Start(entities, localbus.Options{Listen: m.Listen, Observer: d.observe})
	d.check(err)
	t.Cleanup(func() { _ = d.local.Close() })
	d.Bus = stack.Connect(t, d.local.ConnectionString())
	// The test reads what the tool can.
	connection, err := app.ParseConnection("Bus", d.ConnectionString)
	d.check(err)
	connection.Dial = m.Dial
	d.Client, err = servicebus.NewClient(connection, &azservicebus.ClientOptions{NewWebSocketConn: legible.Dial(connection)})
	d.check(err)
	t.Cleanup(func() { _ = d.Client.Close(context.Background()) })

	stack.WriteFile(t, d.dir, "host.json", `{"version": "2.0"}`)
	d.setSettings()
	d.addFunction("quote", orders)
	return d
}

// setSettings writes the app's settings, with further ones as NAME=value.
func (d *desk) setSettings(more ...string) {
	values := map[string]string{"Bus": d.ConnectionString, "ReplyQueue": "answers"}
	for _, setting := range more {
		name, value, _ := strings.Cut(setting, "=")
		values[name] = value
	}
	text, err := json.Marshal(map[string]any{"Values": values})
	d.check(err)
	stack.WriteFile(d.t, d.dir, "local.settings.json", string(text))
}

// addFunction takes further keys of the trigger as JSON, such as `"dataType": "binary"`.
func (d *desk) addFunction(name, queue string, more ...string) {
	stack.WriteFile(d.t, d.dir, name+"/function.json",
		fmt.Sprintf(`{"bindings": [{"type": "serviceBusTrigger", "name": "m", "queueName": %q, "connection": "Bus", %s}]}`, queue, strings.Join(more, ", ")))
}

func (d *desk) observe(e broker.Event) {
	d.mu.Lock()
	d.events = append(d.events, e)
	hook := d.hook
	d.mu.Unlock()
	if hook != nil {
		hook(e)
	}
}

// on has the bus call hook with each event from now on, and wait for it.
func (d *desk) on(hook func(broker.Event)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.hook = hook
}

// happened returns the messages of the events of a kind on an entity.
func (d *desk) happened(kind broker.EventKind, entity string) []broker.Message {
	d.mu.Lock()
	defer d.mu.Unlock()
	var found []broker.Message
	for _, e := range d.events {
		if e.Kind == kind && e.Entity == entity {
			found = append(found, e.Message)
		}
	}
	return found
}

func (d *desk) check(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *desk) context() context.Context {
	ctx, cancel := context.WithTimeout(d.t.Context(), stack.Patience)
	d.t.Cleanup(cancel)
	return ctx
}

func (d *desk) receiver(entity string) *azservicebus.Receiver {
	r, err := servicebus.NewReceiver(d.Client, app.ParseEntity(entity))
	d.check(err)
	return r
}

// bury dead-letters the next n messages of an entity.
func (d *desk) bury(entity string, n int, reason, description string) {
	d.t.Helper()
	r, ctx := d.receiver(entity), d.context()
	for range n {
		batch, err := r.ReceiveMessages(ctx, 1, nil)
		d.check(err)
		d.check(r.DeadLetterMessage(ctx, batch[0], &azservicebus.DeadLetterOptions{Reason: &reason, ErrorDescription: &description}))
	}
	d.check(r.Close(ctx))
}

// fail makes dead letters whose ids are also their bodies.
func (d *desk) fail(queue, reason string, ids ...string) {
	d.t.Helper()
	d.Send(queue, withIDs(ids...)...)
	d.bury(queue, len(ids), reason, "it failed")
}

func withIDs(ids ...string) []*azservicebus.Message {
	var messages []*azservicebus.Message
	for _, id := range ids {
		messages = append(messages, &azservicebus.Message{MessageID: &id, Body: []byte(id)})
	}
	return messages
}

func numbered(prefix string, n int) []string {
	ids := make([]string, n)
	for i := range ids {
		ids[i] = fmt.Sprint(prefix, i)
	}
	return ids
}

// wantBodies checks what a queue holds, in order.
func (d *desk) wantBodies(queue string, want ...string) {
	d.t.Helper()
	var got []string
	for _, m := range d.Peek(queue) {
		got = append(got, string(m.Body))
	}
	if !slices.Equal(got, want) {
		d.t.Errorf("%s holds %q, want %q", queue, got, want)
	}
}

// A run is one sbfunc command in the app's folder.
type run struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr strings.Builder
	inProcess      func() (exitCode int) // takes the place of Cmd
}

func (d *desk) command(args ...string) *run {
	if d.inProcess {
		return d.commandInProcess(args)
	}
	r := &run{Cmd: stack.Command(d.t, args...), t: d.t}
	r.Dir, r.Stdout, r.Stderr = d.dir, &r.stdout, &r.stderr
	r.Env = append(r.Env, "TMPDIR="+d.dir, "VISUAL=")
	// Dead letters are saved in the cache folder. A running sbfunc dev is found there too, so its tests share the user's.
	if d.local != nil {
		r.Env = append(r.Env, "XDG_CACHE_HOME="+d.dir, "HOME="+d.dir, "LocalAppData="+d.dir)
	}
	return r
}

func (d *desk) commandInProcess(args []string) *run {
	removes := args[0] == "dlq" && (args[1] == "resubmit" || args[1] == "delete")
	if removes && !slices.Contains(args, "--no-save") { // and not in the user's cache folder
		args = append(args, "--save", filepath.Join(d.t.TempDir(), "saved.jsonl"))
	}
	r := &run{Cmd: &exec.Cmd{Args: slices.Concat([]string{"sbfunc"}, args, []string{"--dir", d.dir}), Stdin: strings.NewReader("")}, t: d.t}
	r.inProcess = func() int {
		return cli.Invocation{Args: r.Args[1:], Stdin: r.Stdin, Stdout: &r.stdout, Stderr: &r.stderr, Dial: d.machine.Dial}.Run(d.t.Context())
	}
	return r
}

func (r *run) input(text string) *run {
	r.Stdin = strings.NewReader(text)
	return r
}

func (r *run) start() *run {
	r.t.Helper()
	if r.inProcess != nil {
		exited, run := make(chan int, 1), r.inProcess
		go func() { exited <- run() }()
		r.inProcess = func() int { return <-exited }
		return r
	}
	if err := r.Start(); err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() { _ = r.Process.Kill() })
	return r
}

func (r *run) wait() (exitCode int) {
	r.t.Helper()
	if r.inProcess != nil {
		return r.inProcess()
	}
	if r.Process == nil {
		r.start()
	}
	defer time.AfterFunc(stack.Patience, func() { _ = r.Process.Kill() }).Stop()
	_ = r.Wait()
	return r.ProcessState.ExitCode()
}

func (r *run) exits(want int) {
	r.t.Helper()
	if got := r.wait(); got != want {
		r.t.Fatalf("%.300q exited with %d, want %d\n%.2000s\n%s", r.Args[1:], got, want, &r.stdout, &r.stderr)
	}
}

// succeeds returns the standard output. Each part must be in that or the standard error.
func (r *run) succeeds(parts ...string) string {
	r.t.Helper()
	r.exits(0)
	r.mentions(r.stdout.String()+r.stderr.String(), parts)
	return r.stdout.String()
}

// fails checks that the error is the last line, and has each part.
func (r *run) fails(parts ...string) {
	r.t.Helper()
	r.exits(1)
	_, line, found := strings.Cut(r.stderr.String(), "sbfunc: ")
	if !found || strings.Count(line, "\n") != 1 {
		r.t.Errorf("%q: the error is not one line:\n%s", r.Args[1:], &r.stderr)
	}
	r.mentions(line, parts)
}

func (r *run) mentions(text string, parts []string) {
	r.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			r.t.Errorf("%.300q does not say %q:\n%.2000s", r.Args[1:], part, text)
		}
	}
}

// column returns one field of each row of a table.
func column(table string, field int) []string {
	var cells []string
	for line := range strings.Lines(table) {
		if !strings.HasPrefix(line, "SEQ") {
			cells = append(cells, strings.Fields(line)[field])
		}
	}
	return cells
}
