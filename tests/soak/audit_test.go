package soak

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/reply"
	"github.com/sbfunc/sbfunc/tests/soak/work"
)

// A finding is what the audit says of a message. Each message has exactly one that is an end.
type finding string

const (
	completed         finding = "end: completed after a successful run, reply first"
	deadLettered      finding = "end: dead-lettered with its own reason"
	failedInSession   finding = "end: failed in a session, dead-lettered by the broker"
	consumedAndRan    finding = "end: consumed immediately, one attempt to its end"
	cutOffByKill      finding = "end: consumed immediately, cut off by a kill"
	cutOffByLostAck   finding = "end: consumed immediately, not run as the broker's answer was lost"
	failingWornOut    finding = "end: failing, dead-lettered as faults spent its deliveries"
	succeededAgain    finding = "repeat: the process succeeded more than once"
	repliedAgain      finding = "repeat: the same reply was accepted more than once"
	ranAgain          finding = "repeat: the process ran more often than its fate needs"
	copyDropped       finding = "note: duplicate detection dropped a repeated copy"
	sentOnce          finding = "note: its two messages and its reply each arrived exactly once"
	sentNothing       finding = "note: each run sent two messages and failed, and none arrived"
	sendDropped       finding = "note: duplicate detection dropped a repeated message or reply"
	errorReplyMissing finding = "note: a fault came between the dead letter and its error reply"

	lost           finding = "WRONG: it is still in the broker, or left with nothing in its place"
	wrongEnd       finding = "WRONG: it did not end as its fate says"
	wrongAddress   finding = "WRONG: a reply went to another queue or session"
	wrongReply     finding = "WRONG: a reply has the wrong content or id"
	noReply        finding = "WRONG: its reply is missing"
	lateReply      finding = "WRONG: it was completed before its reply was accepted"
	earlyError     finding = "WRONG: an error reply came before the verdict stood"
	ranTooOften    finding = "WRONG: the process ran when it must not"
	outOfOrder     finding = "WRONG: it passed an earlier message of its session"
	wrongSends     finding = "WRONG: a message that it sent is missing, late or repeated"
	doomedSend     finding = "WRONG: a message arrived from a run that failed"
	healthyWornOut finding = "WRONG: it is healthy, and the broker dead-lettered it"
	tooFewAttempts finding = "WRONG: it was given up before it had failed on every attempt"
	unexplainedDL  finding = "WRONG: the broker dead-lettered it, and faults do not explain that"
)

func (f finding) wrong() bool { return strings.HasPrefix(string(f), "WRONG") }

const brokerReason = "MaxDeliveryCountExceeded"

// A report lists the requests of each finding.
type report map[finding][]request

// audit judges each request against its own fate.
func (l *ledger) audit(requests []request, standalone bool) report {
	l.mu.Lock()
	defer l.mu.Unlock()
	all, sessions := report{}, map[string]int{}
	for _, r := range requests {
		a := account{request: r, history: l.of(r.id), kills: l.kills, standalone: standalone, previous: sessions[r.session]}
		for _, f := range a.findings() {
			all[f] = append(all[f], r)
		}
		if r.session != "" {
			sessions[r.session] = a.left()
		}
	}
	return all
}

// An account is a request beside its history.
type account struct {
	request
	*history
	kills      int // the ledger's final count
	standalone bool
	previous   int // the step at which the message before it left its session
}

func (a account) findings() []finding {
	finals := a.finalEnds()
	if len(a.ends) != 1+a.copies || len(finals) == 0 {
		return []finding{lost}
	}
	found := []finding{a.judgeEnd(finals[0])}
	note := func(f finding, holds bool) {
		if holds && !slices.Contains(found, f) {
			found = append(found, f)
		}
	}
	for _, e := range finals[1:] {
		f := a.judgeEnd(e)
		note(f, f.wrong())
	}
	ok, failures := a.repliesOf(reply.StatusOK), a.repliesOf(reply.StatusError)
	mustNotRun := a.fate == badBody || a.fate == refusedReplyTo
	note(ranTooOften, mustNotRun && a.runs > 0 || a.lane.consumes && a.runs > 1)
	note(tooFewAttempts, a.reason == alwaysFails.reason && found[0] != failingWornOut && a.runs < maxAttempts)
	note(outOfOrder, a.left() < a.previous)
	note(wrongAddress, slices.ContainsFunc(a.replies, func(r answer) bool {
		return a.replyTo != "" || r.queue != a.queue || r.session != a.caller
	}))
	note(wrongReply, len(ok)+len(failures) != len(a.replies) ||
		slices.ContainsFunc(ok, func(r answer) bool { return r.id != ok[0].id || !a.isResult(r) }) ||
		slices.ContainsFunc(failures, func(r answer) bool { return r.id != failures[0].id || !a.isOwnError(r) }))
	// Where the broker's dead letter comes later, the handler's verdict is final.
	note(earlyError, !a.leftToBroker() && len(failures) > 0 && failures[0].step < finals[0].step)
	note(errorReplyMissing, found[0] == deadLettered && !a.answered())
	note(succeededAgain, a.successes > 1)
	note(repliedAgain, len(ok) > 1 || len(failures) > 1)
	note(ranAgain, a.runs > a.decidedAt)
	note(copyDropped, a.repeatedCopies > 0)
	note(sendDropped, a.repeatedSends > 0)
	if f := a.judgeSends(ok, failures); f != "" {
		found = append(found, f)
	}
	return found
}

