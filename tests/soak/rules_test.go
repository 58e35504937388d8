package soak

import (
	"slices"
	"testing"

	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/tests/soak/work"
)

// Each case spoils a good history in one way.
func TestAuditCatchesEachKindOfWrong(t *testing.T) {
	wearOut := func(a *account) {
		a.ends[0].kind, a.ends[0].reason, a.deliveries = broker.DeadLettered, brokerReason, nil
		for n := range maxDeliveryCount {
			a.deliveries = append(a.deliveries, delivery{number: n + 1, disturbed: true})
		}
	}
	refuse := func(a *account) {
		a.fate, a.successes, a.ends[0].kind, a.ends[0].reason = refused, 0, broker.DeadLettered, refused.reason
		a.replies[0].step, a.replies[0].status, a.replies[0].body = 3, "error", []byte(`{"reason":"Refused"}`)
	}
	giveUp := func(a *account) {
		refuse(a)
		a.fate, a.runs, a.ends[0].reason = alwaysFails, maxAttempts, alwaysFails.reason
		a.replies[0].body = []byte(`{"reason":"MaxAttemptsExceeded"}`)
	}
	wearOutFailing := func(a *account) { refuse(a); wearOut(a); a.replies = nil }
	leaveToBroker := func(a *account) { refuse(a); a.lane, a.ends[0].reason = ordered, brokerReason }
	changeVerdict := func(a *account) {
		leaveToBroker(a)
		a.replies = append(a.replies, a.replies[0])
		a.replies[1].body = []byte(`{"reason":"MaxAttemptsExceeded"}`)
	}
	consume := func(a *account) { a.lane, a.replies[0].step = consumed, 3 }
	cutOff := func(a *account) { consume(a); a.replies, a.finished = nil, false }
	copyOnce := func(a *account) {
		a.lane, a.copies, a.ends = queued, 1, []end{{kind: broker.Completed}, {carrier: 1, step: 2, kind: broker.Completed}}
	}
	send := func(a *account) {
		a.sends, a.sent = true, []parcel{{queue: work.Destinations[0]}, {queue: work.Destinations[1]}}
	}

	for name, test := range map[string]struct {
		spoil func(*account)
		want  finding
	}{
		"nothing":                       {func(*account) {}, completed},
		"never settled":                 {func(a *account) { a.ends = nil }, lost},
		"expired":                       {func(a *account) { a.ends[0].kind = broker.Expired }, wrongEnd},
		"completed without a success":   {func(a *account) { a.successes = 0 }, wrongEnd},
		"completed, though it fails":    {func(a *account) { a.fate = alwaysFails }, wrongEnd},
		"no reply":                      {func(a *account) { a.replies = nil }, noReply},
		"reply after completion":        {func(a *account) { a.replies[0].step = 3 }, lateReply},
		"another session":               {func(a *account) { a.replies[0].session = "other" }, wrongAddress},
		"another queue":                 {func(a *account) { a.replies[0].queue = "other" }, wrongAddress},
		"another's result":              {func(a *account) { a.replies[0].body = []byte(`"m2"`) }, wrongReply},
		"worn out":                      {wearOut, healthyWornOut},
		"failing, and worn out":         {wearOutFailing, failingWornOut},
		"dead after a calm delivery":    {func(a *account) { wearOutFailing(a); a.deliveries[7].disturbed = false }, unexplainedDL},
		"given up":                      {giveUp, deadLettered},
		"given up an attempt early":     {func(a *account) { giveUp(a); a.runs-- }, tooFewAttempts},
		"refused":                       {refuse, deadLettered},
		"another reason":                {func(a *account) { refuse(a); a.ends[0].reason = "ProcessFailed" }, wrongEnd},
		"error before the dead letter":  {func(a *account) { refuse(a); a.replies[0].step = 1 }, earlyError},
		"no error reply":                {func(a *account) { refuse(a); a.replies = nil }, noReply},
		"left to the broker":            {leaveToBroker, failedInSession},
		"a second, other verdict":       {changeVerdict, wrongReply},
		"consumed, and run twice":       {func(a *account) { consume(a); a.runs = 2 }, ranTooOften},
		"consumed, and gone":            {cutOff, lost},
		"consumed, and killed":          {func(a *account) { cutOff(a); a.kills = 2 }, cutOffByKill},
		"copied":                        {copyOnce, completed},
		"completed, with no copy":       {func(a *account) { copyOnce(a); a.copies, a.ends, a.replies = 0, a.ends[:1], nil }, noReply},
		"its only copy swallowed":       {func(a *account) { copyOnce(a); a.copies, a.repeatedCopies, a.ends, a.replies = 0, 1, a.ends[:1], nil }, lost},
		"its copy never settled":        {func(a *account) { copyOnce(a); a.ends = a.ends[:1] }, lost},
		"its copy dead-lettered":        {func(a *account) { copyOnce(a); a.ends[1].kind = broker.DeadLettered }, wrongEnd},
		"passed another in its session": {func(a *account) { a.lane, a.previous = ordered, 3 }, outOfOrder},
		"sent":                          {send, sentOnce},
		"sent one of two":               {func(a *account) { send(a); a.sent = a.sent[:1] }, wrongSends},
		"sent one twice":                {func(a *account) { send(a); a.sent[1] = a.sent[0] }, wrongSends},
		"sent after the reply":          {func(a *account) { send(a); a.sent[1].step = 2 }, wrongSends},
		"sent, and replied twice":       {func(a *account) { send(a); a.replies = append(a.replies, a.replies[0]) }, wrongSends},
		"sent by a run that failed":     {func(a *account) { send(a); a.sent[0].doomed = true }, doomedSend},
	} {
		a := account{
			request: request{fate: healthy, id: "m1", lane: plain, queue: "replies", caller: "caller"},
			history: &history{
				deliveries: []delivery{{number: 1}},
				replies:    []answer{{step: 1, queue: "replies", session: "caller", status: "ok", body: []byte(`"m1"`)}},
				ends:       []end{{step: 2, kind: broker.Completed}},
				runs:       1, successes: 1, finished: true,
			},
		}
		test.spoil(&a)
		if found := a.findings(); !slices.Contains(found, test.want) || slices.ContainsFunc(found, finding.wrong) != test.want.wrong() {
			t.Errorf("%s: the audit found %q, want %q", name, found, test.want)
		}
	}
}
