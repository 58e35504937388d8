package bench

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/google/uuid"

	"github.com/sbfunc/sbfunc/internal/tool/localhost/payload"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

const (
	batchSize   = 100
	batchRounds = 7
	retryQueue  = "retries"
)

// delivering is one way to deliver the same messages to the same process.
type delivering struct {
	name string
	size int
	// One value a round.
	cpu, rate []float64
}

func (d *delivering) app() stack.App {
	orders := stack.Function{Name: "Orders", Entity: stack.Requests}
	if d.size > 1 {
		orders.Trigger = map[string]any{"cardinality": "many"}
	}
	return stack.App{
		Handler:   "./tests/bench/adapter",
		Functions: []stack.Function{orders, {Name: "OrdersRetry", Entity: retryQueue}},
		Host:      map[string]any{"extensions.serviceBus.maxMessageBatchSize": batchSize},
		Settings:  map[string]string{"SBFUNC_RETRY_QUEUE": retryQueue},
	}
}

// BenchmarkBatches takes turns between single messages and batches, and gives the
// median of the ratios within each round.
func BenchmarkBatches(b *testing.B) {
	program := build(b, "./tests/bench/adapter")
	all := []*delivering{{name: "Single", size: 1}, {name: fmt.Sprint("Batches of ", batchSize), size: batchSize}}
	for round := range batchRounds {
		for _, d := range all {
			d.measureHandler(b, program)
			if round < 3 {
				d.measureStack(b)
			}
		}
	}
	fmt.Printf("\n| Delivery | Handler CPU/message | vs single | Messages/s, end to end | vs single |\n%s|\n", strings.Repeat("| --- ", 5))
	for _, d := range all {
		fmt.Printf("| %s | %.1f µs | %.2f× | %.0f | %.1f× |\n", d.name, median(d.cpu)*1e6, ratio(d.cpu, all[0].cpu), median(d.rate), ratio(d.rate, all[0].rate))
	}
}

// measureHandler posts as the host does: single messages several at once, and batches one after another.
func (d *delivering) measureHandler(b *testing.B, program string) {
	b.Helper()
	const messages = 50_000
	invocation, inFlight := d.invocation(b), connections
	if d.size > 1 {
		inFlight = 1
	}
	r := start(b, program, d.app().Write(b), invocation, "SBFUNC_RETRY_QUEUE="+retryQueue)
	defer r.stop()
	must(b, load(r.address, invocation, messages/10/d.size, inFlight)) // to warm up
	cpu := cpuTime(b, r.cmd.Process.Pid)
	must(b, load(r.address, invocation, messages/d.size, inFlight))
	d.cpu = append(d.cpu, (cpuTime(b, r.cmd.Process.Pid)-cpu).Seconds()/messages)
}

func (d *delivering) invocation(b *testing.B) []byte {
	b.Helper()
	messages := make([]*azservicebus.ReceivedMessage, d.size)
	for i := range messages {
		messages[i] = &azservicebus.ReceivedMessage{
			MessageID: uuid.NewString(), LockToken: uuid.New(), DeliveryCount: 1, SequenceNumber: new(int64(i + 1)),
			EnqueuedTime: new(time.Now()), ContentType: new("application/json"), ApplicationProperties: map[string]any{"tenant": "acme"},
			RawAMQPMessage: &azservicebus.AMQPAnnotatedMessage{
				Body: azservicebus.AMQPAnnotatedMessageBody{Data: [][]byte{bytes.Repeat([]byte("x"), usualBody)}},
			},
		}
	}
	encoded, err := payload.Trigger{Function: "Orders", Binding: "message", Binary: true, Batch: d.size > 1}.Messages(messages, time.Time{})
	must(b, err)
	return post(encoded)
}

// measureStack has the local host empty a queue of the local bus.
func (d *delivering) measureStack(b *testing.B) {
	b.Helper()
	const size = 20_000
	q := startBacklog(b, size, false)
	defer q.bus.Close()
	s := stack.StartOn(b, d.app().Write(b), &stack.Bus{ConnectionString: q.bus.ConnectionString()})
	defer s.Stop()
	first, began := q.await(size/10), time.Now()
	d.rate = append(d.rate, float64(q.await(size)-first)/time.Since(began).Seconds())
}
