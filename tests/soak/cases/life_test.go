package cases

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/reply"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
	"github.com/sbfunc/sbfunc/tests/soak/cases/order"
)

// A life is what the test and the broker saw of one message and its copies.
type life struct {
	original    broker.Message
	runs        []run
	deliveries  int
	copies      []broker.Message
	events      int
	deadLetters []message.Verdict
	results     int
	errors      []reply.Error
}

type run struct {
	order.Run
	// number counts from 1, and failures are those before it.
	number, failures int
	began, ended     time.Time
	// order is empty if the run was cut off.
	order order.Order
}

func (r run) is(kind string) bool { return strings.HasPrefix(r.ID, kind) }

func (l life) count(given order.Order) (n int) {
	for _, r := range l.runs {
		if r.order == given {
			n++
		}
	}
	return n
}

func (tr *trial) change(id string, f func(*life)) {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	if tr.lives[id] == nil {
		tr.lives[id] = new(life)
	}
	f(tr.lives[id])
}

func (tr *trial) life(id string) (snapshot life) {
	tr.change(id, func(l *life) {
		snapshot = *l
		snapshot.runs = slices.Clone(l.runs)
	})
	return snapshot
}

// runs returns those of the given messages, in the order in which they began.
func (tr *trial) runs(ids ...string) (all []run) {
	for _, id := range ids {
		all = append(all, tr.life(id).runs...)
	}
	slices.SortFunc(all, func(a, b run) int { return a.began.Compare(b.began) })
	return all
}

func (tr *trial) observe(e broker.Event) {
	m := e.Message
	status, isReply := m.Properties[reply.StatusProperty]
	tr.change(cmp.Or(m.Label, m.CorrelationID), func(l *life) {
		switch {
		case isReply && status == reply.StatusOK: // one that is dropped as a duplicate counts too
			l.results++
		case isReply:
			var failure reply.Error
			_ = json.Unmarshal(m.Body, &failure) // a case that wants its reason finds none
			l.errors = append(l.errors, failure)
		case e.Entity == order.Events:
			l.events++
		case e.Kind == broker.Delivered:
			l.deliveries++
		case e.Kind == broker.Released: // which the broker does not count
			l.deliveries--
		case e.Kind == broker.DeadLettered:
			l.deadLetters = append(l.deadLetters, message.Verdict{
				Reason: fmt.Sprint(m.Properties[broker.DeadLetterReason]), Description: fmt.Sprint(m.Properties[broker.DeadLetterDescription]),
			})
		case e.Kind != broker.Enqueued || strings.HasSuffix(e.Entity, stack.DeadLetters("")):
		case m.Properties[message.RetryProperty] != nil:
			l.copies = append(l.copies, m)
		default:
			l.original = m
		}
	})
}

// fault fails the trial, and tells the story of its first faulty message.
func (tr *trial) fault(id, format string, args ...any) {
	tr.t.Helper()
	if tr.t.Failed() {
		return
	}
	l, story := tr.life(id), new(strings.Builder)
	fmt.Fprintf(story, "%d deliveries, %d copies, %d results, error replies %+v, dead letters %+v\n", l.deliveries, len(l.copies), l.results, l.errors, l.deadLetters)
	for _, r := range l.runs {
		fmt.Fprintf(story, "run %d at %s, in a child %t: %q\n", r.number, r.began.Format(time.StampMilli), r.InChild(), r.order)
	}
	for _, in := range tr.instances {
		for line := range strings.Lines(string(in.log.lines("messageId=" + id + " "))) {
			fmt.Fprintf(story, "%.500s\n", strings.TrimSpace(line))
		}
	}
	tr.t.Errorf("%s %s\n%s", id, fmt.Sprintf(format, args...), story)
}

// wantUnharmed wants each healthy message answered with its result alone, and adds the trial to the table.
func (tr *trial) wantUnharmed(healthy ...string) {
	tr.t.Helper()
	c := counts{trials: 1, healthy: len(healthy), crashes: tr.crashes(), took: time.Since(tr.began)}
	for _, id := range healthy {
		l := tr.life(id)
		c.runs, c.repeats = c.runs+len(l.runs), c.repeats+max(l.count(order.Succeed)-1, 0)
		c.deadLettered, c.bothReplies = c.deadLettered+min(len(l.deadLetters), 1), c.bothReplies+min(l.results, len(l.errors), 1)
		if len(l.deadLetters) > 0 || len(l.errors) > 0 || l.results == 0 {
			tr.fault(id, "is healthy, and should have a result and nothing else")
		}
	}
	report(tr.t.Name(), c)
}

// wantVerdict wants one dead letter, and an error reply that agrees with it.
func (tr *trial) wantVerdict(id, reason string, attempts int, cause ...string) {
	tr.t.Helper()
	tr.await("the error reply to "+id, func() bool {
		l := tr.life(id)
		// Only the handler's own dead letter comes before its reply.
		return len(l.errors) > 0 || len(l.deadLetters) == 0 || l.deadLetters[0].Reason == brokerReason
	})
	l := tr.life(id)
	if len(l.deadLetters) != 1 || len(l.errors) == 0 || l.results > 0 {
		tr.fault(id, "should have one dead letter, an error reply and no result")
		return
	}
	failure, want := l.errors[0], message.Verdict{Reason: reason, Description: l.errors[0].Message}
	if failure.Reason != reason || failure.Attempts != attempts || slices.ContainsFunc(cause, func(part string) bool { return !strings.Contains(failure.Message, part) }) {
		tr.fault(id, "should fail as %s after %d attempts, with %q", reason, attempts, cause)
	}
	if byBroker := tr.settlesByHost() && !tr.retryQueue; l.deadLetters[0] != want && !byBroker {
		tr.fault(id, "should be dead-lettered with %+v", want)
	}
}

const brokerReason = "MaxDeliveryCountExceeded"

// crashes counts the handlers that a message has crashed. A child is none.
func (tr *trial) crashes() int {
	tr.mu.Lock()
	defer tr.mu.Unlock()
	crashed := map[int]bool{}
	for _, l := range tr.lives {
		for _, r := range l.runs {
			if r.order.Crashes() && !r.InChild() {
				crashed[r.PID] = true
			}
		}
	}
	return len(crashed)
}
