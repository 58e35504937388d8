package reply

import "fmt"

// Error is the body of an error reply. It is sent once the request has failed
// for good, so the request will not run again unless someone resubmits it.
type Error struct {
	// Reason is the dead letter's reason, such as MaxAttemptsExceeded. After
	// ReplyFailed the work was done, and only its result was lost.
	Reason string `json:"reason"`

	// Message is the error's text. It never holds a stack trace.
	Message string `json:"message"`

	// Attempts counts the request's attempts. A delivery that a restart cut short is none.
	Attempts int `json:"attempts"`
}

func (e *Error) Error() string {
	return fmt.Sprintf("%s on attempt %d: %s", e.Reason, e.Attempts, e.Message)
}
