package bench

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/faultproxy"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

// atOnce is how many messages, sessions or calls are under way at a time.
const atOnce = 32

// BenchmarkStandaloneMemory shows that a backlog stays with the broker.
func BenchmarkStandaloneMemory(b *testing.B) {
	dir, adapter := writeStandaloneApp(b, false), build(b, "./tests/bench/adapter")
	fmt.Println("\n| Standalone, with a backlog of | Peak RSS |\n| --- | --- |")
	for _, size := range []int64{0, 10_000, 100_000} {
		q := startBacklog(b, size, false)
		p := q.startReceiver(adapter, dir)
		stack.Await(b, "the receiver to attach", func() bool { _, links := q.bus.Open(); return links > 0 })
		q.await(size)
		time.Sleep(time.Second)
		fmt.Printf("| %d | %.1f MiB |\n", size, p.memory("VmHWM")/(1<<20))
		p.stop()
		must(b, q.bus.Close())
	}
}

func writeStandaloneApp(b *testing.B, sessions bool) string {
	b.Helper()
	return stack.App{
		Functions: []stack.Function{{Name: "Orders", Entity: stack.Requests, Sessions: sessions}},
		Host:      map[string]any{"extensions.serviceBus.maxConcurrentCalls": atOnce, "extensions.serviceBus.maxConcurrentSessions": atOnce},
	}.Write(b)
}

// backlog is a local bus with requests waiting.
type backlog struct {
	b   *testing.B
	bus *localbus.Bus
	// connection is how receivers and callers reach the bus.
	connection         string
	completed, replies atomic.Int64
}

// startBacklog gives each request a session of its own, if they have sessions.
func startBacklog(b *testing.B, size int64, sessions bool) *backlog {
	b.Helper()
	q := &backlog{b: b}
	var err error
	q.bus, err = localbus.Start(localbus.Config{Queues: []localbus.Queue{
		{Name: stack.Requests, RequiresSession: sessions}, {Name: stack.Replies, RequiresSession: true}, {Name: stack.DefaultReplies}, {Name: retryQueue},
	}}, localbus.Options{Observer: func(e broker.Event) {
		if e.Kind == broker.Completed && e.Entity == stack.Requests {
			q.completed.Add(1)
		} else if e.Kind == broker.Enqueued && (e.Entity == stack.DefaultReplies || e.Entity == stack.Replies) {
			q.replies.Add(1)
		}
	}})
	must(b, err)
	q.connection = q.bus.ConnectionString()
	q.fill(size, func(m *azservicebus.Message) {
		if sessions {
			m.SessionID = m.MessageID
		}
	})
	return q
}

func (q *backlog) fill(size int64, shape func(*azservicebus.Message)) {
	b := q.b
	b.Helper()
	client, err := azservicebus.NewClientFromConnectionString(q.bus.ConnectionString(), nil)
	must(b, err)
	defer client.Close(b.Context())
	sender, err := client.NewSender(stack.Requests, nil)
	must(b, err)
	body := bytes.Repeat([]byte("x"), usualBody)
	for sent := int64(0); sent < size; {
		batch, err := sender.NewMessageBatch(b.Context(), nil)
		must(b, err)
		for ; sent < size; sent++ {
			m := &azservicebus.Message{MessageID: new(strconv.FormatInt(sent, 10)), Body: body}
			if shape(m); batch.AddMessage(m, nil) != nil {
				break
			}
		}
		must(b, sender.SendMessageBatch(b.Context(), batch, nil))
	}
}

// moveAway adds delay to each round trip of later connections. With none, there is no proxy to take CPU.
func (q *backlog) moveAway(delay time.Duration) {
	if delay > 0 {
		proxy := faultproxy.Start(q.b, q.bus.ConnectionString())
		proxy.Delay(delay / 2)
		q.connection = proxy.ConnectionString
	}
}

func (q *backlog) startReceiver(program, dir string, env ...string) *running {
	q.b.Helper()
	r := &running{b: q.b, cmd: exec.Command(program)}
	r.cmd.Dir = dir
	r.cmd.Env = append([]string{stack.Connection + "=" + q.connection, "SBFUNC_STANDALONE=true", fmt.Sprint("CONCURRENCY=", atOnce)}, env...)
	r.cmd.Stdout, r.cmd.Stderr = io.Discard, os.Stderr // through a pipe, as in a container
	must(q.b, r.cmd.Start())
	q.b.Cleanup(r.stop)
	return r
}

// await returns how many requests are completed, once at least n are.
func (q *backlog) await(n int64) int64 {
	if !reaches(&q.completed, n, stack.Patience) {
		q.b.Fatalf("%d requests are completed, want %d", q.completed.Load(), n)
	}
	return q.completed.Load()
}

func reaches(count *atomic.Int64, n int64, patience time.Duration) bool {
	for deadline := time.Now().Add(patience); count.Load() < n && time.Now().Before(deadline); {
		time.Sleep(2 * time.Millisecond)
	}
	return count.Load() >= n
}
