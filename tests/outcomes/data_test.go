package outcomes_test

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/google/uuid"

	"github.com/sbfunc/sbfunc/tests/fixture/script"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
	"github.com/sbfunc/sbfunc/trigger"
)

var (
	echoing    = script.Script{Result: script.Echo}
	stringForm = map[string]any{"dataType": "string"}
	bothForms  = []stack.Function{{Name: "binary", Entity: "binary"}, {Name: "text", Entity: "text", Trigger: stringForm}}
)

// echo returns the trigger data that the process got for a message made by echoing.
func echo(t *testing.T, s *stack.Stack, entity string, m *azservicebus.Message) *trigger.Data {
	t.Helper()
	s.Send(entity, m)
	var data trigger.Data
	check(t, json.Unmarshal(s.Receive(stack.DefaultReplies).Body, &data))
	delete(data.Properties, script.Property)
	return &data
}

func TestTriggerDataIsWhatWasSent(t *testing.T) {
	everyWay.run(t, func(t *testing.T, w way) {
		s := w.start(t, stack.App{Functions: bothForms, Settings: replying("LOCK_DURATION=1m")})
		for _, queue := range []string{"binary", "text"} {
			step(t, queue, func() {
				m := withReplyTo(withBody(echoing.Message(`id "1"`), "test"), stack.DefaultReplies) // a body that is valid base64
				m.CorrelationID, m.Subject, m.To, m.ContentType = new("42"), new("grüße\n"), new(`a\b`), new("text/plain")
				m.ReplyToSessionID, m.SessionID, m.PartitionKey = new("caller"), new("group"), new("group")
				m.TimeToLive = new(time.Hour)
				maps.Copy(m.ApplicationProperties, map[string]any{
					"text": `"quoted"`, "digits": "7", "flag": true, "small": int32(-3), "large": int64(math.MaxInt64),
					"fraction": 2.5, "whole": 3.0, "nothing": nil, "BrokerProperties.MessageId": "forged",
				})
				before := time.Now().Truncate(time.Second)
				data := echo(t, s, queue, m)
				after := time.Now()

				between(t, "EnqueuedTimeUtc", data.EnqueuedTimeUTC(), before, after)
				between(t, "LockedUntilUtc", data.LockedUntilUTC().Add(-time.Minute), before, after)
				check(t, uuid.Validate(data.LockToken()))
				equal(t, "the body", data.Body, "test")
				equal(t, "the properties", data.Properties, map[string]any{
					"text": `"quoted"`, "digits": "7", "flag": true, "small": int64(-3), "large": int64(math.MaxInt64),
					"fraction": 2.5, "whole": 3.0, "nothing": nil, "UserProperties.BrokerProperties.MessageId": "forged",

					"BrokerProperties.MessageId":        `id "1"`,
					"BrokerProperties.CorrelationId":    "42",
					"BrokerProperties.Label":            "grüße\n",
					"BrokerProperties.To":               `a\b`,
					"BrokerProperties.ContentType":      "text/plain",
					"BrokerProperties.ReplyTo":          stack.DefaultReplies,
					"BrokerProperties.ReplyToSessionId": "caller",
					"BrokerProperties.SessionId":        "group",
					"BrokerProperties.PartitionKey":     "group",
					"BrokerProperties.DeliveryCount":    int64(1),
					"BrokerProperties.SequenceNumber":   int64(1),
					"BrokerProperties.TimeToLive":       3600.0,
					"BrokerProperties.EnqueuedTimeUtc":  data.EnqueuedTimeUTC(),
					"BrokerProperties.ExpiresAtUtc":     data.EnqueuedTimeUTC().Add(time.Hour),
					"BrokerProperties.LockedUntilUtc":   data.LockedUntilUTC(),
					"BrokerProperties.LockToken":        data.LockToken(),
				})
			})
		}

		step(t, "unset properties are absent", func() {
			data := echo(t, s, "binary", echoing.Message("bare"))
			equal(t, "the keys", slices.Sorted(maps.Keys(data.Properties)), []string{
				trigger.DeliveryCount, trigger.EnqueuedTimeUTC, trigger.LockToken, trigger.LockedUntilUTC, trigger.MessageID, trigger.SequenceNumber,
			})
		})

		step(t, "a binary body is exact", func() {
			for _, body := range []string{"", "\xff\x00\xc3", "\ufeffmarked", dataContractString("old"), `{"messageId":"mine"}`} {
				data := echo(t, s, "binary", withBody(echoing.Message("exact"), body))
				equal(t, "the body", data.Body, body)
				equal(t, "MessageId", data.MessageID(), "exact")
			}
		})
	})
}

func TestOverwrittenMetadataIsNeverActedOn(t *testing.T) {
	single.run(t, func(t *testing.T, w way) {
		s := w.start(t, stack.App{
			Functions: []stack.Function{{Name: "text", Entity: "text", Trigger: stringForm}},
			Entities:  []stack.Entity{{Path: "text", MaxDeliveryCount: 3}, {Path: "payroll"}},
			Settings:  replying("RETRY_ON_ERROR=true", "LOCK_DURATION=100ms"),
		})

		step(t, "it is left out", func() {
			const body = `{"contentType":"theirs","TO":"theirs","customer":7}`
			m := withBody(echoing.Message("m"), body)
			m.To, m.ContentType = new("real"), new("real")
			data := echo(t, s, "text", m)
			equal(t, "the body", data.Body, body)
			for _, key := range []string{trigger.ContentType, trigger.To, "customer"} {
				equal(t, key, data.Properties[key], nil)
			}
		})

		step(t, "without DeliveryCount a failure holds", func() {
			s.Send("text", withBody(script.Script{Fail: script.Error, Times: 1}.Message("count"), `{"deliveryCount":99}`))
			s.AwaitStory("count", "retry 100ms", "completed")
			wantResult(t, s.Receive(stack.DefaultReplies), "count", `{"deliveryCount":99}`)
		})

		step(t, "without LockToken a final failure holds", func() {
			s.Send("text", withBody(script.Script{Fail: script.DeadLetter, Reason: "Bad"}.Message("token"), `{"lockToken":"`+uuid.NewString()+`"}`))
			s.AwaitVerdict("text", "token", brokersReason)
			s.AwaitStory("token", "retry 100ms Bad", "retry 100ms Bad", "retry 100ms Bad")
			s.AssertHolds(stack.DefaultReplies)
		})

		step(t, "a reply address is refused", func() {
			for id, body := range map[string]string{"queue": `{"replyTo":"payroll"}`, "session": `{"replyToSessionId":"other"}`} {
				s.Send("text", withBody(succeeding.Message(id), body))
				s.AwaitVerdict("text", id, "InvalidReplyTo", "dataType")
				s.AssertRuns(id)
			}
			s.AssertHolds("payroll")
			s.AssertHolds(stack.DefaultReplies)
		})
		s.AwaitLine("level=WARN", "messageId=m ", "ContentType", "dataType", "binary")
	})
}

func between(t *testing.T, what string, got, earliest, latest time.Time) {
	t.Helper()
	if got.Before(earliest) || got.After(latest) {
		t.Errorf("%s gives %v, want from %v to %v", what, got, earliest, latest)
	}
}
