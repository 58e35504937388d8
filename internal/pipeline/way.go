package pipeline

import (
	"context"
	"time"

	"github.com/sbfunc/sbfunc/internal/message"
)

// Way is what a way in can do, and needs done, for the messages of one trigger.
type Way struct {
	// Answered means that the messages are completed or abandoned by the way in's answer,
	// as under the host. A success then needs no call to the broker.
	Answered bool
	// Together means that messages come in batches, and one cannot go back alone without cost to the rest.
	Together bool
	// Unrenewed means that nobody renews the locks unless the pipeline does.
	Unrenewed bool
	// Ordered means that no message may pass another, as in a session.
	Ordered bool
	// RetryQueue means that each message should be a copy, which stands for another.
	RetryQueue bool
	// RunsOnce means that a delivery makes one attempt, and never waits in place for another.
	RunsOnce bool

	// EndHolds is closed when the way in takes no more messages, and so would have waits end. It may be nil.
	EndHolds <-chan struct{}
	// Peek reads a message as the broker has it. It is nil unless the way in loses the types of properties.
	Peek func(ctx context.Context, sequenceNumber int64) (*message.Message, error)
}

// Delivery is one arrival of a message.
type Delivery struct {
	Message *message.Message
	// Incomplete is why Message is not whole, if it is not. The process then does not run.
	Incomplete error
	// Lease is nil if no broker holds the message, as for a timer or a run from the portal.
	Lease   *Lease
	Arrived time.Time
	// InvocationID is the host's name for the delivery, for the log.
	InvocationID string
	// Clock replaces the pipeline's, if it is set.
	Clock Clock

	// Idle is called when the process has ended or a hold begins, whichever is first. It may be nil.
	Idle func()
	// Succeeded is called once the process will not run again, and only sending and settling are left. It may be nil.
	Succeeded func()
	// Ended is called when nothing is left to do for the message. It may be nil.
	Ended func()
}

// Clock times the waits between attempts, and a message's expiry. A test skips them
// with its own. Deadlines and locks always go by the real time.
type Clock interface {
	Now() time.Time
	// After is [time.After]. Nobody waits any more once stop is called or early is closed. Early may be nil.
	After(d time.Duration, early <-chan struct{}) (passed <-chan time.Time, stop func())
	// Pause returns the real length of a pause within an attempt, such as for the throttle's next turn.
	Pause(time.Duration) time.Duration
}

type realClock struct{}

func (realClock) Now() time.Time                      { return time.Now() }
func (realClock) Pause(d time.Duration) time.Duration { return d }

func (realClock) After(d time.Duration, _ <-chan struct{}) (<-chan time.Time, func()) {
	return time.After(d), func() {}
}
