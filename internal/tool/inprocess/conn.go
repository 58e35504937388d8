package inprocess

import (
	"bytes"
	"io"
	"net"
	"os"
	"sync"
	"syscall"
	"time"
)

// conn is one end of a connection. A write never waits for the reader, as one to a
// [net.Pipe] does: two AMQP peers that both write before they read would deadlock.
type conn struct {
	local, remote net.Addr
	peer          *conn
	changed       *sync.Cond // both ends share it, and its lock guards the rest

	unread          bytes.Buffer
	closed          bool
	readBy, writeBy time.Time
	readAlarm       *time.Timer
}

func connect(from, to net.Addr) (client, server *conn) {
	changed := sync.NewCond(new(sync.Mutex))
	client = &conn{local: from, remote: to, changed: changed}
	server = &conn{local: to, remote: from, changed: changed, peer: client}
	client.peer = server
	return client, server
}

func (c *conn) LocalAddr() net.Addr  { return c.local }
func (c *conn) RemoteAddr() net.Addr { return c.remote }

func (c *conn) Read(p []byte) (int, error) {
	c.changed.L.Lock()
	defer c.changed.L.Unlock()
	for {
		switch {
		case c.closed:
			return 0, c.fail("read", net.ErrClosed)
		case passed(c.readBy):
			return 0, c.fail("read", os.ErrDeadlineExceeded)
		case c.unread.Len() > 0:
			return c.unread.Read(p)
		case c.peer.closed:
			return 0, io.EOF
		}
		c.changed.Wait()
	}
}

func (c *conn) Write(p []byte) (int, error) {
	c.changed.L.Lock()
	defer c.changed.L.Unlock()
	switch {
	case c.closed:
		return 0, c.fail("write", net.ErrClosed)
	case passed(c.writeBy):
		return 0, c.fail("write", os.ErrDeadlineExceeded)
	case c.peer.closed:
		return 0, c.fail("write", syscall.EPIPE)
	}
	c.changed.Broadcast()
	return c.peer.unread.Write(p)
}

func (c *conn) Close() error {
	c.change(func() {
		c.closed = true
		c.setReadDeadline(time.Time{})
	})
	return nil
}

func (c *conn) SetDeadline(t time.Time) error {
	c.change(func() {
		c.writeBy = t
		c.setReadDeadline(t)
	})
	return nil
}

func (c *conn) SetReadDeadline(t time.Time) error {
	c.change(func() { c.setReadDeadline(t) })
	return nil
}

func (c *conn) SetWriteDeadline(t time.Time) error {
	c.change(func() { c.writeBy = t })
	return nil
}

func (c *conn) setReadDeadline(t time.Time) {
	if c.readAlarm != nil {
		c.readAlarm.Stop()
	}
	if c.readBy = t; !t.IsZero() {
		c.readAlarm = time.AfterFunc(time.Until(t), func() { c.change(func() {}) })
	}
}

// change calls f, and has the readers look again.
func (c *conn) change(f func()) {
	c.changed.L.Lock()
	defer c.changed.L.Unlock()
	f()
	c.changed.Broadcast()
}

// fail words an error as a socket does, since the SDK retries by its type.
func (c *conn) fail(op string, err error) error {
	return &net.OpError{Op: op, Net: "tcp", Source: c.local, Addr: c.remote, Err: err}
}

func passed(deadline time.Time) bool { return !deadline.IsZero() && !time.Now().Before(deadline) }
