package reply

import "github.com/sbfunc/sbfunc/internal/message"

// The reasons that sbfunc gives a dead letter, and an [Error]. A process may give
// others of its own.
const (
	// ReasonProcessFailed is a failure that was not to be retried.
	ReasonProcessFailed = message.ProcessFailed
	// ReasonMaxAttemptsExceeded is the failure of the last attempt.
	ReasonMaxAttemptsExceeded = message.MaxAttemptsExceeded
	// ReasonInvalidBody is a body that handler.JSON could not decode, or a message
	// that a handler with no host could not read.
	ReasonInvalidBody = message.InvalidBody
	// ReasonUnknownType is a message for which handler.Route has no route.
	ReasonUnknownType = message.UnknownType
	// ReasonInvalidReplyTo is a ReplyTo that may not be used. The process did not run.
	ReasonInvalidReplyTo = message.InvalidReplyTo
	// ReasonReplyFailed means that the work was done, and its reply could not be sent.
	ReasonReplyFailed = message.ReplyFailed
	// ReasonSendFailed means that the process succeeded, and a
	// message that it gave to handler.Send could not be sent.
	ReasonSendFailed = message.SendFailed
	// ReasonRejected means that a command or an endpoint refused the message for good.
	ReasonRejected = message.Rejected
	// ReasonExpired means that the message's time to live ran out while it waited
	// in the retry queue, or would have.
	ReasonExpired = message.Expired
	// ReasonInvalidRetry is a message in a retry queue that is not a copy which this release can read.
	ReasonInvalidRetry = message.InvalidRetry
	// ReasonCrashed means that the last attempt ended the program in which it ran alone.
	ReasonCrashed = message.Crashed
	// ReasonSessionHalted means that the process did not run, because an earlier message
	// of its session has failed for good: see once.HaltSessions.
	ReasonSessionHalted = message.SessionHalted
)
