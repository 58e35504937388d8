//go:build soak

package cases

import (
	"bytes"
	"context"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/go-amqp"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/servicebus/legible"
	"github.com/sbfunc/sbfunc/tests/soak/cases/order"
)

func always(given order.Order) func(context.Context, run) order.Order {
	return func(context.Context, run) order.Order { return given }
}

func TestThreeInstancesShareTheCount(t *testing.T) {
	everyMode.run(t, func(tr *trial) {
		ids := series("failing", 30)
		tr.set("RETRY_DELAY", "1s,2s,3s")
		tr.direct = always(order.Fail)
		for range 3 {
			tr.startInstance()
		}
		tr.await("all three to receive", func() bool { connections, _ := tr.bus.Open(); return connections >= 3*2 })
		tr.send(ids...)
		tr.drain()

		tr.wantUnharmed()
		moved := 0
		for _, id := range ids {
			runs := tr.runs(id)
			hasMoved := slices.ContainsFunc(runs, func(r run) bool { return r.Handler != runs[0].Handler })
			if hasMoved {
				moved++
			}
			if !hasMoved || !tr.settlesByHost() {
				tr.wantEveryAttempt(id)
				tr.wantWaits(id)
			} else if len(runs) < tr.policy().MaxAttempts { // its count stayed behind, which can only add attempts
				tr.fault(id, "should have every attempt")
			}
		}
		// A session moves only if its host is too busy to take its next message within a second.
		if tr.t.Logf("%d of %d messages ran on several instances", moved, len(ids)); moved == 0 && !tr.sessions {
			tr.t.Error("so this shows nothing")
		}
	})
}

func (tr *trial) wantEveryAttempt(ids ...string) {
	tr.t.Helper()
	attempts := tr.policy().MaxAttempts
	for _, id := range ids {
		if tr.wantVerdict(id, message.MaxAttemptsExceeded, attempts); tr.life(id).count(order.Fail) != attempts {
			tr.fault(id, "should fail exactly %d times", attempts)
		}
	}
}

// A stop ends each message's first delivery, since no record is believed on that one.
func TestRecordsThatAreNotTheMessagesOwn(t *testing.T) {
	everyMode.run(t, func(tr *trial) {
		tr.set("RETRY_DELAY", "100ms")
		due := time.Now().Add(time.Hour)
		records := []message.Attempts{
			{SequenceNumber: 1, Failures: 4, Orderly: 4, Due: due},  // forged by a sender that knows what its number will be
			{SequenceNumber: 77, Failures: 1, Orderly: 1, Due: due}, // as written on the entity that forwarded it
		}
		ids := series("carrier", len(records))
		for i, record := range records {
			record.Version = 1
			m := tr.message(ids[i])
			m.ApplicationProperties = map[string]any{message.AttemptsProperty: record.Property()}
			tr.client.Send(tr.function(), m)
		}
		tr.interrupt(ids, 1, (*instance).restart, func(run) order.Order { return order.Fail })
		tr.wantUnharmed()
		tr.wantEveryAttempt(ids...)
	})
}

func TestASendThatIsTooLarge(t *testing.T) {
	everyMode.run(t, func(tr *trial) {
		tr.direct = always(order.Oversend)
		tr.send("large")
		tr.startInstance()
		tr.drain()

		tr.wantUnharmed()
		tr.wantVerdict("large", message.SendFailed, 1, "message 2 of 2")
		if l := tr.life("large"); len(l.runs) != 1 || l.events != 1 {
			tr.fault("large", "should run once and publish its first event once, not %d times", l.events)
		}
	})
}

