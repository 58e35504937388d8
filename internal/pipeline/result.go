package pipeline

import "time"

// Outcome says how an attempt ended, in logs and metrics.
type Outcome string

const (
	Completed Outcome = "completed"
	Retrying  Outcome = "retry"
	// Postponed is a wait under the lock that spends no attempt.
	Postponed Outcome = "postponed"
	// Rescheduled means that a copy waits in the retry queue.
	Rescheduled  Outcome = "rescheduled"
	DeadLettered Outcome = "dead-lettered"
	// HandedOver means that a copy takes a final failure to the retry queue, to be dead-lettered there.
	HandedOver Outcome = "handed-over"
	// Failed is final without a dead letter of ours: the message was consumed, is
	// in a session, or came from a manual run.
	Failed Outcome = "failed"
	// Skipped is the redelivery of a session's message that has failed for good.
	Skipped     Outcome = "skipped"
	Interrupted Outcome = "interrupted"
)

// Result is how a delivery's last attempt ended.
type Result struct {
	Outcome Outcome
	Reason  string
	Err     error
	// Wait is the time until the next attempt. A copy waits up to a tenth longer.
	Wait time.Duration
	// Settled means that the broker has confirmed a settlement, and the way in has nothing left to do.
	Settled bool
}

// Done reports whether the message should be completed: its work is done, or the
// broker has accepted the copy that takes its place.
func (r Result) Done() bool {
	return r.Outcome == Completed || r.Outcome == Rescheduled || r.Outcome == HandedOver
}
