package message

// The reasons that sbfunc gives a dead letter. Package reply names and explains each for users.
const (
	ProcessFailed       = "ProcessFailed"
	MaxAttemptsExceeded = "MaxAttemptsExceeded"
	InvalidBody         = "InvalidBody"
	UnknownType         = "UnknownType"
	InvalidReplyTo      = "InvalidReplyTo"
	ReplyFailed         = "ReplyFailed"
	SendFailed          = "SendFailed"
	Rejected            = "Rejected"
	Expired             = "Expired"
	InvalidRetry        = "InvalidRetry"
	Crashed             = "Crashed"
	SessionHalted       = "SessionHalted"
)
