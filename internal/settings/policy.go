package settings

import "time"

// Policy is how a function treats failures.
type Policy struct {
	RetryOnError bool
	MaxAttempts  int
	// Delays are the holds in order, the last one repeating. Without any, each
	// hold is one lock duration.
	Delays []time.Duration
}

// Hold returns the wait after an attempt's failure. The first of Delays belongs
// to attempt 2, because attempt 1 is normally retried at once.
func (p Policy) Hold(attempt int, lockDuration time.Duration) time.Duration {
	if len(p.Delays) == 0 {
		return lockDuration
	}
	return p.Delays[min(max(attempt-2, 0), len(p.Delays)-1)]
}

// Outlasts returns how long a failing message is held over all its attempts, when
// no hold may be longer than longest.
func (p Policy) Outlasts(lockDuration, longest time.Duration) time.Duration {
	// The holds follow attempts 2 to MaxAttempts-1. Past the listed ones, the last repeats.
	holds := max(p.MaxAttempts-2, 0)
	var total float64
	for i := range min(holds, len(p.Delays)+1) {
		hold := float64(min(p.Hold(i+2, lockDuration), longest))
		if i == len(p.Delays) {
			hold *= float64(holds - i)
		}
		total += hold
	}
	return time.Duration(min(total, 1<<62))
}
