package tools_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/bustest"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/faultproxy"
	"github.com/sbfunc/sbfunc/internal/tool/messages"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

// BenchmarkDeepDeadLetter resubmits the last of many dead letters, under the shortest lock that Service Bus has.
func BenchmarkDeepDeadLetter(b *testing.B) {
	for _, depth := range []int{6_000, 20_000} {
		b.Run(fmt.Sprint(depth), func(b *testing.B) {
			bus, _ := bustest.Start(b, localbus.Config{Queues: []localbus.Queue{
				{Name: orders, LockDuration: 5 * time.Second, DefaultMessageTimeToLive: time.Millisecond, DeadLetteringOnMessageExpiration: true},
				{Name: "other"},
			}})
			client := stack.Connect(b, bus.ConnectionString())
			target, err := messages.Open(messages.Where{Dir: b.TempDir(), Connection: bus.ConnectionString(), Entity: orders})
			if err != nil {
				b.Fatal(err)
			}
			defer target.Close()
			client.Send(orders, slices.Repeat([]*azservicebus.Message{{Body: make([]byte, 200)}}, depth-1)...)

			for b.Loop() {
				b.StopTimer()
				client.Send(orders, withIDs("last")...)
				stack.Await(b, "the last to expire", func() bool { return len(client.Peek(orders)) == 0 })
				b.StartTimer()
				plan, err := target.PlanResubmit(b.Context(), messages.Resubmission{Filter: messages.Filter{IDs: []string{"last"}}, To: "other"}, nil)
				if err == nil {
					_, err = plan.Run(b.Context(), messages.RunOptions{NoSave: true})
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// BenchmarkDistantResubmit resubmits 1,000 dead letters with the broker 10 ms away.
func BenchmarkDistantResubmit(b *testing.B) {
	const letters, roundTrip = 1000, 10 * time.Millisecond
	bus, _ := bustest.Start(b, entities)
	proxy := faultproxy.Start(b, bus.ConnectionString())
	proxy.Delay(roundTrip / 2)
	client := stack.Connect(b, bus.ConnectionString())
	target, err := messages.Open(messages.Where{Dir: b.TempDir(), Connection: proxy.ConnectionString, Entity: "doomed"})
	if err != nil {
		b.Fatal(err)
	}
	defer target.Close()

	for b.Loop() {
		b.StopTimer()
		client.Send("doomed", slices.Repeat([]*azservicebus.Message{{Body: make([]byte, 200)}}, letters)...)
		bus.Advance(time.Second)
		b.StartTimer()
		plan, err := target.PlanResubmit(b.Context(), messages.Resubmission{To: "other"}, nil)
		if err == nil {
			_, err = plan.Run(b.Context(), messages.RunOptions{SaveTo: filepath.Join(b.TempDir(), "saved.jsonl")})
		}
		if err != nil || plan.Count != letters {
			b.Fatal(plan.Count, err)
		}
	}
	b.ReportMetric(float64(b.Elapsed())/float64(roundTrip)/float64(b.N*letters), "round-trips/letter")
}
