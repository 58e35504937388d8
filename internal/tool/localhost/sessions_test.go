package localhost_test

import (
	"strings"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
)

func TestSessionKeepsItsOrderAcrossAnAbandon(t *testing.T) {
	r := queueRig(t, broker.Queue{RequiresSession: true})
	r.send("q", "a/1", "a/2")
	r.start()

	c := r.expect("a/1#1")
	if c.text("SessionId") != "a" || !strings.Contains(c.text("MessageSession"), "SessionLockedUntil:20") {
		t.Errorf("the session is missing from %v", c.Metadata)
	}
	r.send("q", "b/1")
	r.expect("b/1#1") // another session runs alongside
	c.fail()
	r.expect("a/1#2").succeed()
	r.expect("a/2#1").succeed()
	r.await("broker: q completed a/2")
}

func TestIdleSessionMakesRoomForTheNext(t *testing.T) {
	simulate(t, broker.Queue{RequiresSession: true}, func(r *rig) {
		r.send("q", "a/1", "b/1", "a/2")
		r.start(serviceBus+"maxConcurrentSessions=1", serviceBus+"sessionIdleTimeout=00:00:02")
		for _, delivery := range []string{"a/1#1", "a/2#1", "b/1#1"} {
			r.expect(delivery).succeed()
		}
	})
}

func TestSessionLockIsRenewed(t *testing.T) {
	simulate(t, broker.Queue{RequiresSession: true, LockDuration: 3 * time.Second}, func(r *rig) {
		r.send("q", "a/1")
		r.start()
		c := r.expect("a/1#1")
		time.Sleep(4 * time.Second) // longer than the lock
		c.succeed()
		r.await("broker: q completed a/1")
	})
}

func TestSessionIsAcceptedAgainAfterItsLockIsLost(t *testing.T) {
	simulate(t, broker.Queue{RequiresSession: true, LockDuration: time.Second}, func(r *rig) {
		r.send("q", "a/1")
		r.start(serviceBus+"maxAutoLockRenewalDuration=00:00:00", serviceBus+"maxConcurrentSessions=1")
		c := r.expect("a/1#1")
		r.await("broker: q lock-expired a/1")
		time.Sleep(time.Millisecond) // past the instant at which the lock ends
		c.succeed()
		r.expect("a/1#2")
		r.await("host: lock lost")
	})
}

func TestIdleSessionStaysLocked(t *testing.T) {
	simulate(t, broker.Queue{RequiresSession: true, LockDuration: 3 * time.Second}, func(r *rig) {
		r.send("q", "a/1", "b/1")
		r.start(serviceBus + "maxConcurrentSessions=1")
		r.expect("a/1#1").succeed()
		time.Sleep(4 * time.Second) // longer than the lock
		r.send("q", "a/2")
		r.expect("a/2#1") // b/1 would come first, had the session been let go
	})
}

// Settling makes the SDK attach anew, which -race reports unless renewals take turns with it.
// A simulated clock could order the two for the detector, so this one is real.
func TestSessionIsTakenAwayAfterARenewal(t *testing.T) {
	r := queueRig(t, broker.Queue{RequiresSession: true, LockDuration: 3 * time.Second})
	r.send("q", "a/1")
	r.start(serviceBus+"maxAutoLockRenewalDuration=00:00:02", serviceBus+"maxConcurrentSessions=1")
	c := r.expect("a/1#1")
	time.Sleep(2 * time.Second) // past the only renewal
	r.check(r.bus.ExpireLocks("q"))
	c.succeed()
	r.expect("a/1#2").succeed()
	r.await("broker: q completed a/1")
}
