package standalone_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/trigger"
)

func TestASessionKeepsItsLockAndItsOrderAcrossAHold(t *testing.T) {
	r := newRig(t, localbus.Queue{RequiresSession: true, LockDuration: shortLock})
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
}

func TestAnIdleSessionMakesRoomForTheNext(t *testing.T) {
	r := newRig(t, localbus.Queue{RequiresSession: true})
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
}

func TestALostSessionGoesOnWithoutRepeatingItsWork(t *testing.T) {
	t.Parallel()
	for name, lose := range map[string]func(*rig){
		"its lock":       func(r *rig) { _ = r.bus.ExpireLocks(queue) },
		"its connection": func(r *rig) { r.proxy.Cut() },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, localbus.Queue{RequiresSession: true})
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
	}
}
