package servicebus

import (
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/go-amqp"
)

const entityDisabled amqp.ErrCond = "com.microsoft:entity-disabled"

// lasting are the broker's refusals that another try would only repeat.
var lasting = []amqp.ErrCond{
	amqp.ErrCondNotFound, amqp.ErrCondNotAllowed, amqp.ErrCondUnauthorizedAccess, amqp.ErrCondMessageSizeExceeded,
	entityDisabled, "com.microsoft:argument-error", "com.microsoft:argument-out-of-range",
}

// Passing reports whether another try may succeed. Any doubt counts as yes.
func Passing(err error) bool {
	return !hasCondition(err, lasting...) && !errors.Is(err, errClosed) && !errors.Is(err, azservicebus.ErrMessageTooLarge) &&
		!hasCode(err, azservicebus.CodeNotFound) && !hasCode(err, azservicebus.CodeUnauthorizedAccess)
}

// The broker asks for a wait only in its error's text, as in "Please wait 2 seconds and try again".
var askedWait = regexp.MustCompile(`(?i)wait ([1-9]\d?) seconds?`)

// BusyWait returns how long a broker that is throttling wants its caller to wait, or 0 for any other error.
func BusyWait(err error) time.Duration {
	const usual = 2 * time.Second
	if err == nil || !hasCondition(err, "com.microsoft:server-busy") && !strings.Contains(err.Error(), "status code 503") {
		return 0
	}
	if asked := askedWait.FindStringSubmatch(err.Error()); asked != nil {
		seconds, _ := strconv.Atoi(asked[1]) // they are digits
		return time.Duration(seconds) * time.Second
	}
	return usual
}

// RefusesMixedBatch reports whether a partitioned entity refused a batch whose messages belong to
// several partitions. With duplicate detection, different message ids are enough for that.
func RefusesMixedBatch(err error) bool {
	return err != nil && notAllowed(err, "batch") && notAllowed(err, "partition")
}

// notAllowed reports whether the broker refused a call in words that include about, which is in lower case.
func notAllowed(err error, about string) bool {
	return hasCondition(err, amqp.ErrCondNotAllowed) && strings.Contains(strings.ToLower(err.Error()), about)
}

// severed reports whether the broker ended what a call went over, and did not answer the call.
// Its condition is then no refusal: Azure closes a connection as "not found" over one stray frame.
func severed(err error) bool {
	return hasType[*amqp.ConnError](err) || hasType[*amqp.SessionError](err) || hasType[staleError](err)
}

// staleError is why the broker ended a link, perhaps long ago, or over another message.
// It hides the SDK's error, whose code would be taken for a refusal.
type staleError struct{ error }

// fromOldLink returns the error of a call on a link that has worked before. Only a
// new link can tell whether what ended that one still holds.
func fromOldLink(err error) error {
	// The SDK does not say whether a lack of rights ended the link or only the call.
	if hasType[*amqp.LinkError](err) || hasCode(err, azservicebus.CodeUnauthorizedAccess) {
		return staleError{err}
	}
	return err
}

// LinkEnded reports whether a link that has worked before must be replaced after err.
// The SDK would only repeat err to every later call.
func LinkEnded(err error) bool { return severed(fromOldLink(err)) || ConnectionLost(err) }

// ConnectionLost reports whether a call got no answer, so that the broker may or may not have acted on it.
func ConnectionLost(err error) bool {
	return hasCode(err, azservicebus.CodeConnectionLost) && Passing(err)
}

func hasType[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func hasCode(err error, code azservicebus.Code) bool {
	sdkErr, ok := errors.AsType[*azservicebus.Error](err)
	return ok && sdkErr.Code == code
}

// hasCondition reports whether the broker answered a call with one of conditions. It reads the error's
// text, because the SDK reports a refusal that it does not know as a lost connection, and keeps nothing else of it.
func hasCondition(err error, conditions ...amqp.ErrCond) bool {
	text := err.Error()
	return !severed(err) && slices.ContainsFunc(conditions, func(c amqp.ErrCond) bool {
		return strings.Contains(text, "Condition: "+string(c)+",")
	})
}
