//go:build servers && linux

package sql_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/reply"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

const countListed = `SELECT count(*) FROM sbfunc_sessions`

// sessionRig returns a rig, and where its dead letters go. Under the host they get their reasons through a retry queue.
func sessionRig(t *testing.T, d *database, function string, standalone bool) (r *rig, deadLetters string) {
	a := stack.App{Functions: []stack.Function{{Name: function, Entity: payments, Sessions: true}}, Settings: map[string]string{"SBFUNC_TIMEOUT": "3s"}}
	if standalone {
		return newRig(t, d, a), stack.DeadLetters(payments)
	}
	a.Functions = append(a.Functions, stack.Function{Name: "retry", Entity: "retries"})
	a.Settings["SBFUNC_"+strings.ToUpper(function)+"_RETRY_QUEUE"] = "retries"
	return newRig(t, d, a), stack.DeadLetters("retries")
}

// awaitReasons waits for so many dead letters, which copies may have brought in any order.
func (r *rig) awaitReasons(deadLetters string, want ...string) {
	r.t.Helper()
	var dead []*azservicebus.ReceivedMessage
	stack.Await(r.t, "the dead letters", func() bool { dead = r.Peek(deadLetters); return len(dead) >= len(want) })
	var got []string
	for _, m := range dead {
		got = append(got, stack.Value(m.DeadLetterReason))
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		r.t.Fatalf("the dead letters have the reasons %q, want %q", got, want)
	}
}

func (r *rig) awaitSettled(n int) {
	r.t.Helper()
	stack.Await(r.t, "the messages to be settled", func() bool { return r.settled(payments) >= n })
}

func TestAHaltedSessionResumesInOrder(t *testing.T) {
	t.Parallel()
	for fault, reason := range map[string]string{declines: "Declined", hangs: reply.ReasonProcessFailed} {
		t.Run(fault, func(t *testing.T) {
			onEachWay(t, servers, func(t *testing.T, d *database, standalone bool) {
				r, deadLetters := sessionRig(t, d, "pay", standalone)
				instance := r.start(standalone)
				r.Send(payments, payment{ID: "reserve"}.message("a"), payment{ID: "pay", Fault: fault}.message("a"), payment{ID: "ship"}.message("a"))
				r.awaitReasons(deadLetters, reason, reply.ReasonSessionHalted)
				r.Send(payments, payment{ID: "other"}.message("b"))
				r.awaitSettled(4)
				d.expectPostings("reserve", "other")

				// Out of order, a step only becomes a dead letter again, and keeps its place.
				r.fix()
				r.resubmit("--reason", reply.ReasonSessionHalted)
				r.awaitSettled(5)
				r.awaitReasons(deadLetters, reason, reply.ReasonSessionHalted)
				d.expectPostings("reserve", "other")

				instance.Stop()
				r.resubmit("--session", "a")
				r.Send(payments, payment{ID: "live"}.message("a"))
				r.start(standalone)
				r.awaitSettled(8)
				d.expectPostings("reserve", "other", "pay", "ship", "live")
				d.expect(0, countListed)
			})
		})
	}
}

func TestASkipLetsTheSessionGoOnAndIsSafeTwice(t *testing.T) {
	t.Parallel()
	for _, function := range []string{"pay", "hidden"} {
		t.Run(function, func(t *testing.T) {
			onEach(t, servers, func(t *testing.T, d *database) {
				standalone := function == "hidden"
				r, deadLetters := sessionRig(t, d, function, standalone)
				instance := r.start(standalone)
				r.Send(payments, payment{ID: "pay", Fault: declines}.message("a"), payment{ID: "ship"}.message("a"))
				r.awaitReasons(deadLetters, "Declined", reply.ReasonSessionHalted)
				instance.Stop()
				r.fix() // so that it would commit if it ran

				r.resubmit("--id", "pay", "--skip")
				skip := r.got(payments)[2]
				r.Send(payments, &azservicebus.Message{MessageID: &skip.MessageID, SessionID: &skip.SessionID, Body: skip.Body, ApplicationProperties: skip.Properties})
				r.start(standalone)
				r.awaitSettled(4)
				d.expect("ship", `SELECT message_id FROM sbfunc_sessions`)

				r.resubmit("--id", "ship")
				r.awaitSettled(5)
				d.expectPostings("ship")
				d.expect(0, countListed)
			})
		})
	}
}

func TestACrashHaltsItsSession(t *testing.T) {
	onEachWay(t, servers, func(t *testing.T, d *database, standalone bool) {
		r, deadLetters := sessionRig(t, d, "pay", standalone)
		r.settings["SBFUNC_TIMEOUT"] = "1m"
		r.Send(payments, payment{ID: "pay", Fault: crashes}.message("a"))
		r.suspect("a")
		r.Send(payments, payment{ID: "ship"}.message("a"))
		r.start(standalone)
		r.awaitReasons(deadLetters, reply.ReasonCrashed, reply.ReasonSessionHalted)
		d.expectPostings()
	})
}

func TestTheBrokersOwnDeadLetterHaltsItsSession(t *testing.T) {
	onEach(t, servers, func(t *testing.T, d *database) {
		r := newRig(t, d, stack.App{
			Functions: []stack.Function{{Name: "pay", Entity: payments, Sessions: true}},
			Entities:  []stack.Entity{{Path: payments, Sessions: true, MaxDeliveryCount: 1}},
		})
		first := r.start(true)
		r.Send(payments, payment{ID: "pay", Fault: hangs}.message("a"))
		first.AwaitLine("msg=posted")
		must(t, syscall.Kill(first.HandlerPID(), syscall.SIGKILL))
		first.Kill()
		must(t, r.bus.ExpireLocks(payments))
		r.awaitReasons(stack.DeadLetters(payments), "MaxDeliveryCountExceeded")

		r.start(true)
		r.Send(payments, payment{ID: "ship"}.message("a"))
		r.AwaitVerdict(payments, "ship", reply.ReasonSessionHalted, "halted at message pay")
		d.expectPostings()
	})
}
