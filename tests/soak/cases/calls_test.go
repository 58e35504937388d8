package cases

import (
	"bufio"
	"io"
	"net"
	"sync/atomic"

	"github.com/sbfunc/sbfunc/internal/format/amqp"
)

// callCounter counts what a bus's clients ask of it. A settlement on a message's
// own link is a disposition, and any other call is a transfer.
type callCounter struct{ calls atomic.Int64 }

func (c *callCounter) listen(network, address string) (net.Listener, error) {
	listener, err := net.Listen(network, address)
	return countingListener{listener, c}, err
}

func (c *callCounter) count(from io.Reader) {
	defer io.Copy(io.Discard, from) //nolint:errcheck // it only keeps the bus reading
	for frames := bufio.NewReader(from); ; {
		if start, _ := frames.Peek(4); string(start) == "AMQP" {
			_, _ = frames.Discard(len(amqp.ProtocolAMQP))
		}
		frame, err := amqp.ReadFrame(frames)
		if err != nil {
			return
		}
		switch frame.Body.(type) {
		case *amqp.Transfer, *amqp.Disposition:
			c.calls.Add(1)
		}
	}
}

type countingListener struct {
	net.Listener
	counter *callCounter
}

func (l countingListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	from, to := io.Pipe()
	go l.counter.count(from)
	return countedConn{conn, to}, nil
}

type countedConn struct {
	net.Conn
	counted *io.PipeWriter
}

func (c countedConn) Read(p []byte) (int, error) { return io.TeeReader(c.Conn, c.counted).Read(p) }

func (c countedConn) Close() error {
	_ = c.counted.Close() // it cannot fail
	return c.Conn.Close()
}
