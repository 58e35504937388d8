//go:build soak

package soak

import (
	"flag"
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

var messages = flag.Int("messages", 1_000_000, "how many messages TestFullNothingIsLost accounts for")

// The run is split into shifts, each with a bus and a ledger of its own, which bounds
// their memory. Several run at once, since a fault is mostly a wait.
const (
	shiftSize    = 80_000
	shiftsAtOnce = 4
)

// Most messages take the ways that cost least: batches, and no host.
var shifts = []setup{
	{mix: map[*lane]int{batched: 88, queued: 4, plain: 4, ordered: 2, handed: 1, consumed: 1}},
	{mix: map[*lane]int{batched: 66, queued: 14, plain: 14, ordered: 3, handed: 1, consumed: 2}, standalone: true},
}

func TestFullNothingIsLost(t *testing.T) {
	t.Parallel()
	faults := []fault{killHandler, killHost, terminate, cut, stall, dropAnswers, loseLocks, throttle}
	count, start := max(*messages/shiftSize, len(shifts)), time.Now()
	var all summary
	var running errgroup.Group
	running.SetLimit(shiftsAtOnce)
	for i := range count {
		s, size := shifts[i%len(shifts)], (*messages+i)/count
		running.Go(func() error {
			t.Run(fmt.Sprint(i+1, "-", s.way()), func(t *testing.T) {
				r := startRig(t, s, i)
				r.round(size/(len(faults)+1), faults) // which leaves room for a strike that misses
				r.send(size - len(r.requests))
				all.add(r, r.verify())
				if r.proxy.Dropped() == 0 {
					t.Error("no stall swallowed anything")
				}
				t.Logf("%d messages accounted for, %v into the run", len(r.requests), time.Since(start).Round(time.Second))
			})
			return nil
		})
	}
	_ = running.Wait() // a shift fails through t
	t.Logf("%d shifts took %v\n%v", count, time.Since(start).Round(time.Second), &all)
}

// usage is what a handler holds at rest. Connections and links are the whole bus's.
type usage struct {
	heapKiB, goroutines, connections, links int
}

// within allows for the host's sessions, which come and go, and for the bounded memory of messages in doubt.
func (u usage) within(first usage) bool {
	return u.heapKiB <= first.heapKiB+2048 && u.goroutines <= first.goroutines+50 &&
		u.connections <= first.connections && u.links <= first.links+3*sessionCount
}

// A kill would hide a leak, so one handler lives through all the other faults.
func TestFullFootprintStaysFlat(t *testing.T) {
	t.Parallel()
	const replyQueues, rounds, roundSize, calm = 1000, 3, 1500, 750
	faults := []fault{cut, stall, dropAnswers, loseLocks, throttle}
	r := startRig(t, setup{replyQueues: replyQueues}, 0)
	measure := func() usage {
		f := r.footprint()
		connections, links := r.bus.Open()
		return usage{int(f.LiveHeap >> 10), f.Goroutines, connections, links}
	}
	fillCaches := func() usage {
		r.send(calm)
		r.drain()
		return measure()
	}

	fillCaches()
	fullLinks := fillCaches().links
	var first usage
	table := "\nmessages  heap KiB  goroutines  connections  links"
	for round := range rounds + 1 {
		// Before the first measure too: Go keeps a record for each goroutine at their peak, which is in a stall.
		r.round(roundSize/len(faults), faults)
		r.drain()
		now := fillCaches()
		for try := 0; try < 3 && now.links < fullLinks; try++ { // a connection that is replaced late empties its cache of senders
			now = fillCaches()
		}
		if round == 0 {
			first = now
		}
		stack.Await(t, fmt.Sprintf("%+v to come down to about %+v", now, first), func() bool { now = measure(); return now.within(first) })
		table += fmt.Sprintf("\n%8d  %8d  %10d  %11d  %5d", len(r.requests), now.heapKiB, now.goroutines, now.connections, now.links)
	}
	r.verify()
	t.Log(table)

	used := map[string]bool{}
	for _, h := range r.histories {
		for _, reply := range h.replies {
			used[reply.queue] = true
		}
	}
	delete(used, onceReplies)
	if starts := len(r.host.Lines(handlerReady)); starts != 1 || len(used) != replyQueues {
		t.Errorf("%d handlers replied to %d queues, want one and %d", starts, len(used), replyQueues)
	}
}
