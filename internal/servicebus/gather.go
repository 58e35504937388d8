package servicebus

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/sbfunc/sbfunc/internal/message"
)

// A line has maxGatheredCalls turns, and a call keeps its turn for at most maxTurn. So near the
// broker, messages gather behind a call, and far from it, none waits out another's round trip.
const (
	maxGatheredCalls = 2
	maxTurn          = time.Millisecond
)

// maxYieldFor is how many senders make a call that more would hardly improve.
const maxYieldFor = 64

// Gatherer is a side path that sends in one SDK batch what different deliveries give it at about
// the same time. It waits for nothing: a batch is whatever came while earlier calls were under way.
type Gatherer struct {
	*SidePath

	mu    sync.Mutex
	lines map[lineKey]*line // while a turn is in use
}

// lineKey is what the messages of one batch have in common.
type lineKey struct {
	entity   string // in lower case
	schedule time.Time
}

// line is the senders whose messages can go together.
type line struct {
	waiting []*waiter
	calls   int
}

type waiter struct {
	ctx      context.Context
	messages []*message.Message
	size     int
	result   chan error
}

// NewGatherer returns a Gatherer that sends on side.
func NewGatherer(side *SidePath) *Gatherer {
	return &Gatherer{SidePath: side, lines: map[lineKey]*line{}}
}

// Send is [SidePath.Send]. If the shared call fails, each sender tries again alone,
// so that one bad message fails no other.
func (g *Gatherer) Send(ctx context.Context, entity string, messages ...*message.Message) (int, error) {
	w := &waiter{ctx: ctx, messages: messages, result: make(chan error, 1)}
	for _, m := range messages {
		w.size += m.Size()
	}
	if len(messages) == 0 || w.size > maxBatchSize/2 || len(firstBatch(messages)) < len(messages) || !g.takesBatches(entity) {
		return g.SidePath.Send(ctx, entity, messages...)
	}
	g.join(entity, w)
	select {
	case err := <-w.result:
		if err == nil {
			return len(messages), nil
		}
		select {
		case <-time.After(BusyWait(err)):
			return g.SidePath.Send(ctx, entity, messages...)
		case <-ctx.Done():
			return 0, g.unanswered()
		}
	case <-ctx.Done():
		return 0, g.unanswered()
	}
}

func (g *Gatherer) join(entity string, w *waiter) {
	key := lineKey{strings.ToLower(entity), w.messages[0].ScheduledEnqueueTime.UTC().Round(0)}
	g.mu.Lock()
	defer g.mu.Unlock()
	l := g.lines[key]
	if l == nil {
		l = &line{}
		g.lines[key] = l
	}
	if l.waiting = append(l.waiting, w); l.calls < maxGatheredCalls {
		l.calls++
		go g.useTurn(key, entity)
	}
}

func (g *Gatherer) useTurn(key lineKey, entity string) {
	for next := g.take(key); next != nil; next = g.take(key) {
		passOn := time.AfterFunc(maxTurn, func() { g.useTurn(key, entity) })
		if g.sendTogether(entity, next); !passOn.Stop() {
			return
		}
	}
}

// take returns as many waiters as fit in one call, or nil to end the caller's turn.
func (g *Gatherer) take(key lineKey) []*waiter {
	yieldWhileGrowing(maxYieldFor, func() int {
		g.mu.Lock()
		defer g.mu.Unlock()
		return len(g.lines[key].waiting)
	})
	g.mu.Lock()
	defer g.mu.Unlock()
	l := g.lines[key]
	l.waiting = slices.DeleteFunc(l.waiting, func(w *waiter) bool { return w.ctx.Err() != nil })
	if len(l.waiting) == 0 {
		if l.calls--; l.calls == 0 {
			delete(g.lines, key)
		}
		return nil
	}
	n, size := 0, 0
	for ; n < len(l.waiting) && size+l.waiting[n].size <= maxBatchSize; n++ {
		size += l.waiting[n].size
	}
	next := l.waiting[:n:n]
	l.waiting = l.waiting[n:]
	return next
}

func (g *Gatherer) sendTogether(entity string, waiters []*waiter) {
	var messages []*message.Message
	for _, w := range waiters {
		messages = append(messages, w.messages...)
	}
	call, err := g.sendCall(context.Background(), entity, messages)
	if err == nil {
		err = g.try(context.Background(), tryTimeout, call)
	}
	for _, w := range waiters {
		w.result <- err
	}
}
