package envelopes

import (
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/sbfunc/sbfunc/internal/message"
)

// Caller is a framework that has sent a message, and understands only answers in its own form.
type Caller interface {
	// Addresses returns where a result and an error go. One that is "" is not wanted.
	Addresses() (result, failure string)
	// Waits reports whether the sender is known to want a result. If it is not, only a result with a label is one.
	Waits() bool
	// Respond rewrites a plain reply, which has its id. Its error says why the caller would not take it.
	Respond(m *message.Message, now time.Time) error
	// Fault is Respond for an error reply.
	Fault(m *message.Message, failure message.ErrorReply, now time.Time) error
}

// Caller returns nil if m's sender takes plain replies. It does not depend on a route, because
// a message is also answered when no process has run: after its expiry, a crash or a repeat.
func (m *Incoming) Caller() Caller {
	if t, _ := readTransit(m); t != nil { // a fault can tell the caller of a bad envelope
		return t
	}
	if m.Properties[enclosedTypes] != nil || m.Properties[intent] != nil { // a control message has no type
		return endpoint{m}
	}
	return nil
}

var errNoObject = errors.New("the caller reads only a JSON object: return a struct or a map, or struct{}{} for an empty one")

// objectIn returns m's body if that is a JSON object.
func objectIn(m *message.Message) (string, bool) {
	text, err := contentOf(m).ValidText()
	return text, err == nil && readObject(text, nil).err == nil
}

// guidFrom returns a GUID that is the same whenever id is.
func guidFrom(id string) uuid.UUID { return uuid.NewSHA1(uuid.NameSpaceURL, []byte(id)) }
