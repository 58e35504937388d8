package reply

import (
	"time"

	"github.com/sbfunc/sbfunc/internal/message"
)

// StatusProperty names the custom property that tells a result from an error,
// so that no caller has to guess from the body.
const (
	StatusProperty = message.StatusProperty // "ReplyStatus"
	StatusOK       = message.StatusOK       // "ok"
	StatusError    = message.StatusError    // "error"
)

// Message is a body with what else its author may set. A process returns one to
// shape its reply; the reply's address, session, correlation and id are not its
// to choose.
type Message struct {
	// Body is sent as text if it is a string, as it is if it is a []byte, empty
	// if it is nil, and as JSON otherwise.
	Body any

	// ContentType replaces the one that follows from the type of Body.
	ContentType string

	// Label is what newer SDKs call the subject.
	Label string

	// Properties are the custom properties: strings, bools, numbers and times.
	Properties map[string]any

	// TimeToLive is the entity's default if zero, and cannot be longer than that.
	TimeToLive time.Duration

	// ScheduledEnqueueTime hides the message until then, if it is set.
	ScheduledEnqueueTime time.Time
}
