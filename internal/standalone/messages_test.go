package standalone_test

import (
	"context"
	"encoding/hex"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/servicebus/legible"
	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/trigger"
)

var (
	ten       = strings.Split("0123456789", "")
	errFailed = errors.New("failed")
)

// holdOnce holds the first delivery of the message "held", and gives the others to process.
func holdOnce(d time.Duration, process pipeline.Process) pipeline.Process {
	return func(ctx context.Context, data *trigger.Data) (any, error) {
		if data.MessageID() == "held" && data.DeliveryCount() == 1 {
			return nil, pipeline.RetryAfter(d, errFailed)
		}
		return process(ctx, data)
	}
}

func TestItTakesWhatItHasRoomForAndKeepsTheLocks(t *testing.T) {
	simulate(t, localbus.Queue{LockDuration: shortLock}, func(t *testing.T, r *rig) {
		r.host.PrefetchCount = 2
		r.send(ten...)
		r.start(r.gated)
		r.awaitRuns(4)
		time.Sleep(shortLock + time.Second)
		if running, taken := len(r.ran()), r.taken(); running != 4 || taken != 6 {
			t.Errorf("%d messages run and %d are taken, want 4 and 6", running, taken)
		}

		close(r.gate)
		r.awaitCompleted(10)
		r.want("ran", r.ran(), ten...)
		r.wantNoDeliverySpent()
	})
}

func TestAHoldKeepsItsLock(t *testing.T) {
	simulate(t, localbus.Queue{LockDuration: shortLock}, func(t *testing.T, r *rig) {
		r.send("held")
		began, hold := time.Now(), shortLock+time.Second
		r.start(holdOnce(hold, succeed))
		r.awaitCompleted(1)
		if waited := time.Since(began); waited < hold {
			t.Errorf("it ran again after %v, want %v", waited, hold)
		}
		r.want("abandoned", r.that(broker.Abandoned), "held")
		r.want("lost their locks", r.that(broker.LockExpired))
	})
}

func TestALostLockEndsItsHoldButNotItsWait(t *testing.T) {
	simulate(t, localbus.Queue{LockDuration: shortLock}, func(t *testing.T, r *rig) {
		r.host.MaxConcurrentCalls = 1
		r.send("held")
		r.start(holdOnce(time.Hour, succeed))
		r.await("the delivery that waits", func() bool { return r.taken() == 2 })
		if err := r.bus.ExpireLocks(queue); err != nil {
			t.Fatal(err)
		}
		r.awaitLog("a lock was lost")
		r.await("the next delivery", func() bool { return r.taken() == 3 })
		r.want("ran", r.ran(), "held")
	})
}

func TestMessagesWhoseLocksAreLostRunOnlyOnce(t *testing.T) {
	simulate(t, localbus.Queue{LockDuration: shortLock}, func(t *testing.T, r *rig) {
		r.host.MaxConcurrentCalls, r.host.PrefetchCount = 1, 1
		r.send("running")
		r.start(func(ctx context.Context, data *trigger.Data) (any, error) {
			return r.gated(context.WithoutCancel(ctx), data)
		})
		r.awaitRuns(1)
		r.send("prefetched")
		r.await("both to be taken", func() bool { return r.taken() == 2 })
		if err := r.bus.ExpireLocks(queue); err != nil {
			t.Fatal(err)
		}
		r.await("both locks to be missed", func() bool { return strings.Count(r.logged(), "a lock was lost") >= 2 })
		close(r.gate)
		r.awaitCompleted(2)
		r.want("run", slices.Sorted(slices.Values(r.ran())), "prefetched", "running")
	})
}

