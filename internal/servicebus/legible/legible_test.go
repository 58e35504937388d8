package legible_test

import (
	"context"
	"encoding/hex"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/format/amqp"
	"github.com/sbfunc/sbfunc/internal/servicebus"
	"github.com/sbfunc/sbfunc/internal/servicebus/legible"
	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/bustest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestTheSDKReadsAndSendsWhatItHasNoTypeFor(t *testing.T) {
	bus, _ := bustest.Start(t, localbus.Config{Queues: []localbus.Queue{{Name: "q"}}})
	connection := must(app.ParseConnection("test", bus.ConnectionString()))
	client := must(servicebus.NewClient(connection, &azservicebus.ClientOptions{NewWebSocketConn: legible.Dial(connection)}))
	defer client.Close(context.Background())
	sender, receiver := must(client.NewSender("q", nil)), must(client.NewReceiverForQueue("q", nil))
	body := strings.Repeat("x", 200<<10) // several frames

	// roundTrip returns the message as it is peeked and as it is received.
	roundTrip := func(name string, value any) []*azservicebus.ReceivedMessage {
		m := &azservicebus.Message{Body: []byte(body), ApplicationProperties: map[string]any{name: value}}
		if err := sender.SendMessage(t.Context(), m, nil); err != nil {
			t.Fatal(err)
		}
		return append(must(receiver.PeekMessages(t.Context(), 1, nil)), must(receiver.ReceiveMessages(t.Context(), 1, nil))...)
	}

	for encoding, want := range map[string]string{
		"73000000e9":                         "char é",
		"743200007d":                         "decimal 12.5",
		"746cb8967f":                         "decimal 9999999",
		"7478000000":                         "decimal Infinity",
		"84b180000000000005":                 "decimal -0.05",
		"843200000000000007":                 "decimal 7e2",
		"94303c00000000000000000000000007cf": "decimal 19.99",
		"940c3c00000000000000000000000004e2": "decimal 12.50", // from here on, as .NET writes them
		"948c3c000000000000000000000001e847": "decimal -1249.99",
		"940c400000ffffffffffffffffffffffff": "decimal 79228162514264337593543950335",
		"940c080000000000000000000000000001": "decimal 0.0000000000000000000000000001",
	} {
		value := legible.Verbatim(must(hex.DecodeString(encoding)))
		for range 2 { // the second time as it was restored
			for _, m := range roundTrip("price", value) {
				read := m.ApplicationProperties["price"]
				if got := legible.Type(read) + " " + fmt.Sprint(reflect.ValueOf(read).FieldByName("Value")); got != want || string(m.Body) != body {
					t.Errorf("%s reads as %q with a body of %d bytes, want %q", encoding, got, len(m.Body), want)
				}
				value = legible.Restore(read)
			}
		}
	}

	for _, m := range roundTrip("DeadLetterReason", 5) {
		if *m.DeadLetterReason != "5" {
			t.Errorf("the reason is %q", *m.DeadLetterReason)
		}
	}

	forged := amqp.Described{Descriptor: amqp.Symbol("sbfunc:opaque:73000000e940"), Value: "a char, and a null after it"}
	for _, m := range roundTrip("note", legible.Verbatim(amqp.Append(nil, forged))) {
		if got := m.ApplicationProperties["note"]; legible.Type(got) != "" {
			t.Errorf("the forged stand-in %v was believed", got)
		}
	}
}
