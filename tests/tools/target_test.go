package tools_test

import (
	"io"
	"net"
	"slices"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/servicebus/legible"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

var everyCommand = [][]string{{"send", "a"}, {"call", "a"}, {"peek"}, {"dlq", "list"}, {"dlq", "resubmit", "--all"}, {"dlq", "delete", "--all"}, {"status"}, {"find", "a"}}

func (d *desk) everyCommandFails(flags []string, parts ...string) {
	d.t.Helper()
	var runs []*run
	for _, args := range everyCommand {
		runs = append(runs, d.command(slices.Concat(args, flags)...).start())
	}
	for _, r := range runs {
		r.fails(parts...)
		if strings.Contains(r.stderr.String(), "SAS_KEY_VALUE") {
			d.t.Errorf("%q printed the key", r.Args[1])
		}
	}
}

func TestChoosingTheEntity(t *testing.T) {
	d := newShellDesk(t)
	empty := t.TempDir()
	d.command("peek", "--dir", empty).fails("not a function app", "--connection and --entity")
	d.command("send", "no app", "--dir", empty, "--connection", d.ConnectionString, "-e", "other").succeeds()

	d.addFunction("ship", "other")
	d.command("send", "a").fails("--function one of quote, ship")
	d.command("send", "a", "--function", "bill").fails(`no function "bill"`, "quote, ship")
	d.command("send", "by function", "--function", "SHIP").succeeds()
	d.command("send", "by entity", "-e", "once").succeeds()

	stack.WriteFile(t, d.dir, "local.settings.json", `{"Values": {}}`)
	d.command("send", "a", "--function", "ship").fails("set Bus")
	d.command("send", "by connection", "--function", "ship", "--connection", d.ConnectionString).succeeds()
	d.wantBodies("other", "no app", "by function", "by connection")
	d.wantBodies("once", "by entity")
}

func TestADisabledFunction(t *testing.T) {
	d := newDesk(t)
	d.setSettings("AzureWebJobs.quote.Disabled=true")
	d.fail(orders, "ProcessFailed", "a")
	d.command("status").succeeds("quote (disabled)")
	d.command("dlq", "list").succeeds("Listed 1 message")
	d.addFunction("ship", "other")
	d.fail("other", "ProcessFailed", "b")
	d.command("dlq", "list").succeeds("Using ship", "For quote, add --function")
	d.delete("--all", "--yes").fails("nothing was deleted", "--function")
	d.resubmit("--all", "--function", "quote").succeeds("Resubmitted 1 dead letter to orders")
}

func TestAFunctionWithNoConnectionHidesNoOther(t *testing.T) {
	d := newDesk(t)
	d.fail(orders, "ProcessFailed", "a")
	stack.WriteFile(t, d.dir, "bill/function.json", `{"bindings": [{"type": "serviceBusTrigger", "name": "m", "queueName": "other", "connection": "Unset"}]}`)
	d.addFunction("ship", "%NoQueue%")
	for _, r := range []*run{d.command("status"), d.command("find", "a")} {
		r.fails("ship/function.json", "NoQueue")
		r.mentions(r.stderr.String(), []string{"bill/function.json", "Unset"})
		r.mentions(r.stdout.String(), []string{orders, "ProcessFailed"})
	}
	d.command("peek", "--function", "ship").fails("NoQueue")
}

func TestMissingEntity(t *testing.T) {
	d := newDesk(t)
	d.everyCommandFails([]string{"-e", "odrers"}, `has no "odrers`, "emulator.json")
}

func TestBusNotRunning(t *testing.T) {
	simulate(t, func(_ *testing.T, d *desk) {
		// The port stays ours, so that no other test's bus can take it.
		flags := d.serve(func(net.Conn) {})
		d.everyCommandFails(flags, "no bus answers at 127.0.0.1:", "sbfunc dev")
	})
}

func TestRefusedCredential(t *testing.T) {
	d := newDesk(t)
	const accepted, unauthorized = "\x71\x00\x00\x00\xca", "\x71\x00\x00\x01\x91" // 202 and 401 as AMQP ints
	d.everyCommandFails(d.rewrite(accepted, unauthorized), "refused the credential of --connection", "Data Sender")
}

func TestValuesThatTheSDKCannotReadStopNothing(t *testing.T) {
	d := newDesk(t)
	d.Send("other", &azservicebus.Message{ApplicationProperties: map[string]any{"DeadLetterReason": 5}})
	d.command("peek", "-e", "other").succeeds("Listed 1 message")

	const decimal, char = "\x74\x32\x00\x00\x7d", "\x73\x00\x00\x00\xe9"
	messages := withIDs("before", "priced", "between", "graded", "after")
	messages[1].ApplicationProperties = map[string]any{"price": legible.Verbatim([]byte(decimal))}
	messages[3].ApplicationProperties = map[string]any{"grade": legible.Verbatim([]byte(char))}
	d.Send(orders, messages...)
	d.command("peek").succeeds("Listed 5 messages", `2 (priced) has the decimal property "price"`, `4 (graded) has the char property "grade"`)
	d.bury(orders, len(messages), "ProcessFailed", "")

	d.command("dlq", "list", "--json").succeeds(`"price":12.5`, `"grade":"\u00e9"`, "Listed 5 messages")
	d.resubmit("--id", "after").succeeds("Resubmitted 1")
	d.delete("--id", "between").succeeds("Deleted 1")
	d.delete("--id", "graded").succeeds("Deleted 1")
	d.resubmit("--all").succeeds("Resubmitted 2")
	d.wantBodies(orders, "after", "before", "priced")
	if sent := d.happened(broker.Enqueued, orders); !strings.Contains(string(sent[len(sent)-1].Encoded), "price"+decimal) {
		t.Errorf("the copy has lost its decimal: %q", sent[len(sent)-1].Encoded)
	}
}

// rewrite returns the flags that lead to the bus through a relay, which replaces bytes in its answers.
func (d *desk) rewrite(from, to string) []string {
	return d.serve(func(client net.Conn) {
		d.relay(client, writerFunc(func(p []byte) { _, _ = io.WriteString(client, strings.ReplaceAll(string(p), from, to)) }))
	})
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

// relay passes one connection on to the bus.
func (d *desk) relay(from io.Reader, to io.Writer) {
	bus, err := d.machine.Dial(d.t.Context(), "tcp", d.local.AMQPAddr())
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(bus, from)
		_ = bus.Close()
	}()
	_, _ = io.Copy(to, bus)
}

// serve listens on loopback, and returns the flags that lead there.
func (d *desk) serve(handle func(net.Conn)) []string {
	listener, err := d.machine.Listen("tcp", "127.0.0.1:0")
	d.check(err)
	d.t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func(conn net.Conn) {
				defer conn.Close()
				handle(conn)
			}(conn)
		}
	}()
	return []string{"--connection", strings.Replace(d.ConnectionString, d.local.AMQPAddr(), listener.Addr().String(), 1)}
}

func TestHelpHasExamples(t *testing.T) {
	d := newShellDesk(t)
	for _, args := range everyCommand {
		d.command(slices.Concat(args, []string{"--help"})...).succeeds("Examples:\n  sbfunc " + args[0])
	}
	d.command("dlq", "lst").fails(`"lst"`)
}
