package servicebus_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	goamqp "github.com/Azure/go-amqp"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/customhandler"
	"github.com/sbfunc/sbfunc/internal/format/amqp"
	"github.com/sbfunc/sbfunc/internal/servicebus"
	"github.com/sbfunc/sbfunc/internal/servicebus/legible"
	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/bustest"
	"github.com/sbfunc/sbfunc/internal/tool/localhost/payload"
)

// throughABus returns messages as the SDK receives them.
func throughABus(t *testing.T, messages ...*azservicebus.AMQPAnnotatedMessage) []*azservicebus.ReceivedMessage {
	t.Helper()
	bus, _ := bustest.Start(t, localbus.Config{Queues: []localbus.Queue{{Name: "q"}}})
	connection, _ := app.ParseConnection("test", bus.ConnectionString())
	client := bustest.Connect(t, bus, &azservicebus.ClientOptions{NewWebSocketConn: legible.Dial(connection)})
	sender, _ := client.NewSender("q", nil)
	receiver, _ := client.NewReceiverForQueue("q", nil)
	var received []*azservicebus.ReceivedMessage
	for _, m := range messages {
		if err := sender.SendAMQPAnnotatedMessage(t.Context(), m, nil); err != nil {
			t.Fatal(err)
		}
		batch, err := receiver.ReceiveMessages(t.Context(), 1, nil)
		if err != nil {
			t.Fatal(err)
		}
		received = append(received, batch...)
	}
	return received
}

// dotNet returns a described value. go-amqp exports no such type, so it reads one.
func dotNet(t *testing.T, kind string, value any) any {
	t.Helper()
	var m goamqp.Message
	described := amqp.Described{Descriptor: amqp.Symbol("com.microsoft:" + kind), Value: value}
	if err := m.UnmarshalBinary(amqp.Message{Value: described}.Append(nil)); err != nil {
		t.Fatal(err)
	}
	return m.Value
}

func TestFromSDKAgreesWithTheHost(t *testing.T) {
	type builtIn = azservicebus.AMQPAnnotatedMessageProperties
	data := azservicebus.AMQPAnnotatedMessageBody{Data: [][]byte{[]byte("\xff\x00"), []byte("more")}}
	for i, m := range throughABus(t,
		&azservicebus.AMQPAnnotatedMessage{Body: data},
		&azservicebus.AMQPAnnotatedMessage{Body: data, Properties: &builtIn{MessageID: uint64(7), CorrelationID: goamqp.UUID{1}}},
		&azservicebus.AMQPAnnotatedMessage{
			Body: data, Header: &azservicebus.AMQPAnnotatedMessageHeader{TTL: 90500 * time.Millisecond},
			MessageAnnotations: map[any]any{"x-opt-partition-key": "s"},
			Properties: &builtIn{
				MessageID: "1041", CorrelationID: "basket", GroupID: new("s"), ReplyTo: new("replies"), ReplyToGroupID: new("caller"),
				Subject: new("order"), ContentType: new("text/plain"), To: new("desk"),
			},
			ApplicationProperties: map[string]any{
				"none": nil, "text": "Zoë", "yes": true, "i8": int8(-8), "i16": int16(16), "i32": int32(32), "i64": int64(math.MinInt64),
				"u8": uint8(8), "u16": uint16(16), "u32": uint32(32), "u64": uint64(64), "huge": uint64(math.MaxUint64),
				"single": float32(0.1), "largeSingle": float32(1.5e20), "whole": 3.0, "tiny": 1e-300, "third": 1.0 / 3,
				"nan": math.NaN(), "inf": float32(math.Inf(1)), "-inf": math.Inf(-1), "bytes": []byte{1, 2}, "id": goamqp.UUID{1},
				"at": time.Date(2030, 1, 2, 3, 4, 5, 6e6, time.UTC), "uri": dotNet(t, "uri", "https://example.com/a"),
				"minute": dotNet(t, "timespan", int64(600_000_000)), "least": dotNet(t, "timespan", int64(math.MinInt64)),
				"early": time.Unix(0, 0), "late": time.Date(10000, 1, 1, 0, 0, 0, 0, time.UTC), "char": legible.Verbatim([]byte("\x73\x00\x00\x00\x37")),
				"price": legible.Verbatim([]byte("\x74\x32\x00\x00\x7d")), "count": legible.Verbatim([]byte("\x74\x32\x80\x00\x07")),
				"long":   legible.Verbatim([]byte("\x94\x30\x3c" + strings.Repeat("\x01", 14))),
				"offset": dotNet(t, "datetime-offset", int64(640_000_000_001_230_000)),
			},
		},
	) {
		request, err := payload.Trigger{Binding: "m", Binary: true}.Message(m, time.Time{})
		if err != nil {
			t.Fatal(err)
		}
		want, err := customhandler.Decode(request, customhandler.Binding{Name: "m", Binary: true})
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, servicebus.FromSDK(m), cmpopts.IgnoreFields(*want, "Typed")); diff != "" {
			t.Errorf("message %d (-host +direct):\n%s", i, diff)
		}
	}
}

func TestFromSDKReadsValueAndSequenceBodies(t *testing.T) {
	for want, body := range map[string]azservicebus.AMQPAnnotatedMessageBody{
		`"Zoë" <b>`:                        {Value: `"Zoë" <b>`},
		"\xff":                             {Value: []byte{0xff}},
		`7`:                                {Value: int32(7)},
		`{"items":[1,"NaN"],"sku":"tea"}`:  {Value: map[string]any{"sku": "tea", "items": []any{int64(1), math.NaN()}}},
		`{"1":{"key":"AQ=="},"true":null}`: {Value: map[any]any{int64(1): map[string]any{"key": []byte{1}}, true: nil}},
		`[1,2]`:                            {Value: []int32{1, 2}},
		`["a",2]`:                          {Sequence: [][]any{{"a", int64(2)}}},
		`[["a"],["b"]]`:                    {Sequence: [][]any{{"a"}, {"b"}}},
	} {
		if got := servicebus.FromSDK(throughABus(t, &azservicebus.AMQPAnnotatedMessage{Body: body})[0]).Body; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
