package outcomes_test

import (
	"bytes"
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

// proxy stands between a simulated app and its bus, and disturbs only the handler's side path.
type proxy struct {
	machine stack.Machine
	bus     string // its address

	mu      sync.Mutex
	target  string // for the handler; "" refuses it
	started bool
	// sidePaths are the connections that were made after the start, or that opened the default reply queue before it.
	sidePaths map[net.Conn]bool
}

// startBehindProxy runs an app of one function. The stack's own client goes straight to the bus.
func (w way) startBehindProxy(t *testing.T, app stack.App) (*stack.Stack, *proxy) {
	t.Helper()
	broker, bus := w.startBus(t, app)
	listener, err := w.machine.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	p := &proxy{machine: w.machine, bus: broker.AMQPAddr(), target: broker.AMQPAddr(), sidePaths: map[net.Conn]bool{}}
	go p.serve(listener)

	bus.ConnectionString = strings.Replace(bus.ConnectionString, p.bus, listener.Addr().String(), 1)
	s := w.startOn(t, app, bus)
	time.Sleep(time.Second) // which passes only once the receivers have connected
	p.mu.Lock()
	defer p.mu.Unlock()
	p.started = true
	return s, p
}

func (p *proxy) serve(listener net.Listener) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		p.mu.Lock()
		if p.started {
			p.sidePaths[client] = true
		}
		go p.relay(client, p.target)
		p.mu.Unlock()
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
		_, _ = io.Copy(server, io.TeeReader(client, tap{p, client}))
	}()
	_, _ = io.Copy(client, server)
}

// tap reads what a client sends. With no host, the side path dials at the start, as the receivers do.
type tap struct {
	*proxy
	client net.Conn
}

func (t tap) Write(sent []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.started && bytes.Contains(sent, []byte(stack.DefaultReplies)) {
		t.sidePaths[t.client] = true
	}
	return len(sent), nil
}

func (p *proxy) handlerDials() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.sidePaths)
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
	for client := range p.sidePaths {
		_ = client.Close()
	}
}
