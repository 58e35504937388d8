package bench

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

var peers = flag.String("peers", "", "more handlers to compare, as name=program,…; each must serve POST /Orders")

const (
	connections      = 8
	rounds           = 15
	requestsPerRound = 20_000
	startsPerRound   = 20
)

type contender struct {
	name, program string
	// One value a round, or a start.
	rate, cpu, startUp, idle []float64
}

// BenchmarkCompare takes turns between the handlers, and gives the median of the
// ratios within each round, so that a machine whose speed drifts treats all alike.
func BenchmarkCompare(b *testing.B) {
	empty := &contender{name: "empty", program: build(b, "./tests/bench/empty")}
	sample := &contender{name: "sample-style", program: build(b, "./tests/bench/sample")}
	all := []*contender{empty, sample, {name: "sbfunc", program: build(b, "./tests/bench/adapter")}}
	for peer := range strings.FieldsFuncSeq(*peers, func(r rune) bool { return r == ',' }) {
		name, program, _ := strings.Cut(peer, "=")
		all = append(all, &contender{name: name, program: program})
	}

	dir, invocation := writeApp(b), request(b, usualBody)
	for round := range rounds {
		for turn := range all {
			all[(round+turn)%len(all)].measure(b, dir, invocation)
		}
	}

	fmt.Println("\n| Handler | Requests/s | vs sample | vs empty | CPU/request | vs sample | Start | vs sample | Binary | Idle RSS |")
	fmt.Println(strings.Repeat("| --- ", 10) + "|")
	for _, c := range all {
		file, err := os.Stat(c.program)
		must(b, err)
		fmt.Printf("| %s | %.0f | %.2f× | %.0f%% | %.1f µs | %.2f× | %.1f ms | %.2f× | %.1f MB | %.1f MiB |\n", c.name,
			median(c.rate), ratio(c.rate, sample.rate), 100*ratio(c.rate, empty.rate),
			median(c.cpu)*1e6, ratio(c.cpu, sample.cpu),
			median(c.startUp)*1e3, ratio(c.startUp, sample.startUp),
			float64(file.Size())/1e6, median(c.idle)/(1<<20))
	}
}

func (c *contender) measure(b *testing.B, dir string, invocation []byte) {
	b.Helper()
	for range startsPerRound {
		r := start(b, c.program, dir, invocation)
		c.startUp, c.idle = append(c.startUp, r.startUp.Seconds()), append(c.idle, r.memory("VmRSS"))
		r.stop()
	}

	r := start(b, c.program, dir, invocation)
	defer r.stop()
	must(b, load(r.address, invocation, requestsPerRound/10, connections)) // to warm up
	began, cpu := time.Now(), cpuTime(b, r.cmd.Process.Pid)
	must(b, load(r.address, invocation, requestsPerRound, connections))
	c.rate = append(c.rate, requestsPerRound/time.Since(began).Seconds())
	c.cpu = append(c.cpu, (cpuTime(b, r.cmd.Process.Pid)-cpu).Seconds()/requestsPerRound)
}

func load(address string, invocation []byte, count, inFlight int) error {
	var (
		group errgroup.Group
		sent  atomic.Int64
	)
	for range inFlight {
		group.Go(func() error {
			c, err := dial(address)
			if err != nil {
				return err
			}
			defer c.Close()
			for err == nil && sent.Add(1) <= int64(count) {
				err = c.invoke(invocation)
			}
			return err
		})
	}
	return group.Wait()
}

func ratio(values, base []float64) float64 {
	ratios := make([]float64, len(values))
	for i := range values {
		ratios[i] = values[i] / base[i]
	}
	return median(ratios)
}