func TestWhatThePipelineHasSettledIsLeftAlone(t *testing.T) {
	for _, consume := range []bool{true, false} {
		t.Run("", func(t *testing.T) {
			r := newRig(t, localbus.Queue{})
			r.function.RetryOnError, r.function.ConsumeImmediately = false, consume
			r.send("good", "bad")
			r.start(func(_ context.Context, data *trigger.Data) (any, error) {
				return nil, map[string]error{"bad": errFailed}[data.MessageID()]
			})
			r.awaitRuns(2)
			r.stop()
			<-r.stopped
			if consume {
				r.want("completed", r.that(broker.Completed), "good", "bad")
			} else {
				r.want("dead-lettered", r.that(broker.DeadLettered), "bad")
			}
			if strings.Contains(r.logged(), "the message was not") {
				t.Error("a message was settled twice")
			}
		})
	}
}

func TestAMessageThatTheSDKCannotReadIsDeadLetteredAlone(t *testing.T) {
	r := newRig(t, localbus.Queue{})
	encoded := func(digits string) any { return legible.Verbatim(must(hex.DecodeString(digits))) }
	sender := must(r.client.NewSender(queue, nil))
	for id, m := range map[string]*azservicebus.AMQPAnnotatedMessage{
		"decimal":         {ApplicationProperties: map[string]any{"price": encoded("743200007d")}},
		"numbered reason": {ApplicationProperties: map[string]any{"DeadLetterReason": 5}},
		"value":           {Body: azservicebus.AMQPAnnotatedMessageBody{Value: "text"}},
		"array of lists":  {Body: azservicebus.AMQPAnnotatedMessageBody{Value: encoded("e00401c00100")}},
		"binary key":      {Body: azservicebus.AMQPAnnotatedMessageBody{Value: encoded("c10502a0010140")}},
		"described key":   {Body: azservicebus.AMQPAnnotatedMessageBody{Value: encoded("c1090200a30178a0010140")}},
		"nested":          {Body: azservicebus.AMQPAnnotatedMessageBody{Value: encoded(strings.Repeat("0040", 15_000) + "40")}},
	} {
		m.Properties = &azservicebus.AMQPAnnotatedMessageProperties{MessageID: id}
		if err := sender.SendAMQPAnnotatedMessage(t.Context(), m, nil); err != nil {
			t.Fatal(id, err)
		}
	}
	r.start(succeed)
	r.awaitCompleted(3)
	r.await("the dead letters", func() bool { return strings.Count(r.logged(), "outcome=dead-lettered") == 4 })
	r.want("ran", r.ran(), "decimal", "numbered reason", "value")
	r.want("dead-lettered", r.that(broker.DeadLettered), "array of lists", "binary key", "described key", "nested")
	r.awaitLog(`reason=InvalidBody error="the message has an AMQP value that the Go SDK cannot read: `)
	r.wantNoDeliverySpent()
}

func TestAFunctionsOwnBatchSizeWins(t *testing.T) {
	r := newRig(t, localbus.Queue{})
	r.function.Batch, r.function.MaxBatchSize = true, 2
	r.host.MaxBatchSize, r.host.MinBatchSize, r.host.MaxBatchWait = 5, 5, time.Hour
	r.send("a", "b", "c", "d")
	var sizes []int
	r.start(handler.Batch(func(_ context.Context, items []*handler.Item) error {
		r.mu.Lock()
		defer r.mu.Unlock()
		sizes = append(sizes, len(items))
		return nil
	}))
	if r.awaitCompleted(4); !slices.Equal(sizes, []int{2, 2}) {
		t.Errorf("the batches had %v messages", sizes)
	}
}

