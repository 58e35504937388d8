//go:build soak

package cases

import (
	"context"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/tests/soak/cases/order"
)

// The messages' dependency is down until the restarts are over.
func TestFourRestartsDuringHolds(t *testing.T) {
	everyMode.run(t, func(tr *trial) {
		ids := series("healthy", 20)
		tr.set("RETRY_DELAY", "3m")
		var recovered atomic.Bool
		tr.direct = func(context.Context, run) order.Order {
			if !recovered.Load() {
				return order.Fail
			}
			return order.Succeed
		}
		tr.send(ids...)
		in := tr.startInstance()
		tr.await("the holds to begin", func() bool {
			return !slices.ContainsFunc(ids, func(id string) bool { return in.log.lines("messageId="+id+" ", "=3m0s") == nil })
		})
		for range 4 {
			time.Sleep(3 * time.Second)
			in.restart()
		}
		time.Sleep(3 * time.Second)
		recovered.Store(true)
		tr.drain()

		tr.wantUnharmed(ids...)
		if !tr.settlesByHost() { // there, a restart loses the count and the wait, and the message only gains attempts
			tr.wantWaits(ids...)
		}
	})
}

// wantWaits wants no run to begin before the wait that follows a failure has passed.
func (tr *trial) wantWaits(ids ...string) {
	tr.t.Helper()
	const rounding = 10 * time.Millisecond
	policy := tr.policy()
	for _, id := range ids {
		runs := tr.runs(id)
		for i, next := range runs[1:] {
			failed, attempt := runs[i], runs[i].failures+1
			if wait := policy.Hold(attempt, time.Minute); failed.order == order.Fail && attempt > 1 && next.began.Sub(failed.ended) < wait-rounding {
				tr.fault(id, "should wait %v after attempt %d", wait, attempt)
			}
		}
	}
}

func TestFiveRestartsDuringAProcess(t *testing.T) {
	everyMode.run(t, func(tr *trial) {
		ids := series("healthy", 8)
		tr.send(ids...)
		tr.interrupt(ids, 5, (*instance).restart, func(run) order.Order { return order.Succeed })
		tr.wantUnharmed(ids...)
	})
}

func TestSixSIGTERMsAndOneFailure(t *testing.T) {
	everyMode.run(t, func(tr *trial) {
		ids := series("healthy", 8)
		tr.send(ids...)
		tr.interrupt(ids, 6, (*instance).terminate, func(r run) order.Order {
			if r.failures == 0 {
				return order.Fail
			}
			return order.Succeed
		})
		tr.wantUnharmed(ids...)
	})
}

// interrupt stops the handler so many times while the messages run, and then lets them
// end as ordered. Until then they outlast any drain time, so that each stop hits them.
func (tr *trial) interrupt(ids []string, times int, stop func(*instance), then func(run) order.Order) {
	var lastStopped atomic.Int64
	tr.direct = func(ctx context.Context, r run) order.Order {
		if last := lastStopped.Load(); last == 0 || last == int64(r.Handler) {
			<-ctx.Done()
		}
		return then(r)
	}
	in := tr.startInstance()
	for left := times; left > 0; left-- {
		pid := in.pid()
		running := func() []run { return slices.DeleteFunc(tr.runs(ids...), func(r run) bool { return r.Handler != pid }) }
		tr.await("the messages to run", func() bool {
			runs := running() // those of a second batch wait for the first
			return len(runs) == len(ids) || tr.batch && len(runs) > 0 && time.Since(runs[0].began) > 3*time.Second
		})
		if left == 1 {
			lastStopped.Store(int64(pid))
		}
		stop(in)
	}
	tr.drain()
}

func TestDrainLetsALongJobFinish(t *testing.T) {
	everyMode.where(func(m mode) bool { return m.standalone }).run(t, func(tr *trial) {
		tr.environ = append(tr.environ, "SBFUNC_DRAIN=2m")
		tr.direct = func(ctx context.Context, _ run) order.Order {
			pause(ctx, 40*time.Second)
			return order.Succeed
		}
		tr.send("job")
		in := tr.startInstance()
		tr.await("the job to start", func() bool { return len(tr.runs("job")) > 0 })
		in.terminate()
		tr.drain()

		tr.wantUnharmed("job")
		if l := tr.life("job"); l.deliveries != 1 || in.log.lines("restarting the handler, which has stopped") == nil {
			tr.fault("job", "should finish in its first delivery, and the handler then exit with 0")
		}
	})
}
