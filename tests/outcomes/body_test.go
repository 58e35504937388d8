package outcomes_test

import (
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/tests/fixture/script"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

var doubling = script.Script{Result: script.JSON}

// dataContractString frames a short text as the old .NET client does.
func dataContractString(text string) string {
	return "@\x06string\x083http://schemas.microsoft.com/2003/10/Serialization/\x99" + string([]byte{byte(len(text))}) + text
}

func TestJSONReadsWhatSendersWrite(t *testing.T) {
	everyWay.run(t, func(t *testing.T, w way) {
		const order = `{"orderId":"A1","quantity":2}`
		s := w.start(t, stack.App{Settings: replying()})
		for id, body := range map[string]string{
			"plain":               order,
			"dotnet names":        `{"OrderId":"A1","Quantity":2,"Other":true}`,
			"byte order mark":     "\ufeff" + order,
			"DataContract string": dataContractString(order),
		} {
			step(t, id, func() {
				s.Send(stack.Requests, withBody(doubling.Message(id), body))
				wantResult(t, s.Receive(stack.DefaultReplies), id, `{"orderId":"A1","quantity":4}`)
			})
		}
	})
}

func TestBodyThatDoesNotFitIsDeadLetteredAtOnce(t *testing.T) {
	everyWay.run(t, func(t *testing.T, w way) {
		s := w.start(t, stack.App{Settings: replying("RETRY_ON_ERROR=true")})
		for id, tc := range map[string]struct{ body, why string }{
			"not JSON":   {"order A1", "invalid character"},
			"empty":      {"", "unexpected end"},
			"wrong type": {`{"quantity":"two"}`, "quantity"},
			"DataContract object": {
				"@\x05Order\x08\x2chttp://schemas.datacontract.org/2004/07/Shop@\x07OrderId\x99\x02A1\x01", "DataContract object",
			},
		} {
			step(t, id, func() {
				s.Send(stack.Requests, withBody(doubling.Message(id), tc.body))
				contains(t, wantError(t, s.Receive(stack.DefaultReplies), id, "InvalidBody", 1), tc.why)
				equal(t, "the dead letter", string(s.AwaitVerdict(stack.Requests, id, "InvalidBody", tc.why).Body), tc.body)
				s.AwaitStory(id, "dead-lettered InvalidBody")
				s.AssertHolds(stack.Requests)
			})
		}
	})
}

func TestValueBodyNeedsTheStringFormUnderTheHost(t *testing.T) {
	everyWay.run(t, func(t *testing.T, w way) {
		s := w.start(t, stack.App{
			Functions: bothForms,
			Entities:  []stack.Entity{{Path: "binary", MaxDeliveryCount: 2}},
			Settings:  replying(),
		})
		for _, queue := range []string{"binary", "text"} {
			s.SendAMQP(queue, &azservicebus.AMQPAnnotatedMessage{
				Body:       azservicebus.AMQPAnnotatedMessageBody{Value: "héllo"},
				Properties: &azservicebus.AMQPAnnotatedMessageProperties{MessageID: queue},
			})
		}
		if !w.host {
			for range 2 {
				equal(t, "the body", string(s.Receive(stack.DefaultReplies).Body), "héllo")
			}
			return
		}
		wantResult(t, s.Receive(stack.DefaultReplies), "text", "héllo")
		s.AwaitVerdict("binary", "binary", brokersReason)
		s.AssertRuns("binary")
	})
}
