package message

import (
	"errors"
	"fmt"
)

// The broker's answers that change what happens next. Errors from the SDK wrap them.
// A failed send that wraps none has a passing reason, such as a lost connection.
var (
	// ErrLockLost means that this delivery can no longer settle its message.
	ErrLockLost = errors.New("the message's lock was lost")
	// ErrRefused means that the fault is not one message's own: the entity is
	// missing, disabled or full, or may not be sent to.
	ErrRefused = errors.New("the entity takes no messages from this app")
	// ErrUnsendable means that no retry can cure the message, as when it is too large.
	ErrUnsendable = errors.New("the broker will never take this message")
	// ErrNeedsSession is the ErrUnsendable of a message that has no session id.
	ErrNeedsSession = fmt.Errorf("the entity requires sessions%.0w", ErrUnsendable)
)