// finalEnds leaves out each completion that only made way for a copy. There is one copy for each of those.
func (a account) finalEnds() []end {
	ok, spare := a.repliesOf(reply.StatusOK), a.copies+a.repeatedCopies
	var finals []end
	for _, e := range a.ends {
		if replied := len(ok) > 0 && ok[0].step < e.step; e.kind == broker.Completed && !replied && spare > 0 {
			spare--
		} else {
			finals = append(finals, e)
		}
	}
	return finals
}

// left returns the step at which the original left its entity.
func (a account) left() int {
	for _, e := range a.ends {
		if e.carrier == 0 {
			return e.step
		}
	}
	return 0
}

// leftToBroker reports whether only the broker can dead-letter the message.
func (a account) leftToBroker() bool {
	return a.lane.sessions && a.lane.retryQueue == "" && !a.standalone
}

func (a account) judgeEnd(e end) finding {
	switch {
	case e.kind == broker.DeadLettered && e.reason == brokerReason:
		return a.judgeBrokersDeadLetter(e)
	case a.lane.consumes && a.fate != refusedReplyTo:
		return a.judgeConsumed(e)
	case a.reason == "":
		return a.judgeCompleted(e)
	case e.kind != broker.DeadLettered || e.reason != a.reason:
		return wrongEnd
	case !a.answered() && (a.finished || !a.doubted && !a.killedSince(e)):
		return noReply
	}
	return deadLettered
}

// judgeSends wants each message of a process that replied to be there once, and before the reply.
func (a account) judgeSends(ok, failures []answer) finding {
	var queues []string
	for _, p := range a.sent {
		if p.doomed {
			return doomedSend
		}
		if len(ok) > 0 && p.step > ok[0].step {
			return wrongSends
		}
		queues = append(queues, p.queue)
	}
	switch {
	case !a.sends && len(queues) == 0:
		return ""
	case !a.sends, len(ok) > 1, len(failures) > 1, len(queues) > len(work.Destinations):
		return wrongSends
	case len(ok) == 1 && slices.Equal(queues, work.Destinations):
		return sentOnce
	case len(ok) == 1:
		return wrongSends
	case a.runs > 0 && a.successes == 0 && len(queues) == 0:
		return sentNothing
	}
	return ""
}

func (a account) judgeCompleted(e end) finding {
	ok := a.repliesOf(reply.StatusOK)
	switch {
	case e.kind != broker.Completed || a.successes == 0 || len(ok) < len(a.replies):
		return wrongEnd
	case len(ok) == 0:
		return noReply
	case ok[0].step > e.step:
		return lateReply
	}
	return completed
}

func (a account) judgeConsumed(e end) finding {
	switch {
	case e.kind != broker.Completed || len(a.replies) > 0 && a.replies[0].step < e.step:
		return wrongEnd
	case a.answered() && (a.finished || len(a.replies) > 0):
		return consumedAndRan
	case a.finished:
		return noReply
	case a.doubted && a.runs == 0:
		return cutOffByLostAck
	case a.killedSince(e):
		return cutOffByKill
	}
	return lost
}

// judgeBrokersDeadLetter allows it only for a failing message, and only if faults left it too few deliveries for its attempts.
func (a account) judgeBrokersDeadLetter(e end) finding {
	hadItsChance := a.calmDeliveries(e.carrier) >= a.decidedAt
	switch {
	case a.reason == "":
		return healthyWornOut
	case a.leftToBroker() && a.answered():
		return failedInSession
	case !hadItsChance:
		return failingWornOut
	case a.leftToBroker():
		return noReply
	}
	return unexplainedDL
}

// calmDeliveries counts those of a carrier that no fault disturbed. A session's count
// under the host is only in the handler's memory, so there a kill begins it again.
func (a account) calmDeliveries(c carrier) (most int) {
	byHandler := map[int]int{}
	for _, d := range a.deliveries {
		handler := 0
		if a.lane.sessions && !a.standalone {
			handler = d.kills
		}
		if d.carrier == c && !d.disturbed {
			byHandler[handler]++
			most = max(most, byHandler[handler])
		}
	}
	return most
}

// answered reports whether the caller has the reply of its fate, if it gave an address for one.
func (a account) answered() bool {
	return a.replyTo != "" || slices.ContainsFunc(a.replies, func(r answer) bool {
		return a.reason == "" && r.status == reply.StatusOK || a.reason != "" && r.reason() == a.reason
	})
}

func (a account) isResult(r answer) bool {
	return a.successes > 0 && string(r.body) == strconv.Quote(a.id)
}

func (a account) isOwnError(r answer) bool { return a.reason != "" && r.reason() == a.reason }

func (a account) killedSince(e end) bool { return a.kills > e.kills }

func (h *history) repliesOf(status string) []answer {
	return slices.DeleteFunc(slices.Clone(h.replies), func(r answer) bool { return r.status != status })
}

func (r answer) reason() string {
	var failure reply.Error
	_ = json.Unmarshal(r.body, &failure) // a result has no reason
	return failure.Reason
}
