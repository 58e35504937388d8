package message

import "time"

// AttemptsProperty is the custom property that has a message's [Attempts] as JSON.
const AttemptsProperty = "sbfunc-attempts"

const attemptsVersion = 1

// Attempts is what sbfunc records on a message when it gives it back. The broker counts
// deliveries, and a restart spends one of those without any failure.
//
// It is stored data: a new field must be one that an older release can ignore.
// A copy's record counts only its own deliveries, and its [Retry] those before it.
type Attempts struct {
	Version int `json:"version"`
	// SequenceNumber ties the record to one message, and not to those made from it.
	SequenceNumber int64 `json:"sequenceNumber"`
	Failures       int   `json:"failures"`
	// Orderly counts the deliveries that ended with a record. The others may have crashed.
	Orderly int `json:"orderly"`
	// Due is when the next attempt may start.
	Due time.Time `json:"due,omitzero"`
	// Asked means that the process chose Due, which the end of an outage then does not change.
	Asked bool `json:"asked,omitzero"`
	// RanEarly means that the end of an outage has cut one of its waits short already.
	RanEarly bool `json:"ranEarly,omitzero"`
	History
}

// History is what a message's earlier attempts showed, and goes with it into its copies.
type History struct {
	// Crashed means that it has crashed a child.
	Crashed bool `json:"crashed,omitzero"`
	// Succeeded means that its process has succeeded, and only sending has failed since.
	Succeeded bool `json:"succeeded,omitzero"`
}

// NewAttempts returns the record of a message that has none.
func NewAttempts(m *Message) Attempts {
	return Attempts{Version: attemptsVersion, SequenceNumber: m.SequenceNumber}
}

// ReadAttempts returns m's record, or a new one if it has none to believe.
func ReadAttempts(m *Message) Attempts {
	if m.DeliveryCount > 1 {
		if a := new(Attempts); m.readOwn(AttemptsProperty, a) && a.Fits(m) {
			return *a
		}
	}
	return NewAttempts(m)
}

// Fits reports whether sbfunc can have written a on an earlier delivery of m.
func (a Attempts) Fits(m *Message) bool {
	return a.Version == attemptsVersion && a.SequenceNumber == m.SequenceNumber &&
		0 <= a.Failures && a.Failures <= a.Orderly && 0 < a.Orderly && int64(a.Orderly) < m.DeliveryCount
}

// Property returns the value of [AttemptsProperty].
func (a Attempts) Property() string { return ownValue(a) }
