package pipeline

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/settings"
)

func TestDecide(t *testing.T) {
	const lock = time.Minute
	var (
		off    = settings.Policy{MaxAttempts: 5}
		on     = settings.Policy{MaxAttempts: 5, RetryOnError: true}
		spaced = settings.Policy{MaxAttempts: 9, RetryOnError: true, Delays: []time.Duration{time.Second, time.Hour}}

		failure = errors.New("failure")
		stop    = fmt.Errorf("wrapped: %w", DeadLetter("Fraud", failure))
		later   = fmt.Errorf("wrapped: %w", RetryAfter(7*time.Second, nil))
	)
	var (
		held     = Abilities{Record: true, DeadLetter: true, GiveBackAlone: true, WaitInPlace: true}
		queued   = Abilities{Record: true, DeadLetter: true, GiveBackAlone: true, WaitInPlace: true, Copy: true}
		batch    = Abilities{Record: true, DeadLetter: true, Copy: true}
		session  = Abilities{Refuse: true, GiveBackAlone: true, LeaveAtStop: true}
		helpless = Abilities{GiveBackAlone: true}
	)
	retry := func(wait time.Duration) Decision { return Decision{Action: GiveBack, Spends: true, Wait: wait} }
	hold := func(wait time.Duration) Decision {
		return Decision{Action: GiveBack, Spends: true, Wait: wait, Hold: wait}
	}
	copied := func(wait time.Duration) Decision { return Decision{Action: Reschedule, Spends: true, Wait: wait} }
	giveUp := func(reason string) Decision { return Decision{Action: GiveUp, Reason: reason} }

	for name, test := range map[string]struct {
		policy settings.Policy
		facts  Facts
		err    error
		want   Decision
	}{
		"success past the last attempt": {on, Facts{Can: held, Attempt: 9}, nil, Decision{Action: Complete}},
		"success with the lock lost":    {on, Facts{Can: queued, Attempt: 1, LockLost: true}, nil, Decision{Action: Leave}},
		"failure with the lock lost":    {on, Facts{Can: queued, Attempt: 2, LockLost: true}, failure, Decision{Action: Leave}},
		"retry off":                     {off, Facts{Can: held, Attempt: 1}, failure, giveUp(message.ProcessFailed)},
		"first failure":                 {on, Facts{Can: held, Attempt: 1}, failure, retry(0)},
		"first failure after restarts":  {on, Facts{Can: held, Attempt: 1, Redelivered: true}, failure, retry(0)},
		"second failure":                {on, Facts{Can: held, Attempt: 2}, failure, retry(lock)},
		"fourth failure":                {on, Facts{Can: held, Attempt: 4}, failure, retry(lock)},
		"fifth failure":                 {on, Facts{Can: held, Attempt: 5}, failure, giveUp(message.MaxAttemptsExceeded)},
		"sixth failure":                 {on, Facts{Can: held, Attempt: 6}, failure, giveUp(message.MaxAttemptsExceeded)},
		"one attempt only":              {settings.Policy{MaxAttempts: 1, RetryOnError: true}, Facts{Can: held, Attempt: 1}, failure, giveUp(message.MaxAttemptsExceeded)},
		"first chosen delay":            {spaced, Facts{Can: held, Attempt: 2}, failure, retry(time.Second)},
		"last chosen delay repeats":     {spaced, Facts{Can: held, Attempt: 8}, failure, retry(time.Hour)},
		"longer than the next can wait": {on, Facts{Can: held, Attempt: 1}, RetryAfter(3*time.Hour, nil), Decision{Action: GiveBack, Spends: true, Wait: 3 * time.Hour, Hold: time.Hour}},
		"RetryAfter with retry off":     {off, Facts{Can: held, Attempt: 1}, later, retry(7 * time.Second)},
		"RetryAfter on the last":        {off, Facts{Can: held, Attempt: 5}, later, giveUp(message.MaxAttemptsExceeded)},
		"RetryAfter in the past":        {on, Facts{Can: held, Attempt: 2}, RetryAfter(-time.Second, nil), retry(0)},
		"Postpone on the last":          {off, Facts{Can: held, Attempt: 5}, Postpone(lock, nil), Decision{Action: Again, Wait: lock}},
		"Postpone at a stop":            {off, Facts{Can: held, Attempt: 5, Stopping: true}, Postpone(lock, nil), Decision{Action: GiveBack, Wait: lock}},
		"DeadLetter":                    {on, Facts{Can: held, Attempt: 1}, stop, giveUp("Fraud")},
		"DeadLetter without a reason":   {on, Facts{Can: held, Attempt: 1}, DeadLetter(" ", nil), giveUp(message.ProcessFailed)},
		"the outer request wins":        {on, Facts{Can: held, Attempt: 1}, RetryAfter(time.Second, stop), retry(time.Second)},
		"work that was done":            {on, Facts{Can: held, Attempt: 5, Succeeded: true}, failure, giveUp(message.SendFailed)},
		"interrupted":                   {off, Facts{Can: queued, Attempt: 5, Stopping: true}, interrupt(failure), Decision{Action: GiveBack}},
		"interrupted in a session":      {off, Facts{Can: session, Attempt: 5, Stopping: true}, interrupt(failure), Decision{Action: Leave}},
		"consumed":                      {off, Facts{Attempt: 1, Gone: true}, later, Decision{Action: Drop, Reason: message.ProcessFailed}},
		"queued, first failure":         {on, Facts{Can: queued, Attempt: 1}, failure, retry(0)},
		"queued, under the throttle":    {on, Facts{Can: queued, Attempt: 1, Throttled: true}, failure, copied(0)},
		"batch, first failure":          {on, Facts{Can: batch, Attempt: 1}, failure, copied(0)},
		"queued, second failure":        {spaced, Facts{Can: queued, Attempt: 2}, failure, copied(time.Second)},
		"queued, RetryAfter":            {off, Facts{Can: queued, Attempt: 1}, later, copied(7 * time.Second)},
		"queued, Postpone":              {off, Facts{Can: queued, Attempt: 5}, Postpone(lock, nil), Decision{Action: Reschedule, Wait: lock}},
		"queued, last failure":          {on, Facts{Can: queued, Attempt: 5}, failure, giveUp(message.MaxAttemptsExceeded)},
		"queued, expires first":         {on, Facts{Can: queued, Attempt: 2, TimeLeft: lock}, failure, giveUp(message.Expired)},
		"queued, expires later":         {on, Facts{Can: queued, Attempt: 2, TimeLeft: lock + 1}, failure, copied(lock)},
		"held, expires first":           {on, Facts{Can: held, Attempt: 2, TimeLeft: time.Second}, failure, retry(lock)},
		"no record, first delivery":     {on, Facts{Can: session, Attempt: 1}, failure, hold(0)},
		"no record, later delivery":     {on, Facts{Can: session, Attempt: 1, Redelivered: true}, failure, hold(lock)},
		"session, final failure":        {on, Facts{Can: session, Attempt: 1}, stop, Decision{Action: Refuse, Reason: "Fraud"}},
		"no way to dead-letter":         {on, Facts{Can: helpless, Attempt: 1}, stop, Decision{Action: GiveBack, Wait: lock, Hold: lock, Reason: "Fraud"}},
	} {
		f := test.facts
		f.LockDuration, f.BudgetLeft, f.Spare, f.Ahead = lock, 4*time.Hour, 2*time.Hour, 2*time.Hour
		if got := Decide(test.policy, f, test.err); got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
	if !errors.Is(stop, failure) {
		t.Error("DeadLetter hides its cause")
	}
}
