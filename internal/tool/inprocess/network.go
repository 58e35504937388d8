// Package inprocess runs an app's handler inside a test, on a network that exists only in
// memory. Nothing on it can reach a real address, and testing/synctest can keep its time.
package inprocess

import (
	"context"
	"errors"
	"net"
	"sync"
)

const (
	firstFreePort = 49152
	backlog       = 1024
)

// Network is a machine's ports. Every host name means that machine. The zero Network is ready for use.
type Network struct {
	mu        sync.Mutex
	listeners map[int]*listener
	given     int // how many free ports
}

// Listen is [net.Listen].
func (n *Network) Listen(network, address string) (net.Listener, error) {
	addr, err := resolve(address)
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if addr.Port == 0 {
		addr = n.freeAddr()
	}
	if n.listeners[addr.Port] != nil {
		return nil, &net.OpError{Op: "listen", Net: network, Addr: addr, Err: errors.New("address already in use")}
	}
	if n.listeners == nil {
		n.listeners = map[int]*listener{}
	}
	l := &listener{network: n, addr: addr, waiting: make(chan net.Conn, backlog)}
	n.listeners[addr.Port] = l
	return l, nil
}

// Dial is [net.Dialer.DialContext].
func (n *Network) Dial(_ context.Context, network, address string) (net.Conn, error) {
	addr, err := resolve(address)
	if err != nil {
		return nil, err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	l := n.listeners[addr.Port]
	if l == nil || len(l.waiting) == backlog {
		return nil, &net.OpError{Op: "dial", Net: network, Addr: addr, Err: errors.New("connection refused")}
	}
	client, server := connect(n.freeAddr(), addr)
	l.waiting <- server
	return client, nil
}

func (n *Network) freeAddr() *net.TCPAddr {
	n.given++
	return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: firstFreePort + n.given}
}

func resolve(address string) (*net.TCPAddr, error) {
	_, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	return net.ResolveTCPAddr("tcp", "127.0.0.1:"+port)
}

type listener struct {
	network *Network
	addr    *net.TCPAddr
	waiting chan net.Conn // closed with the listener
}

func (l *listener) Addr() net.Addr { return l.addr }

func (l *listener) Accept() (net.Conn, error) {
	if c, ok := <-l.waiting; ok {
		return c, nil
	}
	return nil, net.ErrClosed
}

func (l *listener) Close() error {
	l.network.mu.Lock()
	defer l.network.mu.Unlock()
	if l.network.listeners[l.addr.Port] != l {
		return net.ErrClosed
	}
	delete(l.network.listeners, l.addr.Port)
	close(l.waiting)
	for c := range l.waiting {
		_ = c.Close()
	}
	return nil
}
