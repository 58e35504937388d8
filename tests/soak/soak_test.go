// Package soak runs the real programs under faults, and accounts for every message
// from the broker's side. The long runs need the build tag soak.
package soak

import (
	"flag"
	"log"
	"slices"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

func TestMain(m *testing.M) {
	// The tests mostly wait, so more run at once than there are cores. A -parallel flag still wins.
	if err := flag.Set("test.parallel", "12"); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

func TestNothingIsLost(t *testing.T) {
	t.Parallel()
	// Dropped answers cover a stall too: each takes the handler 10 s to notice.
	faults := []fault{killHandler, killHost, cut, dropAnswers, loseLocks, throttle}
	// A busy machine loses short locks by itself, and the more so while children take its cores. No message here crashes.
	unhurried := setup{lock: 15 * time.Second, maxDeliveryCount: 30, settings: map[string]string{"SBFUNC_ISOLATE": "false"}}
	for _, s := range unhurried.bothWays() {
		t.Run(s.way(), func(t *testing.T) {
			t.Parallel()
			r := startRig(t, s, 0)
			r.round(100, faults)
			t.Log(new(summary).add(r, r.verify()))
		})
	}
}

// No fault is needed, and in the end every reply is there. Only their order is wrong.
func TestAuditFailsAHandlerThatSettlesBeforeItReplies(t *testing.T) {
	t.Parallel()
	r := startRig(t, setup{handler: hastyHandler, mix: map[*lane]int{plain: 3, ordered: 1, consumed: 1}}, 0)
	r.send(100)
	r.await(func(now tally) bool { return now.ended == len(r.requests) })
	stack.WriteFile(t, r.files, "release", "")
	answerable := slices.DeleteFunc(slices.Clone(r.requests), func(r request) bool { return r.replyTo != "" })
	r.await(func(now tally) bool { return now.replies >= len(answerable) })

	want := slices.DeleteFunc(answerable, func(r request) bool { return r.reason != "" || r.lane.consumes })
	if all := r.report(); len(want) == 0 || !slices.Equal(all[lateReply], want) {
		t.Errorf("want %d messages completed before their reply, and the audit found:%s", len(want), new(summary).add(r, all))
	}
}
