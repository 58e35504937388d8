package standalone_test

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/trigger"
)

func TestASessionKeepsItsLockAndItsOrderAcrossAHold(t *testing.T) {
	simulate(t, localbus.Queue{RequiresSession: true, LockDuration: shortLock}, func(t *testing.T, r *rig) {
		r.send("held", "h2", "h3", "other")
		r.start(holdOnce(shortLock+time.Second, func(_ context.Context, data *trigger.Data) (any, error) {
			if data.MessageID() == "h2" {
				return nil, pipeline.DeadLetter("OutOfStock", errFailed)
			}
			return nil, nil
		}))
		r.awaitCompleted(3)
		ran := slices.DeleteFunc(r.ran(), func(id string) bool { return id == "other" })
		if want := []string{"held", "held", "h2", "h3"}; !slices.Equal(ran, want) {
			t.Errorf("the session ran %q, want %q", ran, want)
		}
		if m := r.deadLetter(); *m.DeadLetterReason != "OutOfStock" || m.MessageID != "h2" {
			t.Errorf("%s was dead-lettered as %s", m.MessageID, *m.DeadLetterReason)
		}
		r.want("lost their locks", r.that(broker.LockExpired))
	})
}

func TestABusySessionKeepsItsSeat(t *testing.T) {
	simulate(t, localbus.Queue{RequiresSession: true}, func(t *testing.T, r *rig) {
		r.host.SessionIdleTimeout = 200 * time.Millisecond
		r.send(ten...)
		r.start(r.gated)
		r.awaitRuns(2)
		time.Sleep(2 * r.host.SessionIdleTimeout)
		if taken := r.taken(); taken != 2 {
			t.Errorf("%d sessions run at once, want 2", taken)
		}
		close(r.gate)
		r.awaitCompleted(10)
		r.wantNoDeliverySpent()
	})
}

func TestALostSessionGoesOnWithoutRepeatingItsWork(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*rig){
		"its lock":       func(r *rig) { _ = r.bus.ExpireLocks(queue) },
		"its connection": func(r *rig) { r.proxy.Cut() },
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, localbus.Queue{RequiresSession: true}, func(t *testing.T, r *rig) {
				r.host.MaxConcurrentSessions = 1
				r.send("a1", "a2")
				r.start(r.gated)
				r.awaitRuns(1)
				lose(r)
				close(r.gate)
				r.awaitCompleted(2)
				if ran, want := r.ran(), []string{"a1", "a2"}; !slices.Equal(ran, want) {
					t.Errorf("the session ran %q, want %q", ran, want)
				}
				r.awaitLog("the message was not completed, so it may run again")
			})
		})
	}
}

func TestEmptySessionsGiveWayToThoseThatWait(t *testing.T) {
	simulate(t, localbus.Queue{RequiresSession: true}, func(_ *testing.T, r *rig) {
		r.host.MaxConcurrentSessions, r.host.SessionIdleTimeout = 3, time.Hour
		r.send(ten...)
		r.start(r.atMost(3))
		r.awaitCompleted(10)
		r.want("ran", r.ran(), ten...)
		r.wantNoDeliverySpent()
	})
}

func TestSessionsKeepTheirOrderWhileTheyTakeTurns(t *testing.T) {
	r := newRig(t, localbus.Queue{RequiresSession: true})
	r.host.MaxConcurrentSessions, r.host.SessionIdleTimeout = 3, time.Hour
	r.start(r.atMost(3))
	var sent []string
	for _, turn := range ten[:5] {
		for _, session := range ten {
			sent = append(sent, session+turn)
			r.send(session + turn)
		}
	}
	r.awaitCompleted(len(sent))
	ran := r.ran()
	slices.SortStableFunc(ran, func(a, b string) int { return cmp.Compare(a[0], b[0]) })
	if slices.Sort(sent); !slices.Equal(ran, sent) {
		t.Errorf("the sessions ran %q", ran)
	}
	r.wantNoDeliverySpent()
}

// One connection accepts one session in 15 round trips, however many are asked of it.
func TestABacklogOfSessionsIsAcceptedOnSeveralConnections(t *testing.T) {
	const most = 8
	r := newRig(t, localbus.Queue{RequiresSession: true})
	r.host.MaxConcurrentSessions = 1000
	sender := must(r.client.NewSender(queue, nil))
	batch := must(sender.NewMessageBatch(t.Context(), nil))
	for i := range 100 {
		must(0, batch.AddMessage(&azservicebus.Message{SessionID: new(strconv.Itoa(i))}, nil))
	}
	must(0, sender.SendMessageBatch(t.Context(), batch, nil))
	r.proxy.Delay(5 * time.Millisecond) // so that opening the first, which is the measure of a prompt answer, is not quick
	r.start(r.gated)
	r.awaitReady(true)
	r.proxy.Delay(0)
	r.awaitRuns(100)
	r.await("every connection", func() bool { return r.proxy.Accepted() >= most })
	close(r.gate)
	r.awaitCompleted(100)
	r.stop()
	<-r.stopped
	if n := r.proxy.Accepted(); n != most {
		t.Errorf("it took %d connections, want %d", n, most)
	}
	r.await("them to close", func() bool { return r.proxy.Open() == 0 })
}
