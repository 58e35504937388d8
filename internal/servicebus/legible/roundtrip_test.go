package legible_test

import (
	"bytes"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/google/uuid"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/format/amqp"
	"github.com/sbfunc/sbfunc/internal/servicebus"
	"github.com/sbfunc/sbfunc/internal/servicebus/legible"
	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/bustest"
)

// A wire is a queue, and the bytes of each message that was sent to it.
type wire struct {
	*testing.T
	*azservicebus.Sender
	*azservicebus.Receiver
	sent chan []byte
}

func newWire(t *testing.T, dial func(app.Connection) legible.Dialer) wire {
	sent := make(chan []byte, 8)
	bus := must(localbus.Start(localbus.Config{Queues: []localbus.Queue{{Name: "q"}}}, localbus.Options{Observer: func(e broker.Event) {
		if e.Kind == broker.Enqueued {
			sent <- e.Message.Encoded
		}
	}}))
	t.Cleanup(func() { _ = bus.Close() })
	client := bustest.Connect(t, bus, &azservicebus.ClientOptions{NewWebSocketConn: dial(must(app.ParseConnection("test", bus.ConnectionString())))})
	return wire{t, must(client.NewSender("q", nil)), must(client.NewReceiverForQueue("q", nil)), sent}
}

// send returns the message as the bus got it.
func (w wire) send(body any, properties map[string]any) amqp.Message {
	w.Helper()
	m := &azservicebus.AMQPAnnotatedMessage{Body: azservicebus.AMQPAnnotatedMessageBody{Value: body}, ApplicationProperties: properties}
	if err := w.SendAMQPAnnotatedMessage(w.Context(), m, nil); err != nil {
		w.Fatal(err)
	}
	return must(amqp.ParseMessage(<-w.sent))
}

func (w wire) receive() *azservicebus.ReceivedMessage {
	return must(w.ReceiveMessages(w.Context(), 1, nil))[0]
}

func (w wire) peek() *azservicebus.ReceivedMessage {
	return must(w.PeekMessages(w.Context(), 1, nil))[0]
}

func TestEveryTypeOfPropertyIsSentAgainAsItCame(t *testing.T) {
	described := func(descriptor, value any) any { return amqp.Described{Descriptor: descriptor, Value: value} }
	price := amqp.Opaque{0x94, 0x0c, 0x3c, 15: 0x04, 0xe2}
	values := map[string]any{
		"null": nil, "boolean": true, "string": "Zoë", "symbol": amqp.Symbol("eu"), "binary": []byte{0xff}, "no bytes": []byte{},
		"ubyte": uint8(1), "ushort": uint16(1), "uint": uint32(1), "ulong": uint64(math.MaxUint64),
		"byte": int8(-1), "short": int16(-1), "int": int32(-1), "long": int64(-1),
		"float": float32(0.1), "double": 0.1, "NaN": math.NaN(), "infinity": float32(math.Inf(-1)), "negative zero": math.Copysign(0, -1),
		"decimal32": amqp.Opaque{0x74, 0x32, 0, 0, 125}, "decimal64": amqp.Opaque{0x84, 0x31, 0xa0, 8: 125}, "decimal128": price,
		"char": amqp.Opaque{0x73, 4: 'x'}, "uuid": uuid.UUID{1, 2, 3, 4, 5, 6, 7, 8, 9},
		"1960": time.Date(1960, 1, 2, 3, 4, 5, 6e6, time.UTC), "year 1": time.Time{}, "last": time.UnixMilli(math.MaxInt64),
		"TimeSpan":          described(amqp.Symbol("com.microsoft:timespan"), int64(1)),
		"DateTimeOffset":    described(amqp.Symbol("com.microsoft:datetime-offset"), int64(1)),
		"Uri":               described(amqp.Symbol("com.microsoft:uri"), "https://example.com"),
		"described decimal": described(amqp.Symbol("shop:money"), price),
		"described twice":   described(uint64(1<<32), described(amqp.Symbol("shop:region"), amqp.Symbol("eu"))),
	}
	properties := map[string]any{}
	for name, value := range values {
		properties[name] = legible.Verbatim(amqp.Append(nil, value))
	}
	for way, tc := range map[string]struct {
		dial func(app.Connection) legible.Dialer
		read func(wire) *azservicebus.ReceivedMessage
	}{"received": {legible.DialToReceive, wire.receive}, "peeked": {legible.DialToPeek, wire.peek}} {
		w := newWire(t, tc.dial)
		w.send("body", properties)
		m := servicebus.FromSDK(tc.read(w))
		for name, want := range map[string]any{"1960": "1960-01-02T03:04:05.006Z", "symbol": "eu", "decimal128": 12.5} {
			if got := m.Properties[name]; got != want {
				t.Errorf("%s: %s reads as %#v, want %#v", way, name, got, want)
			}
		}
		again := w.send("body", servicebus.ToSDK(m).ApplicationProperties).ApplicationProperties
		for name, want := range values {
			if got, ok := again.Lookup(name); !ok || !bytes.Equal(amqp.Append(nil, got), amqp.Append(nil, want)) {
				t.Errorf("%s: %s is sent again as %#v, want %#v", way, name, got, want)
			}
		}
	}
}

// deepValues are each 30 KB or more of nothing but nesting.
func deepValues() map[string][]byte {
	const depth = 15_000
	var lists any
	for range depth / 3 {
		lists = []any{lists}
	}
	return map[string][]byte{
		"described":   []byte(strings.Repeat("\x00\x40", depth) + "\x40"),
		"descriptors": []byte(strings.Repeat("\x00", depth) + strings.Repeat("\x40", depth+1)),
		"lists":       amqp.Append(nil, lists),
	}
}

func TestADeepMessageIsReceivedWithoutItsBody(t *testing.T) {
	w := newWire(t, legible.DialToReceive)
	for name, value := range deepValues() {
		w.send(legible.Verbatim(value), map[string]any{"price": legible.Verbatim([]byte{0x74, 0x32, 0, 0, 125})})
		w.send("neighbour", nil)
		deep := w.receive()
		if err := legible.Omission(deep); err == nil || !strings.Contains(err.Error(), "nested more than 64 deep") {
			t.Fatalf("%s: the error is %v", name, err)
		}
		if m := servicebus.FromSDK(deep); m.Body != "" || m.Properties["price"] != 12.5 {
			t.Errorf("%s: got a body of %d bytes, and %v", name, len(m.Body), m.Properties)
		}
		if next := w.receive(); legible.Omission(next) != nil || servicebus.FromSDK(next).Body != "neighbour" {
			t.Errorf("%s: its neighbour is %+v", name, next)
		}
	}
}

func TestADeepMessageIsPeekedInBriefAndSentAgainWhole(t *testing.T) {
	for name, value := range deepValues() {
		w := newWire(t, legible.DialToPeek)
		sent := w.send(legible.Verbatim(value), nil)
		m := w.peek()
		if body := servicebus.FromSDK(m).Body; !strings.Contains(body, "nested too deep") {
			t.Errorf("%s: the body reads as %.200s", name, body)
		}
		again := w.send(legible.Restore(m.RawAMQPMessage.Body.Value), nil)
		if !bytes.Equal(amqp.Append(nil, again.Value), amqp.Append(nil, sent.Value)) {
			t.Errorf("%s: it is not sent again as it came", name)
		}
	}
}
