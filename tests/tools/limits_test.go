package tools_test

import (
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

func wantSame(t *testing.T, got, want []string) {
	t.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf("got %q, want %q in any order", got, want)
	}
}

// arrivals returns the bodies that an entity has accepted.
func (d *desk) arrivals(entity string) (bodies []string) {
	for _, m := range d.happened(broker.Enqueued, entity) {
		bodies = append(bodies, string(m.Body))
	}
	return bodies
}

func TestEveryPartitionIsReached(t *testing.T) {
	d := newDesk(t)
	ids := numbered("m", 40)
	d.fail("split", "ProcessFailed", ids...)

	wantSame(t, column(d.command("dlq", "list", "-e", "split").succeeds("Listed 40 messages"), 1), ids)
	first := d.command("dlq", "list", "-e", "split", "-n", "7")
	page := column(first.succeeds(), 1)
	_, from, _ := strings.Cut(strings.TrimSpace(first.stderr.String()), "add --from ")
	wantSame(t, append(page, column(d.command("dlq", "list", "-e", "split", "--from", from).succeeds(), 1)...), ids)
	wantMatch(t, d.command(append([]string{"status", "-e", "split"}, d.withoutManage()...)...).succeeds(), `ProcessFailed +40\n`)

	d.resubmit("-e", "split", "--id", "m39", "--id", "m14").succeeds("Resubmitted 2")
	d.resubmit("-e", "split", "--all").succeeds("Resubmitted 38")
	wantSame(t, d.arrivals("split")[len(ids):], ids)
}

func TestAPartitionedEntityWithFewMessages(t *testing.T) {
	d := newDesk(t)
	d.command("peek", "-e", "split-once").succeeds("Listed 0")
	for _, m := range withIDs("a", "b", "c") {
		d.Send("split-once", m)
		m.SessionID = m.MessageID
		d.Send("split-sessions", m, m)
	}
	wantSame(t, column(d.command("peek", "-e", "split-once").succeeds(), 1), []string{"a", "b", "c"})
	wantSame(t, column(d.command("peek", "-e", "split-sessions", "--session", "b").succeeds(), 1), []string{"b", "b"})
}

func TestARefusedMixtureGoesSingly(t *testing.T) {
	d := newDesk(t)
	bodies := numbered("m", 130)
	d.command("send", "--jsonl", "-", "-e", "split-once").input(jsonLines(bodies...)).succeeds("Sent 130")
	if got := d.arrivals("split-once"); !slices.Equal(got, bodies) {
		t.Errorf("the queue got %q", got)
	}
	d.bury("split-once", 5, "ProcessFailed", "")
	d.resubmit("--all", "-e", "split-once").succeeds("Resubmitted 5")
}

func TestEachLineKeepsItsSchedule(t *testing.T) {
	d := newDesk(t)
	for i, schedule := range []string{"2100-01-02T03:04:05Z", "", "2101-01-02T03:04:05Z"} {
		d.command("send", "tea", "--message-id", fmt.Sprint(i), "--schedule", schedule).succeeds()
	}
	d.command("send", "--jsonl", "-", "-e", "other").input(d.command("peek", "--json").succeeds()).succeeds()
	wantSame(t, column(d.command("peek", "-e", "other").succeeds(), 5), []string{"2100-01-02T03:04:05Z", "-", "2101-01-02T03:04:05Z"})
}

func TestTheToolsWaitForABusyNamespace(t *testing.T) {
	simulate(t, func(t *testing.T, d *desk) {
		d.local.LimitCredits(100)
		bodies := numbered("m", 150)
		d.command("send", "--jsonl", "-").input(jsonLines(bodies...)).succeeds("Sent 150")
		if got := d.arrivals(orders); !slices.Equal(got, bodies) {
			t.Errorf("the queue got %q", got)
		}
		d.command("peek").succeeds("Listed 150")

		d.local.Throttle(true)
		start := time.Now()
		r := d.command("peek")
		r.fails("busy")
		r.mentions(r.stderr.String(), []string{"so this waits for it"})
		if waited := time.Since(start); waited < 2*time.Minute {
			t.Errorf("it gave up after %s", waited)
		}
	})
}

func TestAScanKeepsToItsShare(t *testing.T) {
	simulate(t, func(t *testing.T, d *desk) {
		d.Send(orders, withIDs(numbered("m", 80)...)...)
		before, start := d.local.Usage().Credits, time.Now()
		d.command("peek", "--max-ops", "40").succeeds("Listed 80")
		// The first second's share may go at once.
		if spent, took := d.local.Usage().Credits-before, time.Since(start); float64(spent) > 40*(1+took.Seconds()) {
			t.Errorf("it spent %d operations in %s", spent, took)
		}
	})
}

func TestAResubmitPaysNoRoundTripForEachDeadLetter(t *testing.T) {
	simulate(t, func(t *testing.T, d *desk) {
		const roundTrip = 10 * time.Millisecond
		distant := d.serve(func(client net.Conn) { d.relay(client, delayed(client, roundTrip)) })
		roundTrips := func(letters int) int {
			d.doom(letters)
			start := time.Now()
			d.resubmit(append(distant, "--all", "-e", "doomed", "--to", "other")...).succeeds(fmt.Sprint("Resubmitted ", letters))
			return int(time.Since(start) / roundTrip)
		}
		one, many := roundTrips(1), roundTrips(501)
		if t.Logf("one took %d round trips, and 501 took %d", one, many); many-one > 50 {
			t.Error("500 more dead letters took over 50 more round trips")
		}
	})
}

// delayed passes each write on after a delay, and holds up no later one.
func delayed(to io.Writer, delay time.Duration) io.Writer {
	earlier := make(chan struct{})
	close(earlier)
	return writerFunc(func(p []byte) {
		chunk, turn, done := slices.Clone(p), earlier, make(chan struct{})
		earlier = done
		time.AfterFunc(delay, func() {
			<-turn
			_, _ = to.Write(chunk)
			close(done)
		})
	})
}

// doom makes n dead letters quickly. The last has the id "last".
func (d *desk) doom(n int) {
	d.Send("doomed", append(slices.Repeat([]*azservicebus.Message{{}}, n-1), withIDs("last")...)...)
	d.local.Advance(time.Second)
}

func TestADeepSweepIsAnnounced(t *testing.T) {
	d := newDesk(t)
	d.doom(5001)
	d.delete("-e", "doomed", "--id", "last", "--dry-run").succeeds("Warning: The 5000 dead letters in front", "detaches")
}

func TestADetachIsReported(t *testing.T) {
	simulate(t, func(t *testing.T, d *desk) {
		d.doom(60)
		d.local.LimitUnsettled(20)
		r := d.resubmit("-e", "doomed", "--id", "last", "--to", "other")
		r.succeeds("was detached while it held", "Resubmitted 1")
		d.wantBodies("other", "last")
		if left := len(d.Peek(stack.DeadLetters("doomed"))); left != 59 {
			t.Errorf("%d dead letters are left", left)
		}
	})
}
