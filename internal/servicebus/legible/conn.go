// Package legible lets the Go SDK read every message that Service Bus can hold.
//
// The SDK fails on an AMQP decimal or char, which .NET and Java senders use, and
// panics on a DeadLetterReason that is not a string. Either takes a whole page of a
// peek with it, or the receiver's link, and does not say which message was at fault.
// So this package stands between the socket and the SDK, and puts a stand-in in the
// place of each such value. It does the same for a value that is nested too deep, and
// for a property that is a symbol, which the SDK would turn into a string.
// Every other message passes as it is.
package legible

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"net"
	"net/url"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/format/amqp"
)

// Dial returns a value for [azservicebus.ClientOptions.NewWebSocketConn]. Despite that
// name, the SDK speaks AMQP on whatever connection it is given. The client connects
// again after the broker has closed a connection, whatever the reason was.
func Dial(c app.Connection) Dialer {
	return dialer(c, repairs{closing: asForced, message: withStandIns})
}

// DialToPeek is Dial for a user who replaces a client whose connection has closed, and must know why it did.
func DialToPeek(c app.Connection) Dialer { return dialer(c, repairs{message: withStandIns}) }

func withStandIns(encoded []byte) []byte {
	rewritten, _ := rewriteMessage(encoded, true)
	return rewritten
}

// DialToReceive is Dial for a receiver that does not peek. A message that no stand-in
// helps arrives without the sections that are at fault, so ask [Omission] of each.
// Its user must replace a client whose connection has closed.
func DialToReceive(c app.Connection) Dialer { return dialer(c, repairs{message: salvage}) }

type repairs struct {
	message func(encoded []byte) []byte
	closing func(*amqp.Error) // may be nil
}

// asForced moves the condition into the text. After one such as unauthorized-access, which
// a firewall gives, the SDK would never connect again, and would repeat it to every call.
func asForced(why *amqp.Error) {
	why.Condition, why.Description = "amqp:connection:forced", string(why.Condition)+": "+why.Description
}

// Dialer opens the connection to a namespace.
type Dialer = func(context.Context, azservicebus.NewWebSocketConnArgs) (net.Conn, error)

func dialer(c app.Connection, repair repairs) Dialer {
	dial, port := new(tls.Dialer).DialContext, "5671"
	if emulator, _ := app.ParseBool(app.NewEnv(strings.Split(c.ConnectionString(), ";")).Get("UseDevelopmentEmulator")); emulator {
		dial, port = new(net.Dialer).DialContext, "5672"
	}
	if c.Dial != nil {
		dial = c.Dial
	}
	namespace := url.URL{Host: c.Namespace}
	if namespace.Port() != "" {
		port = namespace.Port()
	}
	return func(ctx context.Context, _ azservicebus.NewWebSocketConnArgs) (net.Conn, error) {
		socket, err := dial(ctx, "tcp", net.JoinHostPort(namespace.Hostname(), port))
		if err != nil {
			return nil, err
		}
		return &conn{Conn: socket, in: bufio.NewReaderSize(socket, amqp.MaxFrameSize), repair: repair, partial: map[link][]byte{}}, nil
	}
}

// conn rewrites what the broker sends, frame for frame, so that flow control still adds up.
type conn struct {
	net.Conn
	in      *bufio.Reader
	repair  repairs
	ready   []byte          // rewritten, and not yet read
	partial map[link][]byte // the start of each message whose last frame is still to come
}

type link struct {
	channel uint16
	handle  uint32
}

func (c *conn) Read(p []byte) (int, error) {
	if len(c.ready) == 0 {
		frame, err := c.readFrame()
		if err != nil {
			return 0, err
		}
		if c.ready = frame; len(c.partial) > 0 || !plainFrame(frame) {
			c.ready = c.rewrite(bytes.Clone(frame))
		}
	}
	n := copy(p, c.ready)
	c.ready = c.ready[n:]
	return n, nil
}

// readFrame returns a frame or a protocol header, which is good until the next call.
// Anything else comes in pieces, for the SDK to refuse.
func (c *conn) readFrame() ([]byte, error) {
	const headerSize = 8
	header, err := c.in.Peek(headerSize)
	if err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(header)
	if size < headerSize || size > amqp.MaxFrameSize { // the SDK asks for frames of that size at most
		size = headerSize
	}
	frame, err := c.in.Peek(int(size))
	_, _ = c.in.Discard(len(frame)) // those bytes are buffered
	return frame, err
}

func (c *conn) rewrite(encoded []byte) []byte {
	frame, err := amqp.ReadFrame(bytes.NewReader(encoded))
	if err != nil {
		return encoded
	}
	switch body := frame.Body.(type) {
	case *amqp.Transfer:
		return c.rewriteTransfer(encoded, frame, body)
	case *amqp.Detach:
		delete(c.partial, link{frame.Channel, body.Handle})
	case *amqp.Close:
		if body.Error != nil && c.repair.closing != nil {
			c.repair.closing(body.Error)
			return frame.Append(nil)
		}
	}
	return encoded
}

// rewriteTransfer moves the whole of a message into its last frame, which the SDK takes at any size.
func (c *conn) rewriteTransfer(encoded []byte, frame amqp.Frame, transfer *amqp.Transfer) []byte {
	from := link{frame.Channel, transfer.Handle}
	out, payload := encoded[:len(encoded)-len(frame.Payload)], c.partial[from]
	payload = append(payload, frame.Payload...)
	delete(c.partial, from)
	switch {
	case transfer.Aborted:
	case transfer.More:
		c.partial[from] = payload
	default:
		out = append(out, c.repair.message(payload)...)
	}
	binary.BigEndian.PutUint32(out, uint32(len(out)))
	return out
}
