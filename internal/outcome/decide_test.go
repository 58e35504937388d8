package outcome

import (
	"errors"
	"fmt"
	"math"
	"testing"
	"time"
)

func TestDecide(t *testing.T) {
	const lock = time.Minute
	var (
		off    = Policy{MaxAttempts: 5}
		on     = Policy{MaxAttempts: 5, RetryOnError: true}
		spaced = Policy{MaxAttempts: 9, RetryOnError: true, Delays: []time.Duration{time.Second, time.Hour}}

		failure = errors.New("failure")
		stop    = fmt.Errorf("wrapped: %w", DeadLetter("Fraud", failure))
		later   = fmt.Errorf("wrapped: %w", RetryAfter(7*time.Second, nil))
	)
	retry := func(hold time.Duration) Decision { return Decision{Action: Retry, Hold: hold} }
	giveUp := func(reason string) Decision { return Decision{Action: GiveUp, Reason: reason} }

	for name, test := range map[string]struct {
		policy   Policy
		delivery Delivery
		err      error
		want     Decision
	}{
		"success past the last attempt": {on, Delivery{Count: 9}, nil, Decision{Action: Complete}},
		"retry off":                     {off, Delivery{Count: 1}, failure, giveUp(ProcessFailed)},
		"first failure":                 {on, Delivery{Count: 1}, failure, retry(0)},
		"second failure":                {on, Delivery{Count: 2}, failure, retry(lock)},
		"fourth failure":                {on, Delivery{Count: 4}, failure, retry(lock)},
		"fifth failure":                 {on, Delivery{Count: 5}, failure, giveUp(MaxAttemptsExceeded)},
		"sixth failure":                 {on, Delivery{Count: 6}, failure, giveUp(MaxAttemptsExceeded)},
		"one attempt only":              {Policy{MaxAttempts: 1, RetryOnError: true}, Delivery{Count: 1}, failure, giveUp(MaxAttemptsExceeded)},
		"first chosen delay":            {spaced, Delivery{Count: 2}, failure, retry(time.Second)},
		"last chosen delay repeats":     {spaced, Delivery{Count: 8}, failure, retry(time.Hour)},
		"RetryAfter with retry off":     {off, Delivery{Count: 1}, later, retry(7 * time.Second)},
		"RetryAfter on the last":        {off, Delivery{Count: 5}, later, giveUp(MaxAttemptsExceeded)},
		"RetryAfter in the past":        {on, Delivery{Count: 2}, RetryAfter(-time.Second, nil), retry(0)},
		"DeadLetter":                    {on, Delivery{Count: 1}, stop, giveUp("Fraud")},
		"DeadLetter without a reason":   {on, Delivery{Count: 1}, DeadLetter(" ", nil), giveUp(ProcessFailed)},
		"the outer request wins":        {on, Delivery{Count: 1}, RetryAfter(time.Second, stop), retry(time.Second)},
		"consumed":                      {off, Delivery{Count: 1, Consumed: true}, later, giveUp(ProcessFailed)},
		"consumed from dead letters":    {off, Delivery{Consumed: true, Stuck: true}, stop, giveUp("Fraud")},
		"unknown count":                 {on, Delivery{}, failure, retry(lock)},
		"stuck, first failure":          {on, Delivery{Count: 1, Stuck: true}, failure, retry(0)},
		"stuck, final failure":          {on, Delivery{Count: 1, Stuck: true}, stop, Decision{Retry, lock, "Fraud"}},
	} {
		test.delivery.LockDuration = lock
		if got := test.policy.Decide(test.delivery, test.err); got != test.want {
			t.Errorf("%s: got %+v, want %+v", name, got, test.want)
		}
	}
	if !errors.Is(stop, failure) {
		t.Error("DeadLetter hides its cause")
	}
}

func TestOutlasts(t *testing.T) {
	delays := []time.Duration{30 * time.Second, 2 * time.Minute, time.Hour}
	for _, test := range []struct {
		policy Policy
		want   time.Duration
	}{
		{Policy{MaxAttempts: 1}, 0},
		{Policy{MaxAttempts: 2}, 0},
		{Policy{MaxAttempts: 5}, 3 * time.Minute},
		{Policy{MaxAttempts: 4, Delays: delays}, 150 * time.Second},
		{Policy{MaxAttempts: 7, Delays: delays}, 150*time.Second + 3*10*time.Minute},
		{Policy{MaxAttempts: math.MaxInt32}, 1 << 62},
	} {
		if got := test.policy.Outlasts(time.Minute, 10*time.Minute); got != test.want {
			t.Errorf("%+v outlasts %v, want %v", test.policy, got, test.want)
		}
	}
}
