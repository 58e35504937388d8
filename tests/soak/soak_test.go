// Package soak runs the real programs under faults, and accounts for every message
// from the broker's side. The long runs need the build tag soak.
package soak

import (
	"slices"
	"testing"

	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

func TestNothingIsLost(t *testing.T) {
	t.Parallel()
	// Dropped answers cover a stall too: each takes the handler 10 s to notice.
	faults := []fault{killHandler, killHost, cut, dropAnswers, loseLocks, throttle}
	r, s := startRig(t, soakHandler, 4), score{}
	r.round(150, faults, s)
	r.verify()
	t.Log("faults:", s.describe(faults))
}

// No fault is needed, and in the end every reply is there. Only their order is wrong.
func TestAuditFailsAHandlerThatSettlesBeforeItReplies(t *testing.T) {
	t.Parallel()
	r := startRig(t, hastyHandler, 4)
	r.send(100)
	r.await(func(now tally) bool { return now.ended == len(r.requests) })
	stack.WriteFile(t, r.files, "release", "")
	answerable := slices.DeleteFunc(slices.Clone(r.requests), func(r request) bool { return r.replyTo != "" })
	r.await(func(now tally) bool { return now.replies >= len(answerable) })

	want := slices.DeleteFunc(answerable, func(r request) bool { return r.reason != "" || r.function == consumed.Name })
	if all := r.report(); len(want) == 0 || !slices.Equal(all[lateReply], want) {
		t.Errorf("want %d messages completed before their reply, and the audit found:%s", len(want), all)
	}
}
