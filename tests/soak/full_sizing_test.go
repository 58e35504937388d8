//go:build soak

package soak

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/tests/fixture/script"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

// A load is a row of the table of latencies.
type load struct {
	percentFailing, slots int
	retryQueue            bool
}

// TestSizing prints the table of latencies in docs/figures.md. Run it on an idle machine.
func TestSizing(t *testing.T) {
	calm, starved := load{0, 8, false}, load{5, 8, false}
	p99 := map[load]float64{}
	table := "\nretry queue  failing  slots     p50     p99  p99 against no failures (seconds on the scaled clock)"
	for _, row := range []load{calm, starved, {5, 24, false}, {5, 8, true}, {50, 24, true}} {
		t.Run(fmt.Sprint(row), func(t *testing.T) {
			took := row.healthyLatencies(t)
			seconds := func(percentile int) float64 { return 60 * float64(took[len(took)*percentile/100]) / float64(minute) }
			p99[row] = seconds(99)
			table += fmt.Sprintf("\n%11t  %6d%%  %5d  %6.1f  %6.1f  %.2f×", row.retryQueue, row.percentFailing, row.slots, seconds(50), p99[row], p99[row]/p99[calm])
			// The ratio depends on the machine's noise. That nothing starves does not.
			if row.retryQueue && p99[starved] > 0 && p99[row] > p99[starved]/10 {
				t.Errorf("p99 is %.1f s with a retry queue, and %.1f s when holds take every slot", p99[row], p99[starved])
			}
		})
	}
	t.Log(table)
}

// healthyLatencies returns each healthy message's time from enqueue to completion, in
// ascending order, under the default retries.
func (row load) healthyLatencies(t *testing.T) []time.Duration {
	const perMinute, messages, process = 100, 2000, minute / 60
	a := stack.App{
		Host:     map[string]any{"extensions.serviceBus.maxConcurrentCalls": row.slots},
		Settings: map[string]string{"SBFUNC_RETRY_ON_ERROR": "true", "SBFUNC_LOCK_DURATION": minute.String()},
	}
	if row.retryQueue {
		a = withRetryQueue(a)
	}
	dir := a.Write(t)
	bus, l := startBus(t, dir)
	host := stack.StartOn(t, dir, stack.Connect(t, bus.ConnectionString()))
	sender, err := host.Client.NewSender(stack.Requests, nil)
	must(t, err)

	// An exact share fails, at random places, and the arrivals are a Poisson process.
	random, failing := rand.New(rand.NewPCG(*seed, 0)), messages*row.percentFailing/100
	due := time.Now()
	for _, n := range random.Perm(messages) {
		s := script.Script{Sleep: process}
		if n < failing {
			s.Fail = script.Error
		}
		due = due.Add(time.Duration(random.ExpFloat64() * float64(minute) / perMinute))
		time.Sleep(time.Until(due))
		m := s.Message(fmt.Sprint(n))
		m.Subject = m.MessageID
		must(t, sender.SendMessage(t.Context(), m, nil))
	}
	if !l.await(func(now tally) bool { return now.open == 0 && now.deadLettered == failing }) {
		t.Fatalf("want %d dead letters and nothing left, and got %+v", failing, l.now())
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	var took []time.Duration
	for n := failing; n < messages; n++ {
		h := l.of(fmt.Sprint(n))
		if len(h.ends) != 1 || h.ends[0].kind != broker.Completed {
			t.Fatalf("a healthy message was not completed: %+v", h)
		}
		took = append(took, h.ended.Sub(h.enqueued))
	}
	slices.Sort(took)
	return took
}

// withRetryQueue gives the default function one.
func withRetryQueue(a stack.App) stack.App {
	a.Functions = []stack.Function{{Name: stack.DefaultFunction, Entity: stack.Requests}, {Name: "retry", Entity: "retries"}}
	a.Settings["SBFUNC_RETRY_QUEUE"] = "retries"
	return a
}
