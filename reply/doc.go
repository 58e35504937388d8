// Package reply is the contract of a reply, and the caller's side of
// request/reply.
//
// A reply goes to the request's ReplyTo, in the session that its ReplyToSessionId
// names. Its CorrelationId is the request's CorrelationId, or else its MessageId.
// The custom property ReplyStatus is "ok" or "error", and the body of an error
// reply is an [Error] as JSON.
package reply
