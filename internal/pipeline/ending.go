package pipeline

import (
	"cmp"
	"errors"
	"strings"
	"time"

	"github.com/sbfunc/sbfunc/internal/message"
)

// ending is an error that says what kind of end it is. All kinds are one type, so
// that the outermost wins when one wraps another. Any other error is a plain failure.
type ending struct {
	kind kind
	// reason is the dead letter's, if this end is final. Empty means one of the usual.
	reason string
	delay  time.Duration
	cause  error
}

type kind int

const (
	failed   kind = iota // retried as the settings say
	deferred             // a failure that chooses its delay
	final                // no retry can help

	// The rest spend no attempt.
	postponed   // the process asks for a delay
	unsent      // the process succeeded, and sending failed for a passing reason
	interrupted // by a stop, a hang-up or a lost lock
	late        // the delivery has too little time left to run
	worn        // the message has too few deliveries left to run
)

func (k kind) isFailure() bool { return k <= final }

// minPostponement keeps a process that always postpones from spinning.
const minPostponement = 100 * time.Millisecond

// DeadLetter returns an error that ends the message at once. cause may be nil.
func DeadLetter(reason string, cause error) error {
	return &ending{kind: final, reason: cmp.Or(strings.TrimSpace(reason), message.ProcessFailed), cause: cause}
}

// RetryAfter returns a failure that chooses its own wait. cause may be nil.
func RetryAfter(delay time.Duration, cause error) error {
	return &ending{kind: deferred, delay: max(delay, 0), cause: cause}
}

// Postpone is [RetryAfter] for a wait that spends no attempt.
func Postpone(delay time.Duration, cause error) error {
	return &ending{kind: postponed, delay: max(delay, minPostponement), cause: cause}
}

func interrupt(cause error) error { return &ending{kind: interrupted, cause: cause} }

func tooLate(cause error) error { return &ending{kind: late, cause: cause} }

func endingOf(err error) ending {
	if e, ok := errors.AsType[*ending](err); ok {
		return *e
	}
	return ending{}
}

func (e *ending) Error() string {
	if e.cause != nil {
		return e.cause.Error()
	}
	return cmp.Or(e.reason, "the process asked for a retry after "+e.delay.String())
}

func (e *ending) Unwrap() error { return e.cause }
