//go:build soak

package cases

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/faultproxy"
	"github.com/sbfunc/sbfunc/tests/soak/cases/order"
)

// Without a retry queue, the holds of 200 messages take every slot, with or without the throttle.
func TestHealthyBehindFailingUnderTheThrottle(t *testing.T) {
	everyMode.where(func(m mode) bool { return m.retryQueue && !m.sessions }).run(t, func(tr *trial) {
		failing, healthy := series("failing", 200), series("healthy", 100)
		tr.set("THROTTLE_AFTER", "5")
		tr.direct = func(_ context.Context, r run) order.Order {
			if r.is("failing") {
				return order.Fail
			}
			return order.Succeed
		}
		tr.send(slices.Concat(failing, healthy)...)
		tr.startInstance()
		tr.await("the healthy messages' results", func() bool {
			return !slices.ContainsFunc(healthy, func(id string) bool { return tr.life(id).results == 0 })
		})

		tr.wantUnharmed(healthy...)
		// A turn takes a second, so retries that go first are what would keep the healthy waiting.
		first := tr.runs(healthy...)[0].began
		retries := slices.DeleteFunc(tr.runs(failing...), func(r run) bool { return r.number == 1 || r.began.After(first) })
		if most := len(failing) / 4; len(retries) > most && !tr.batch { // a batch's retries share a turn
			tr.t.Errorf("%d retries went before the first healthy message, want %d at most", len(retries), most)
		}
	})
}

func TestTheNetworkIsSilent(t *testing.T) {
	everyMode.run(t, func(tr *trial) { tr.silence(true) })
}

func TestOnlyTheHandlersNetworkIsSilent(t *testing.T) {
	everyMode.where(func(m mode) bool { return !m.standalone }).run(t, func(tr *trial) { tr.silence(false) })
}

// silence begins in the midst of 200 messages, and outlasts both a lock and a send's patience.
func (tr *trial) silence(hostToo bool) {
	ids := series("healthy", 200)
	proxy := faultproxy.Start(tr.t, tr.bus.ConnectionString())
	if tr.handlerConnection = proxy.ConnectionString; hostToo {
		tr.hostConnection = proxy.ConnectionString
	}
	silent := sync.OnceValue(func() time.Time {
		proxy.Silence(true)
		time.AfterFunc(100*time.Second, func() { proxy.Silence(false) })
		return time.Now()
	})
	tr.direct = func(_ context.Context, r run) order.Order {
		if r.ID == ids[len(ids)/2] {
			silent()
		}
		return order.Succeed
	}
	tr.send(ids...)
	tr.startInstance()
	tr.drain()

	tr.wantUnharmed(ids...)
	for _, id := range ids { // the host does not tell if its completion of an earlier one was lost
		if runs := tr.runs(id); len(runs) > 1 && runs[0].ended.After(silent()) {
			tr.fault(id, "succeeded during the silence, and should not run again")
		}
	}
}

// The other tenant's successes keep lifting the throttle.
func TestOneTenantIsDownUnderTheThrottle(t *testing.T) {
	everyMode.run(t, func(tr *trial) {
		ids := series("down", 30)
		tr.set("THROTTLE_AFTER", "5")
		var recovered atomic.Bool
		tr.direct = func(_ context.Context, r run) order.Order {
			if r.is("down") && !recovered.Load() {
				return order.Fail
			}
			return order.Succeed
		}
		tr.send(ids...)
		in := tr.startInstance()
		tr.await("the throttle or a batch's failure", func() bool { return tr.batch || in.log.lines("throttle on") != nil })
		for end := time.Now().Add(45 * time.Second); time.Now().Before(end); time.Sleep(2 * time.Second) {
			// More of its own messages put the throttle on again.
			more := append(series(fmt.Sprint("down-", len(ids)), 5), fmt.Sprint("up-", len(ids)))
			tr.send(more...)
			ids = append(ids, more...)
		}
		recovered.Store(true)
		tr.drain()
		tr.wantUnharmed(ids...)
	})
}

// The third attempt is due after 10 s, so only a message that keeps to its waits outlasts its outage.
func TestCopiesCannotBeSent(t *testing.T) {
	everyMode.where(func(m mode) bool { return m.retryQueue && !m.sessions }).run(t, func(tr *trial) {
		down, up := series("down", 100), series("up", 200)
		tr.config.Queues = slices.DeleteFunc(tr.config.Queues, func(q localbus.Queue) bool { return strings.HasSuffix(q.Name, "-retry") })
		_, err := tr.bus.Apply(tr.config)
		must(tr.t, err)
		tr.direct = func(_ context.Context, r run) order.Order {
			if r.is("down") && (r.failures < 2 || time.Since(tr.runs(r.ID)[0].began) < 9*time.Second) {
				return order.Fail
			}
			return order.Succeed
		}
		tr.send(spread(up, down)...)
		in := tr.startInstance()
		tr.drain()

		tr.wantUnharmed(slices.Concat(down, up)...)
		tr.wantWaits(down...)
		if in.log.lines("copy not sent") == nil {
			tr.t.Error("the log does not tell of a copy that was not sent")
		}
	})
}
