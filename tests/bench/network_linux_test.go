package bench

import (
	"context"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"golang.org/x/sync/errgroup"

	"github.com/sbfunc/sbfunc/reply"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

var receivers = flag.String("receivers", "", "more receivers to compare, as name=program,…; each must do as peers/bare does")

// delays are what a proxy adds to each round trip.
var delays = []time.Duration{0, 2 * time.Millisecond, 10 * time.Millisecond}

var replying = []string{"REPLY_QUEUE=" + stack.DefaultReplies, "SBFUNC_REPLY=true", "SBFUNC_DEFAULT_REPLY_QUEUE=" + stack.DefaultReplies}

// window is the longest that a rate is measured for.
const window = 1500 * time.Millisecond

// receiver is a program that takes messages from the bus itself.
type receiver struct{ name, program string }

// BenchmarkNetwork measures sbfunc with no host, beside a bare loop of the SDK, with the bus at
// several distances. The bus shares the cores, so a rate is that of both, but the CPU is the receiver's alone.
func BenchmarkNetwork(b *testing.B) {
	sbfunc := receiver{"sbfunc", build(b, "./tests/bench/adapter")}
	all := []receiver{{"bare SDK loop", buildIn(b, filepath.Join(stack.Root(b), "tests", "bench", "peers"), "./bare")}, sbfunc}
	for peer := range strings.FieldsFuncSeq(*receivers, func(r rune) bool { return r == ',' }) {
		name, program, _ := strings.Cut(peer, "=")
		all = append(all, receiver{name, program})
	}
	b.Run("calls", func(b *testing.B) { printCalls(b, sbfunc) })
	for _, w := range []workload{
		{name: "messages", title: "Messages", rounds: 9, backlog: 15_000, warmUp: 500},
		{name: "replies", title: "Messages with a reply", rounds: 5, backlog: 15_000, warmUp: 500, env: replying},
		{name: "sessions", title: "One-message sessions", rounds: 3, backlog: 3000, warmUp: 15, sessions: true, env: []string{"SESSIONS=true"}},
	} {
		b.Run(w.name, func(b *testing.B) { w.print(b, all) })
	}
	b.Run("start", func(b *testing.B) { printFirstReplies(b, all) })
}

func printHeader(columns ...string) {
	fmt.Printf("\n| %s |\n%s|\n", strings.Join(columns, " | "), strings.Repeat("| --- ", len(columns)))
}

// workload is a backlog for each receiver to work on.
type workload struct {
	name, title     string
	rounds          int
	backlog, warmUp int64
	sessions        bool
	env             []string
}

// print has the receivers take turns, and gives the median of the ratios within each round.
func (w workload) print(b *testing.B, all []receiver) {
	dir := writeStandaloneApp(b, w.sessions)
	printHeader(w.title, "Delay", "A second", "vs bare", "CPU for each", "vs bare")
	for _, delay := range delays {
		rates, cpus := make([][]float64, len(all)), make([][]float64, len(all))
		for round := range w.rounds {
			for turn := range all {
				i := (round + turn) % len(all)
				rate, cpu := w.measure(b, all[i], dir, delay)
				rates[i], cpus[i] = append(rates[i], rate), append(cpus[i], cpu)
			}
		}
		for i, r := range all {
			fmt.Printf("| %s | %v | %.0f | %.2f× | %.0f µs | %.2f× |\n", r.name, delay,
				median(rates[i]), ratio(rates[i], rates[0]), median(cpus[i])*1e6, ratio(cpus[i], cpus[0]))
		}
	}
}

func (w workload) measure(b *testing.B, r receiver, dir string, delay time.Duration) (rate, cpu float64) {
	b.Helper()
	q := startBacklog(b, w.backlog, w.sessions)
	defer q.bus.Close()
	q.moveAway(delay)
	p := q.startReceiver(r.program, dir, w.env...)
	defer p.stop()

	first, began, cpuBefore := q.await(w.warmUp), time.Now(), cpuTime(b, p.cmd.Process.Pid)
	reaches(&q.completed, w.backlog, window)
	last, took, used := q.completed.Load(), time.Since(began), cpuTime(b, p.cmd.Process.Pid)-cpuBefore
	if replies := q.replies.Load(); slices.Equal(w.env, replying) && replies < last {
		b.Fatalf("%s sent %d replies to %d requests", r.name, replies, last)
	}
	return float64(last-first) / took.Seconds(), used.Seconds() / float64(last-first)
}

// printCalls has the caller and the function each as far from the bus, so no call can take less than two round trips.
func printCalls(b *testing.B, function receiver) {
	dir := writeStandaloneApp(b, false)
	printHeader("Delay", "A round trip", "One call", "In round trips", fmt.Sprintf("Calls a second, %d at once", atOnce))
	for _, delay := range delays {
		q := startBacklog(b, 0, false)
		q.moveAway(delay)
		p := q.startReceiver(function.program, dir, replying...)
		bus, err := azservicebus.NewClientFromConnectionString(q.connection, nil)
		must(b, err)
		client, err := reply.NewClient(bus, stack.Requests, stack.Replies)
		must(b, err)
		ctx, cancel := context.WithTimeout(b.Context(), stack.Patience)
		call := func() error {
			_, err := client.Call(ctx, "order 1041")
			return err
		}
		roundTrip, one := q.roundTrip(), medianTime(b, call)
		fmt.Printf("| %v | %.2f ms | %.2f ms | %.1f | %.0f |\n", delay, roundTrip*1e3, one*1e3, one/roundTrip, rateOf(b, call))
		must(b, client.Close(ctx))
		must(b, bus.Close(ctx))
		cancel()
		p.stop()
		must(b, q.bus.Close())
	}
}

// roundTrip returns the seconds that a send takes on an open link. The proxy's timers add a little to its delay.
func (q *backlog) roundTrip() float64 {
	bus, err := azservicebus.NewClientFromConnectionString(q.connection, nil)
	must(q.b, err)
	defer bus.Close(q.b.Context())
	sender, err := bus.NewSender(retryQueue, nil)
	must(q.b, err)
	return medianTime(q.b, func() error { return sender.SendMessage(q.b.Context(), &azservicebus.Message{}, nil) })
}

func medianTime(b *testing.B, f func() error) float64 {
	times := make([]float64, 51)
	for i := range times {
		began := time.Now()
		must(b, f())
		times[i] = time.Since(began).Seconds()
	}
	return median(times)
}

func rateOf(b *testing.B, f func() error) float64 {
	var (
		callers errgroup.Group
		count   atomic.Int64
	)
	began := time.Now()
	for range atOnce {
		callers.Go(func() (err error) {
			for ; err == nil && time.Since(began) < 2*window; count.Add(1) {
				err = f()
			}
			return err
		})
	}
	must(b, callers.Wait())
	return float64(count.Load()) / time.Since(began).Seconds()
}

// printFirstReplies starts each receiver with one request waiting. It takes off what the same
// start needs with no delay, which is the loading of the program and its work.
func printFirstReplies(b *testing.B, all []receiver) {
	const rounds = 5
	dir, delay := writeStandaloneApp(b, false), slices.Max(delays)
	far := startBacklog(b, 0, false)
	defer far.bus.Close()
	far.moveAway(delay)
	roundTrip := far.roundTrip()

	roundTrips := func(r receiver, shape func(*azservicebus.Message)) float64 {
		extra := make([]float64, rounds)
		for i := range extra {
			extra[i] = (firstReply(b, r, dir, delay, shape) - firstReply(b, r, dir, 0, shape)).Seconds()
		}
		return median(extra) / roundTrip
	}
	printHeader("Round trips from a start to the first reply", "To the default queue", "To a ReplyTo")
	for _, r := range all {
		fmt.Printf("| %s | %.1f | %.1f |\n", r.name, roundTrips(r, func(*azservicebus.Message) {}),
			roundTrips(r, func(m *azservicebus.Message) { m.ReplyTo, m.ReplyToSessionID = new(stack.Replies), m.MessageID }))
	}
}

func firstReply(b *testing.B, r receiver, dir string, delay time.Duration, shape func(*azservicebus.Message)) time.Duration {
	q := startBacklog(b, 0, false)
	defer q.bus.Close()
	q.fill(1, shape)
	q.moveAway(delay)
	began := time.Now()
	defer q.startReceiver(r.program, dir, replying...).stop()
	if !reaches(&q.replies, 1, stack.Patience) {
		b.Fatalf("%s sent no reply", r.name)
	}
	return time.Since(began)
}
