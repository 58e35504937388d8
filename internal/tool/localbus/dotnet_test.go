package localbus_test

import (
	"math"
	"testing"
	"time"

	sb "github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/format/amqp"
	"github.com/sbfunc/sbfunc/internal/servicebus/legible"
	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/bustest"
)

func TestATimeToLiveBeyondTheHeaderTravelsAsTheExpiry(t *testing.T) {
	const day = 24 * time.Hour
	f := start(t, queues(localbus.Queue{Name: "q"}, localbus.Queue{Name: "default", DefaultMessageTimeToLive: 90 * day}))
	created := time.Now().Add(-time.Hour) // by the sender's clock
	for _, expiry := range []time.Time{created.Add(90 * day), time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC)} {
		f.ok(f.sender("q").SendAMQPAnnotatedMessage(f.ctx, &sb.AMQPAnnotatedMessage{
			Header:     &sb.AMQPAnnotatedMessageHeader{TTL: math.MaxUint32 * time.Millisecond},
			Properties: &sb.AMQPAnnotatedMessageProperties{CreationTime: &created, AbsoluteExpiryTime: &expiry},
		}, nil))
	}
	f.send("default", text("a"))

	f.bus.Advance(89 * day)
	for path, count := range map[string]int{"q": 2, "default": 1} {
		messages := f.peek(path)
		f.equal(len(messages), count)
		p := messages[0].RawAMQPMessage.Properties
		f.equal(p.AbsoluteExpiryTime != nil && p.CreationTime != nil, true)
		f.equal(p.AbsoluteExpiryTime.Sub(*p.CreationTime), 90*day)
	}
	f.bus.Advance(day)
	f.holds("default")
	f.holds("q", "")
}

func TestRulesReadDotNetsTypes(t *testing.T) {
	f := start(t, topic(
		filtered("sql", "total > 10 AND total = 12.5 AND total * 2 = 25 AND grade = 'A' AND link LIKE 'https:%'"+
			" AND due > '1959-12-31' AND due = '1960-01-01T01:00:00+01:00' AND due < sys.EnqueuedTimeUtc"),
		filtered("other", "total > 13"),
		localbus.Subscription{Name: "correlation", Rules: []localbus.Rule{
			{Correlation: localbus.CorrelationFilter{Properties: map[string]any{"total": 12.5, "grade": "A"}}, Action: "SET total = total + 1"},
		}},
	))
	connection, err := app.ParseConnection("test", f.bus.ConnectionString())
	f.ok(err)
	f.client = bustest.Connect(f, f.bus, &sb.ClientOptions{NewWebSocketConn: legible.Dial(connection)})
	described := func(name amqp.Symbol, value any) any {
		return legible.Verbatim(amqp.Append(nil, amqp.Described{Descriptor: name, Value: value}))
	}
	f.send("t", &sb.Message{Body: []byte("a"), ApplicationProperties: map[string]any{
		"total": legible.Verbatim([]byte{0x94, 0x0c, 0x3c, 15: 0x04, 0xe2}),
		"grade": legible.Verbatim([]byte{0x73, 4: 'A'}),
		"due":   described("com.microsoft:datetime-offset", int64(618_199_776_000_000_000)),
		"link":  described("com.microsoft:uri", "https://example.com"),
	}})
	f.holds("t/Subscriptions/sql", "a")
	f.holds("t/Subscriptions/other")
	f.holds("t/Subscriptions/other/$DeadLetterQueue")
	f.holds("t/Subscriptions/correlation", "a")
	f.equal(f.peek("t/Subscriptions/correlation")[0].ApplicationProperties["total"], 13.5)
}

func TestMassTransitsTopicForAGenericType(t *testing.T) {
	const name = "Shop.Contracts/Changed--Order--"
	f := start(t, localbus.Config{Topics: []localbus.Topic{{Name: name, Subscriptions: []localbus.Subscription{{Name: "s"}}}}})
	f.send(name, text("a"))
	f.holds(name+"/Subscriptions/s", "a")
}