func TestABatchIsSettledMessageByMessage(t *testing.T) {
	simulate(t, localbus.Queue{}, func(_ *testing.T, r *rig) {
		r.function.Batch = true
		r.host.MaxBatchSize, r.host.MinBatchSize, r.host.MaxBatchWait = 3, 3, time.Hour
		r.start(func(ctx context.Context, data *trigger.Data) (any, error) {
			if data.MessageID() == "slow" {
				return r.gated(ctx, data)
			}
			return nil, nil
		})
		r.send("slow", "a")
		r.await("two deliveries", func() bool { return r.taken() == 2 })
		time.Sleep(100 * time.Millisecond)
		r.want("ran before the batch had its minimum", r.ran())

		r.send("b", "next")
		r.awaitCompleted(2)
		r.want("completed", r.that(broker.Completed), "a", "b")

		r.await("the next delivery", func() bool { return r.taken() == 4 })
		close(r.gate)
		r.stop() // which ends the wait for a minimum
		r.awaitCompleted(4)
		r.wantNoDeliverySpent()
	})
}

// slowReplies lets no reply go until it is closed.
type slowReplies chan struct{}

func (s slowReplies) Send(ctx context.Context, _ string, messages ...*message.Message) (int, error) {
	select {
	case <-s:
		return len(messages), nil
	case <-ctx.Done():
		return 0, ctx.Err()
	}
}

func TestRepliesOverlapTheNextMessagesWithinABound(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		atOnce, prefetch int
		batch            bool
		run, taken       int
	}{
		"several at once": {atOnce: 2, run: 6, taken: 6},
		"with a prefetch": {atOnce: 2, prefetch: 1, run: 6, taken: 7},
		"one at a time":   {atOnce: 1, run: 1, taken: 1},
		"in batches":      {atOnce: 3, batch: true, run: 9, taken: 9},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, localbus.Queue{}, func(t *testing.T, r *rig) {
				r.host.MaxConcurrentCalls, r.host.MaxBatchSize, r.host.PrefetchCount = test.atOnce, test.atOnce, test.prefetch
				replies := make(slowReplies)
				r.function.Batch, r.function.Reply, r.function.ReplyRules.Default, r.sender = test.batch, true, replyQueue, replies
				r.send(ten...)
				r.start(succeed)
				r.awaitRuns(test.run)
				r.await("the prefetch", func() bool { return r.taken() >= test.taken })
				time.Sleep(50 * time.Millisecond) // for one too many to show
				if run, taken := len(r.ran()), r.taken(); run != test.run || taken != test.taken {
					t.Errorf("before any reply went, %d messages ran and %d were taken, want %d and %d", run, taken, test.run, test.taken)
				}

				r.stop()
				r.awaitReady(false)
				close(replies)
				<-r.stopped
				r.want("completed", r.that(broker.Completed), ten[:test.taken]...)
				r.wantNoDeliverySpent()
			})
		})
	}
}

func TestOverlappingRunsNoMoreProcessesAtOnce(t *testing.T) {
	r := newRig(t, localbus.Queue{})
	r.host.PrefetchCount = 3
	for range 10 {
		r.send(ten...)
	}
	r.start(r.atMost(r.host.MaxConcurrentCalls))
	r.awaitCompleted(100)
}

func TestLinksOpenBeforeTheyAreNeeded(t *testing.T) {
	const linksEach = 3 // the SDK's own, and two for management
	r := newRig(t, localbus.Queue{})
	r.function.Reply, r.function.ReplyRules.Default = true, replyQueue
	sender := must(r.client.NewSender(queue, nil))
	must(sender.NewMessageBatch(t.Context(), nil))
	awaitLinks := func(what string, n int) {
		r.await(what, func() bool { _, links := r.bus.Open(); return links == n*linksEach })
	}
	r.start(func(ctx context.Context, data *trigger.Data) (any, error) {
		must(0, handler.Send(ctx, eventQueue, handler.Message{}))
		return r.gated(ctx, data)
	})
	awaitLinks("the default reply queue's link, with the receiver's and the test's", 3)
	must(0, sender.SendMessage(t.Context(), &azservicebus.Message{ReplyTo: new(callersQueue)}, nil))
	awaitLinks("the links for the ReplyTo and for Send, while the process runs", 5)
	close(r.gate)
	r.awaitCompleted(1)
	awaitLinks("no others", 5)
}
