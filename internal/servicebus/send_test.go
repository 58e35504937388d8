package servicebus

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
)

func series(n int) (messages []*message.Message, ids []string) {
	for i := range n {
		ids = append(ids, strconv.Itoa(i))
		messages = append(messages, &message.Message{MessageID: ids[i], SessionID: "s", Body: `{"order": 1042}`})
	}
	return messages, ids
}

func (r *rig) enqueued(entity string) (ids []string) {
	for _, m := range r.seen(entity, broker.Enqueued) {
		ids = append(ids, m.MessageID)
	}
	return ids
}

func TestManyMessagesGoInOrderAndInFewCalls(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	messages, ids := series(3000)
	if sent, err := r.Send(r.ctx, replies, messages...); sent != len(ids) || err != nil || !slices.Equal(r.enqueued(replies), ids) {
		t.Errorf("sent %d, and %d arrived: %v", sent, len(r.enqueued(replies)), err)
	}
	if calls := r.tried.Load(); calls < 2 || calls > 3 {
		t.Errorf("they took %d calls, want 1,000 or more in each but not all in one", calls)
	}
}

func TestSendingStopsAtTheMessageThatIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	messages, ids := series(5)
	messages[3].SessionID = ""
	if sent, err := r.Send(r.ctx, sessions, messages...); sent != 3 || !errors.Is(err, message.ErrNeedsSession) || !slices.Equal(r.enqueued(sessions), ids[:3]) {
		t.Errorf("sent %d, and %q arrived: %v", sent, r.enqueued(sessions), err)
	}
	if sent, err := r.Send(r.ctx, "missing", messages...); sent != 0 || !errors.Is(err, message.ErrRefused) {
		t.Errorf("sent %d to a missing queue: %v", sent, err)
	}
}

func TestOneBadMessageFailsNoneThatItIsGatheredWith(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	g := NewGatherer(r.SidePath)
	messages, ids := series(200)
	messages[100].SessionID, messages[150].Label = "", "\xff"
	r.together(len(messages), func(i int) error {
		if _, err := g.Send(r.ctx, sessions, messages[i]); (err != nil) != (i == 100 || i == 150) {
			return fmt.Errorf("got %w", err)
		}
		return nil
	})
	want := slices.DeleteFunc(ids, func(id string) bool { return id == "100" || id == "150" })
	if got := r.enqueued(sessions); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("these arrived: %q", got)
	}
	if dials := r.proxy.Accepted(); dials != 1 {
		t.Errorf("it took %d connections", dials)
	}
}

func TestAnEntityThatRefusesAMixedBatchIsSentNoOther(t *testing.T) {
	t.Parallel()
	for name, send := range map[string]func(*rig, []*message.Message){
		"one sender": func(r *rig, messages []*message.Message) { must(r.Send(r.ctx, partitioned, messages...)) },
		"gathered": func(r *rig, messages []*message.Message) {
			g := NewGatherer(r.SidePath)
			r.together(2, func(i int) error {
				_, err := g.Send(r.ctx, partitioned, messages[5*i:5*i+5]...)
				return err
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			messages, ids := series(20)
			for _, m := range messages {
				m.SessionID = ""
			}
			send(r, messages[:10])
			before := r.tried.Load()
			send(r, messages[10:])
			if calls := r.tried.Load() - before; calls != 10 || len(r.enqueued(partitioned)) != len(ids) {
				t.Errorf("ten more messages took %d calls, and these arrived: %q", calls, r.enqueued(partitioned))
			}
			before = r.tried.Load()
			must(r.Send(r.ctx, replies, messages...))
			if calls := r.tried.Load() - before; calls != 1 || r.proxy.Accepted() != 1 {
				t.Errorf("another entity's messages took %d calls, on connection %d", calls, r.proxy.Accepted())
			}
		})
	}
}

func TestWhatWaitsGoesInFewCalls(t *testing.T) {
	g, key, one := NewGatherer(nil), lineKey{entity: replies}, []*message.Message{{}}
	g.lines[key] = &line{calls: maxGatheredCalls} // as if both calls were under way
	gone, cancel := context.WithCancel(t.Context())
	cancel()
	g.join(replies, &waiter{ctx: gone, messages: one})
	for range 300 {
		g.join("REPLIES", &waiter{ctx: t.Context(), messages: one, size: 1 << 10})
	}
	if calls := []int{len(g.take(key)), len(g.take(key)), len(g.take(key))}; !slices.Equal(calls, []int{200, 100, 0}) {
		t.Errorf("the calls take %v messages", calls)
	}
}

// Far from the broker, a message would otherwise wait out the round trips of those before it.
func TestAnUnansweredCallKeepsNoMessageWaiting(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	g := NewGatherer(r.SidePath)
	messages, ids := series(3 * maxGatheredCalls)
	r.must(r.reply(requests, "opens the connection"))
	r.proxy.Silence(true)
	var senders sync.WaitGroup
	for _, m := range messages {
		before := r.tried.Load()
		senders.Go(func() {
			if _, err := g.Send(r.ctx, replies, m); err != nil {
				t.Errorf("message %s: %v", m.MessageID, err)
			}
		})
		if !r.eventually(func() bool { return r.tried.Load() > before }) {
			t.Errorf("message %s waited for an answer to the others", m.MessageID)
		}
	}
	r.proxy.Silence(false)
	senders.Wait()
	if got := r.enqueued(replies); !slices.Equal(slices.Sorted(slices.Values(got)), ids) {
		t.Errorf("these arrived: %q", got)
	}
}

func TestABatchHasOneSchedule(t *testing.T) {
	soon := time.Now().Add(time.Hour)
	messages := []*message.Message{{}, {}, {ScheduledEnqueueTime: soon}, {ScheduledEnqueueTime: soon.UTC()}, {ScheduledEnqueueTime: soon.Add(time.Second)}}
	if first, second := len(firstBatch(messages)), len(firstBatch(messages[2:])); first != 2 || second != 2 {
		t.Errorf("the calls take %d and %d messages, want 2 each", first, second)
	}

	g, now, later := NewGatherer(nil), lineKey{entity: replies}, lineKey{replies, soon.UTC().Round(0)}
	g.lines[now], g.lines[later] = &line{calls: maxGatheredCalls}, &line{calls: maxGatheredCalls}
	for i := range messages[:4] {
		g.join(replies, &waiter{ctx: t.Context(), messages: messages[i : i+1]})
	}
	if first, second := len(g.take(now)), len(g.take(later)); first != 2 || second != 2 {
		t.Errorf("the gathered calls take %d and %d messages, want 2 each", first, second)
	}
}

func TestPrepareOpensTheLinkThatASendUses(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.Prepare(replies)
	r.Prepare(replies)
	r.awaitOpen(1, linksEach)
	r.must(r.reply(replies, "only"))
	r.awaitOpen(1, linksEach)
	if got := r.enqueued(replies); !slices.Equal(got, []string{"only"}) {
		t.Errorf("these arrived: %q", got)
	}
}
