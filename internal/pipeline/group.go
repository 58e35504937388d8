package pipeline

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
)

// group is the messages that arrived together.
type group struct {
	ctx  context.Context
	size int
	// jitter is a fraction that they share, so that those which fail together return together.
	jitter float64

	mu sync.Mutex
	// gatherings are by due time, so that no call waits for a message that is held.
	ready gathering
	held  map[time.Time]*gathering
	// answered are the finished messages that the way in's one answer is to complete.
	answered []*attempt
	// isSplit means that this answer will be late, or will not be a success.
	isSplit bool
}

// member is a delivery's place in its group.
type member struct {
	group     *group
	position  int
	gathering *gathering
	// unexpected means that no call waits for it any longer. The group's mutex guards it.
	unexpected bool
	// call is the one that it has joined, if any.
	call atomic.Pointer[batchCall]
}

func newGroup(ctx context.Context, size int) *group {
	return &group{ctx: ctx, size: size, jitter: rand.Float64()}
}

func (g *group) add(d *delivery, position int) {
	d.group, d.position, d.gathering = g, position, &g.ready
	if due := d.record.Due; g.size > 1 && d.waitLeft() > 0 {
		if g.held == nil {
			g.held = map[time.Time]*gathering{}
		}
		if g.held[due] == nil {
			g.held[due] = new(gathering)
		}
		d.gathering = g.held[due]
	}
	d.gathering.expected++
}

// align gives messages that fail at about the same moment one due time.
func (g *group) align(due time.Time) time.Time {
	const step = 100 * time.Millisecond
	if g.size == 1 {
		return due
	}
	return due.Add(step - 1).Truncate(step)
}

// leaveToAnswer reports whether a finished message can wait for the answer to complete it.
func (g *group) leaveToAnswer(a *attempt) bool {
	if g.size == 1 {
		return true
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.isSplit {
		g.answered = append(g.answered, a)
	}
	return !g.isSplit
}

// split has each finished message completed on its own, so that none runs again for another's sake.
func (g *group) split(ctx context.Context) {
	g.mu.Lock()
	finished := g.answered
	g.answered, g.isSplit = nil, true
	g.mu.Unlock()
	inParallel(len(finished), func(i int) { finished[i].completeFinished(ctx) })
}
