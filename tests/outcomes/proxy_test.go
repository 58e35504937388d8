package outcomes_test

import (
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"testing"

	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

// proxy stands between an app and its bus, and disturbs only the handler's side path.
// The first connections are the receivers', since that dials only for a message.
type proxy struct {
	machine   stack.Machine
	bus       string // its address
	receivers int

	mu       sync.Mutex
	target   string // for the handler; "" refuses it
	accepted []net.Conn
}

// startBehindProxy runs an app of one function. The stack's own client goes straight to the bus.
func (w way) startBehindProxy(t *testing.T, app stack.App) (*stack.Stack, *proxy) {
	t.Helper()
	broker, bus := w.startBus(t, app)
	listener, err := w.machine.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	p := &proxy{machine: w.machine, bus: broker.AMQPAddr(), target: broker.AMQPAddr(), receivers: len(w.adapt(app).Functions)}
	go p.serve(listener)

	bus.ConnectionString = strings.Replace(bus.ConnectionString, p.bus, listener.Addr().String(), 1)
	s := w.startOn(t, app, bus)
	stack.Await(t, "the receivers to connect", func() bool { return p.handlerDials() == 0 })
	return s, p
}

func (p *proxy) serve(listener net.Listener) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		p.mu.Lock()
		target := p.target
		p.accepted = append(p.accepted, client)
		p.mu.Unlock()
		go p.relay(client, target)
	}
}

func (p *proxy) relay(client net.Conn, target string) {
	defer client.Close()
	if target == "" {
		return
	}
	server, err := p.machine.Dial(context.Background(), "tcp", target)
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	_, _ = io.Copy(client, server)
}

func (p *proxy) handlerDials() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.accepted) - p.receivers
}

// cut drops the handler's connections, and refuses new ones.
func (p *proxy) cut() { p.divert("") }

// mend lets the handler reach the bus again.
func (p *proxy) mend() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = p.bus
}

// divert drops the handler's connections, and sends new ones to another address.
func (p *proxy) divert(target string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target = target
	for _, client := range p.accepted[p.receivers:] {
		_ = client.Close()
	}
}
