//go:build soak

package soak

import (
	"fmt"
	"testing"

	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

const (
	fullSize = 50_000
	rounds   = 6
)

func TestFullNothingIsLost(t *testing.T) {
	t.Parallel()
	faults := []fault{killHandler, killHost, cut, stall, dropAnswers, loseLocks, throttle}
	r, s := startRig(t, soakHandler, 4), score{}
	for range rounds {
		r.round(fullSize/rounds/len(faults), faults, s)
	}
	r.send(fullSize - len(r.requests))
	r.verify()
	t.Log("faults:", s.describe(faults))
	if r.proxy.Dropped() == 0 {
		t.Error("no stall swallowed anything")
	}
}

// usage is what a handler holds at rest. Connections and links are the whole bus's.
type usage struct {
	heapKiB, goroutines, connections, links int
}

// within allows for the host's sessions, which come and go, and for the cache of verdicts to fill.
func (u usage) within(first usage) bool {
	return u.heapKiB <= first.heapKiB+2048 && u.goroutines <= first.goroutines+50 &&
		u.connections <= first.connections && u.links <= first.links+3*sessionCount
}

// A kill would hide a leak, so one handler lives through all the other faults.
func TestFullFootprintStaysFlat(t *testing.T) {
	t.Parallel()
	const replyQueues, calm = 10_000, 1000
	faults := []fault{cut, stall, dropAnswers, loseLocks, throttle}
	r, s := startRig(t, soakHandler, replyQueues), score{}
	measure := func() usage {
		f := r.footprint()
		connections, links := r.bus.Open()
		return usage{int(f.LiveHeap >> 10), f.Goroutines, connections, links}
	}

	var first usage
	table := "\nmessages  heap KiB  goroutines  connections  links"
	for round := range rounds + 1 {
		if round > 0 {
			r.round((fullSize-(rounds+1)*calm)/rounds/len(faults), faults, s)
			r.drain()
		}
		r.send(calm) // which fills each cache of senders
		r.drain()
		now := measure()
		if round == 0 {
			first = now
		}
		stack.Await(t, fmt.Sprintf("%+v to come down to about %+v", now, first), func() bool { now = measure(); return now.within(first) })
		table += fmt.Sprintf("\n%8d  %8d  %10d  %11d  %5d", len(r.requests), now.heapKiB, now.goroutines, now.connections, now.links)
	}
	r.send(fullSize - len(r.requests))
	r.verify()
	t.Log("faults:", s.describe(faults), table)

	used := map[string]bool{}
	for _, h := range r.histories {
		for _, reply := range h.replies {
			used[reply.queue] = true
		}
	}
	if starts := len(r.host.Lines(handlerReady)); starts != 1 || len(used) != replyQueues {
		t.Errorf("%d handlers replied to %d queues, want one and %d", starts, len(used), replyQueues)
	}
}
