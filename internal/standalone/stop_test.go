package standalone_test

import (
	"context"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/trigger"
)

func TestAStopFinishesWhatWasTakenAndEndsTheHolds(t *testing.T) {
	simulate(t, localbus.Queue{}, func(_ *testing.T, r *rig) {
		r.host.PrefetchCount = 2
		r.send("held")
		r.start(holdOnce(time.Hour, r.gated))
		r.await("the delivery that waits", func() bool { return r.taken() == 2 })
		r.send(ten...)
		r.awaitRuns(4)
		r.await("the prefetch", func() bool { return r.taken() == 7 })

		r.stop()
		r.awaitReady(false)
		r.await("the hold's end", func() bool { return len(r.that(broker.Abandoned)) == 2 })
		close(r.gate)
		<-r.stopped
		r.want("completed", r.that(broker.Completed), ten[:5]...)
		r.want("ran", r.ran(), append([]string{"held"}, ten[:5]...)...)
		r.want("abandoned", r.that(broker.Abandoned), "held", "held")
	})
}

// With room to spare, the broker has been asked for more messages, and would send these back.
func TestWhatAStopGivesBackDoesNotReturn(t *testing.T) {
	simulate(t, localbus.Queue{}, func(_ *testing.T, r *rig) {
		r.host.MaxConcurrentCalls = 100
		r.send("held", "running")
		r.start(holdOnce(time.Hour, r.gated))
		r.awaitRuns(2)
		r.await("the delivery that waits", func() bool { return r.taken() == 3 })
		r.stop()
		r.awaitReady(false)
		delivered := len(r.that(broker.Delivered))
		r.send("late")
		r.await("the hold's end", func() bool { return len(r.that(broker.Abandoned)) == 2 })
		close(r.gate)
		<-r.stopped
		r.want("delivered after the stop", r.that(broker.Delivered)[delivered:])
		r.want("completed", r.that(broker.Completed), "running")
	})
}

func TestAStopUnderLoadLeavesNoMessageLocked(t *testing.T) {
	r := newRig(t, localbus.Queue{})
	r.host.MaxConcurrentCalls = 16
	for range 30 {
		r.send(ten...)
	}
	r.start(func(context.Context, *trigger.Data) (any, error) {
		if len(r.ran()) > 50 {
			r.stop()
		}
		return nil, nil
	})
	<-r.stopped
	if taken, completed := r.taken(), len(r.that(broker.Completed)); taken != completed || taken == 300 {
		t.Errorf("of 300 messages, %d were taken and %d completed", taken, completed)
	}
}

func TestAStopLetsAConsumedMessageFinish(t *testing.T) {
	r := newRig(t, localbus.Queue{})
	r.function.RetryOnError, r.function.ConsumeImmediately = false, true
	r.send("a")
	r.start(func(ctx context.Context, _ *trigger.Data) (any, error) {
		r.awaitLog("shutting down")
		return nil, ctx.Err()
	})
	r.awaitRuns(1)
	r.stop()
	r.awaitLog("outcome=completed")
}

func TestAStopInterruptsWhatOutlastsTheDrain(t *testing.T) {
	withAndWithoutSessions(t, func(t *testing.T, sessions bool) {
		simulate(t, localbus.Queue{RequiresSession: sessions}, func(_ *testing.T, r *rig) {
			r.drain = 3 * time.Second
			r.send("a")
			r.start(r.gated)
			r.awaitRuns(1)
			r.stop()
			<-r.stopped
			r.awaitLog(`outcome=interrupted`)
			if sessions {
				r.want("given back free", r.that(broker.Released), "a")
				r.wantNoDeliverySpent()
			} else {
				r.want("abandoned", r.that(broker.Abandoned), "a")
			}
		})
	})
}
