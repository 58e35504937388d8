package stack

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/tool/localbus"
)

// Machine is where an app runs: [Real], or the one that [Simulate] makes.
type Machine interface {
	Listen(network, address string) (net.Listener, error)
	Dial(ctx context.Context, network, address string) (net.Conn, error)

	// Write is [App.Write].
	Write(t testing.TB, a App) (dir string)
	// StartOn runs the app in dir against a bus that is already there.
	StartOn(t testing.TB, dir string, bus *Bus, standalone bool) *Stack
	// LaunchHandler is [LaunchHandler].
	LaunchHandler(t testing.TB, a App, dir, connectionString string) *Program
}

// Real runs the built programs, on loopback and in real time.
var Real Machine = realMachine{}

type realMachine struct{}

func (realMachine) Listen(network, address string) (net.Listener, error) {
	return net.Listen(network, address)
}

func (realMachine) Dial(ctx context.Context, network, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, network, address)
}

func (realMachine) Write(t testing.TB, a App) string { return a.Write(t) }

func (realMachine) StartOn(t testing.TB, dir string, bus *Bus, standalone bool) *Stack {
	t.Helper()
	return StartOn(t, dir, bus, fmt.Sprint("--standalone=", standalone))
}

func (realMachine) LaunchHandler(t testing.TB, a App, dir, connectionString string) *Program {
	t.Helper()
	return LaunchHandler(t, a, dir, connectionString)
}

// Entities returns those of the app in dir.
func Entities(t testing.TB, dir string) localbus.Config {
	t.Helper()
	config, err := localbus.LoadConfig(filepath.Join(dir, "emulator.json"))
	if err != nil {
		t.Fatal(err)
	}
	return config
}

// ServeBus runs a bus inside the test, which can then inject faults and move its clock.
func ServeBus(t testing.TB, m Machine, entities localbus.Config) (*localbus.Bus, *Bus) {
	t.Helper()
	broker, err := localbus.Start(entities, localbus.Options{Listen: m.Listen})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = broker.Close() })
	return broker, connect(t, broker.ConnectionString(), &azservicebus.ClientOptions{
		NewWebSocketConn: func(ctx context.Context, _ azservicebus.NewWebSocketConnArgs) (net.Conn, error) {
			return m.Dial(ctx, "tcp", broker.AMQPAddr())
		},
	})
}
