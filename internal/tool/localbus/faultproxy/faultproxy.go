// Package faultproxy stands between a test's clients and its bus, on loopback, and
// breaks their connections on demand.
package faultproxy

import (
	"bytes"
	"context"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/format/amqp"
)

// Proxy forwards connections to a bus. Cut, Stall, DropAnswers and Interject hit those
// that are open, and return how many they hit. Later ones work, unless Refuse is on.
type Proxy struct {
	// ConnectionString is the bus's, with the proxy's address.
	ConnectionString string

	dial     dialer
	refusing atomic.Bool
	accepted atomic.Int64
	dropped  atomic.Int64
	delay    atomic.Int64                  // a time.Duration
	silence  atomic.Pointer[chan struct{}] // closed when the silence ends

	mu   sync.Mutex
	open map[*connection]struct{}
}

type dialer = func(ctx context.Context, network, address string) (net.Conn, error)

type connection struct {
	client, bus               net.Conn
	dropRequests, dropAnswers atomic.Bool
	closed                    context.Context
	markClosed                context.CancelFunc
}

// Start serves the bus of connectionString on a free port, until the test ends.
func Start(t testing.TB, connectionString string) *Proxy {
	t.Helper()
	return StartOn(t, net.Listen, new(net.Dialer).DialContext, connectionString)
}

// StartOn is Start on another network than the machine's.
func StartOn(t testing.TB, listen func(network, address string) (net.Listener, error), dial dialer, connectionString string) *Proxy {
	t.Helper()
	bus, err := app.ParseConnection("the bus's connection", connectionString)
	if err != nil || !bus.IsLoopback() {
		t.Fatalf("the proxy needs the connection string of a bus on loopback (error: %v)", err)
	}
	listener, err := listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{
		ConnectionString: strings.Replace(connectionString, bus.Namespace, listener.Addr().String(), 1),
		dial:             dial,
		open:             map[*connection]struct{}{},
	}
	var accepting, forwarding sync.WaitGroup
	accepting.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			if c := p.connect(client, bus.Namespace); c != nil {
				forwarding.Go(func() { p.forward(c, c.client, c.bus, &c.dropRequests) })
				forwarding.Go(func() { p.forward(c, c.bus, c.client, &c.dropAnswers) })
			}
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		accepting.Wait()
		p.Cut()
		forwarding.Wait()
	})
	return p
}

// Cut closes connections, as a broker's restart does.
func (p *Proxy) Cut() int { return p.each((*connection).close) }

// Stall silences connections for good and leaves them open, as a firewall does
// that has forgotten them.
func (p *Proxy) Stall() int {
	return p.each(func(c *connection) {
		c.dropRequests.Store(true)
		c.dropAnswers.Store(true)
	})
}

// DropAnswers is Stall in one direction: the bus acts on a call, and the client never hears.
func (p *Proxy) DropAnswers() int {
	return p.each(func(c *connection) { c.dropAnswers.Store(true) })
}

// Interject sends clients a frame that they take to be the bus's. Their connections
// must be idle, or it may land inside another frame.
func (p *Proxy) Interject(f amqp.Frame) int {
	return p.each(func(c *connection) { _, _ = c.client.Write(f.Append(nil)) })
}

// Refuse closes each new connection at once, until it is turned off.
func (p *Proxy) Refuse(on bool) { p.refusing.Store(on) }

// Delay holds every byte back this long in each direction, on open and later connections.
// A round trip takes twice as long, and throughput is not limited.
func (p *Proxy) Delay(oneWay time.Duration) { p.delay.Store(int64(oneWay)) }

// Silence lets nothing through on open and later connections until it is turned off. As after
// a network's outage, what was sent meanwhile then arrives, late but whole.
func (p *Proxy) Silence(on bool) {
	if on {
		p.silence.CompareAndSwap(nil, new(make(chan struct{})))
	} else if silence := p.silence.Swap(nil); silence != nil {
		close(*silence)
	}
}

// Accepted returns how many connections clients have made, refused ones included.
func (p *Proxy) Accepted() int { return int(p.accepted.Load()) }

// Dropped returns how many bytes Stall and DropAnswers have swallowed.
func (p *Proxy) Dropped() int { return int(p.dropped.Load()) }

// Open returns the number of open connections.
func (p *Proxy) Open() int { return p.each(func(*connection) {}) }

func (p *Proxy) each(f func(*connection)) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	for c := range p.open {
		f(c)
	}
	return len(p.open)
}

// connect returns nil if it has hung up on the client.
func (p *Proxy) connect(client net.Conn, address string) *connection {
	p.mu.Lock() // before Refuse is read, so that no connection slips past Refuse and then Cut
	defer p.mu.Unlock()
	p.accepted.Add(1)
	if !p.refusing.Load() {
		if bus, err := p.dial(context.Background(), "tcp", address); err == nil {
			c := &connection{client: client, bus: bus}
			c.closed, c.markClosed = context.WithCancel(context.Background())
			p.open[c] = struct{}{}
			return c
		}
	}
	_ = client.Close()
	return nil
}

// A chunk is bytes on their way through the proxy.
type chunk struct {
	bytes []byte
	due   time.Time
}

// forward reads ahead of what it writes, so that a delay does not limit throughput.
func (p *Proxy) forward(c *connection, from, to net.Conn, drop *atomic.Bool) {
	const inFlight = 4096
	chunks := make(chan chunk, inFlight)
	go func() {
		defer close(chunks)
		for buffer := make([]byte, 32<<10); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			if drop.Load() {
				p.dropped.Add(int64(n))
			} else {
				chunks <- chunk{bytes.Clone(buffer[:n]), time.Now().Add(time.Duration(p.delay.Load()))}
			}
		}
	}()
	for next := range chunks {
		time.Sleep(time.Until(next.due))
		p.waitOutSilence(c)
		if _, err := to.Write(next.bytes); err != nil {
			c.close() // which ends the reader
		}
	}
	p.waitOutSilence(c) // a silent network does not pass on a hang-up either
	c.close()
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.open, c)
}

func (p *Proxy) waitOutSilence(c *connection) {
	if silence := p.silence.Load(); silence != nil {
		select {
		case <-*silence:
		case <-c.closed.Done():
		}
	}
}

func (c *connection) close() {
	c.markClosed()
	_ = c.client.Close()
	_ = c.bus.Close()
}
