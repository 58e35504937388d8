package messages

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sbfunc/sbfunc/internal/tool/terminal"
	"github.com/sbfunc/sbfunc/reply"
)

// ReasonKey is equal for reasons that count as one: those that differ only in
// letter case, or in whether they are written as a table shows them.
func ReasonKey(reason string) string { return strings.ToLower(terminal.Line(reason)) }

// doneReasons are those of a message whose process succeeded.
var doneReasons = []string{reply.ReasonReplyFailed, reply.ReasonSendFailed}

// WorkWasDone reports whether a reason means that the process succeeded, and only
// what was to follow failed. Such a dead letter is resubmitted only if its reason is named.
func WorkWasDone(reason string) bool {
	return slices.ContainsFunc(doneReasons, func(done string) bool { return ReasonKey(done) == ReasonKey(reason) })
}

// workWasDone also believes the handler's record, where the broker gave the reason.
func (m *Message) workWasDone() bool { return WorkWasDone(m.Reason) || m.succeeded }

// Reason counts the dead letters of one reason, under its first spelling.
type Reason struct {
	Reason string `json:"reason"`
	Count
}

// reasonCounts is by [ReasonKey].
type reasonCounts map[string]Reason

func (c reasonCounts) add(reason string, n int64) {
	key := ReasonKey(reason)
	c[key] = Reason{cmp.Or(c[key].Reason, reason), Count{N: c[key].N + n}}
}

func (c reasonCounts) largestFirst(atLeast bool) []Reason {
	all := slices.SortedFunc(maps.Values(c), func(a, b Reason) int { return cmp.Or(cmp.Compare(b.N, a.N), cmp.Compare(a.Reason, b.Reason)) })
	for i := range all {
		all[i].AtLeast = atLeast
	}
	return all
}
