package message

import "time"

// StatusProperty names the custom property that tells a result from an error.
const (
	StatusProperty = "ReplyStatus"
	StatusOK       = "ok"
	StatusError    = "error"
)

// Reply is the part of a reply that a process may choose. It has the fields of
// reply.Message, which converts to it.
type Reply struct {
	Body                 any
	ContentType          string
	Label                string
	Properties           map[string]any
	TimeToLive           time.Duration
	ScheduledEnqueueTime time.Time
}

// Encode returns r as a message that has no address and no id yet.
func (r Reply) Encode() (*Message, error) {
	m := &Message{ContentType: r.ContentType, Label: r.Label, TimeToLive: r.TimeToLive, ScheduledEnqueueTime: r.ScheduledEnqueueTime}
	return m, m.SetContent(r.Body, r.Properties)
}

// ErrorReply is the body of an error reply, which callers read as a reply.Error.
type ErrorReply struct {
	Reason   string `json:"reason"`
	Message  string `json:"message"`
	Attempts int    `json:"attempts"`
}