// A session's retries are held, so it has a copy only when the host's handler hands a verdict over.
func TestCopiesKeepTheirTypes(t *testing.T) {
	properties := map[string]any{
		"bool": true, "text": "Zoë", "digits": "12", "null": nil,
		"int8": int8(-8), "int16": int16(-16), "int32": int32(-32), "int64": int64(math.MinInt64),
		"uint8": uint8(8), "uint16": uint16(16), "uint32": uint32(32), "uint64": uint64(math.MaxUint64),
		"float32": float32(0.1), "float64": 0.1, "whole": 2.0, "infinite": math.Inf(1),
		"guid": amqp.UUID{1, 2, 3}, "date": time.Date(2026, 1, 2, 3, 4, 5, 6e6, time.UTC), "1960": time.Date(1960, 1, 2, 3, 4, 5, 0, time.UTC),
		"binary": bytes.Repeat([]byte{0, 0xff}, 25<<10/2),
	}
	everyMode.where(func(m mode) bool { return m.retryQueue && !m.sessions }).run(t, func(tr *trial) {
		tr.set("RETRY_DELAY", "100ms")
		tr.direct = func(_ context.Context, r run) order.Order {
			if r.failures < 4 {
				return order.Fail
			}
			return order.Succeed
		}
		m := tr.message("typed")
		m.ApplicationProperties = properties
		tr.client.Send(tr.function(), m)
		sent := tr.life("typed").original.Properties
		tr.startInstance()
		tr.drain()

		tr.wantUnharmed("typed")
		copies := tr.life("typed").copies
		if len(copies) < 3 || len(sent) != len(properties) {
			tr.fault("typed", "should have %d properties, and a copy for each wait", len(properties))
		}
		var changed []string
		for i, copied := range copies {
			for name, want := range sent {
				if got, has := copied.Properties[name]; !has || !reflect.DeepEqual(got, want) {
					changed = append(changed, fmt.Sprintf("%s is %T %.40s in copy %d", name, got, fmt.Sprint(got), i+1))
				}
			}
		}
		if changed != nil {
			tr.fault("typed", "should keep its properties: %q", changed)
		}
	})
}

// The host passes on no AMQP value body, so only a standalone handler meets this one.
func TestABodyThatIsNestedTooDeep(t *testing.T) {
	everyMode.where(func(m mode) bool { return m.standalone }).run(t, func(tr *trial) {
		healthy, deep := series("healthy", 100), tr.message("deep")
		tr.direct = always(order.Succeed)
		tr.send(healthy[:50]...)
		tr.client.SendAMQP(tr.function(), &azservicebus.AMQPAnnotatedMessage{
			Properties: &azservicebus.AMQPAnnotatedMessageProperties{MessageID: "deep", Subject: deep.Subject, GroupID: deep.SessionID},
			Body:       azservicebus.AMQPAnnotatedMessageBody{Value: legible.Verbatim([]byte(strings.Repeat("\x00\x40", 15_000) + "\x40"))},
		})
		tr.send(healthy[50:]...)
		tr.startInstance()
		tr.drain()

		tr.wantUnharmed(healthy...)
		tr.wantVerdict("deep", message.InvalidBody, 1, "nested more than 64 deep")
		for _, id := range append(healthy, "deep") {
			if tr.life(id).deliveries != 1 {
				tr.fault(id, "should end in its first delivery")
			}
		}
	})
}

// The host's own calls are counted too. Signing in and learning the lock duration take a few more.
func TestASuccessCostsOnlyItsCompletion(t *testing.T) {
	everyMode.run(t, func(tr *trial) {
		const successes = 1000
		tr.set("REPLY", "false")
		tr.direct = always(order.Succeed)
		tr.send(slices.Repeat([]string{"healthy"}, successes)...) // which is one session
		before := tr.counter.calls.Load()
		tr.startInstance()
		tr.drain()

		calls, runs := tr.counter.calls.Load()-before, len(tr.runs("healthy"))
		if tr.t.Logf("%d calls for %d runs", calls, runs); runs != successes || calls < successes || calls > successes*5/4 {
			tr.t.Errorf("want %d runs, and about as many calls", successes)
		}
	})
}
