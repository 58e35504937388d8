package messages

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/go-amqp"

	"github.com/sbfunc/sbfunc/internal/servicebus"
)

var (
	// ErrInterrupted is what an error wraps when the job's context was cancelled.
	ErrInterrupted = errors.New("interrupted")
	errNoEntity    = errors.New("check the name")
)

// refusedError is the broker's refusal without the SDK's wrapping.
type refusedError struct {
	what    string
	refusal *amqp.Error
}

func (e refusedError) Error() string { return e.what + ": " + e.refusal.Description }
func (e refusedError) Unwrap() error { return e.refusal }

// signInError is how azidentity marks its errors, not all of whose types are exported.
type signInError interface {
	error
	NonRetriable()
}

// explain turns the SDK's error about an entity into one line with the cause and the next step.
func (t *Target) explain(entity string, err error) error {
	if err == nil || t.fault != nil { // which has its cause and next step already
		return err
	}
	code := code(err)
	refusal, refused := errors.AsType[*amqp.Error](err)
	_, signIn := errors.AsType[signInError](err)
	namespace, local := t.connection.Namespace, t.connection.IsLoopback()
	unreachable := code == azservicebus.CodeConnectionLost || code == azservicebus.CodeTimeout || errors.Is(err, context.DeadlineExceeded)

	switch {
	case errors.Is(err, context.Canceled):
		return ErrInterrupted
	case errors.Is(err, azservicebus.ErrMessageTooLarge):
		return fmt.Errorf("the message is too large for %q (the Standard tier takes 256 KB): make it smaller", entity)
	case code == azservicebus.CodeNotFound || refused && refusal.Condition == amqp.ErrCondNotFound:
		if local {
			return fmt.Errorf("%s has no %q: %w, or add it to emulator.json", namespace, entity, errNoEntity)
		}
		return fmt.Errorf("%s has no %q: %w, or create it", namespace, entity, errNoEntity)
	case code == azservicebus.CodeUnauthorizedAccess:
		return fmt.Errorf("%s refused the credential of %s for %q: check the key, or that you have the roles Azure Service Bus Data Sender and Receiver",
			namespace, t.connection.Setting, entity)
	case signIn:
		return fmt.Errorf("cannot sign in to %s: run az login, or give --connection a connection string (%w)", namespace, firstLine(err))
	case servicebus.BusyWait(err) > 0:
		return fmt.Errorf("%s is still busy after %s: try again later, or with a lower --max-ops", namespace, busyPatience)
	case refused:
		return refusedError{fmt.Sprintf("%s refused the use of %q", namespace, entity), refusal}
	case unreachable && local:
		return fmt.Errorf("no bus answers at %s: start one with sbfunc dev or sbfunc bus (%s)", namespace, cause(err))
	case unreachable:
		return fmt.Errorf("no answer from %s: check the name, and that the network allows port 5671 (%s)", namespace, cause(err))
	default:
		return fmt.Errorf("%q on %s: %w", entity, namespace, err)
	}
}

// cause returns the text of a failure to connect. The SDK's error does not unwrap.
func cause(err error) string {
	if errors.Is(err, context.DeadlineExceeded) {
		return "timed out"
	}
	text := err.Error()
	if _, after, ok := strings.Cut(text, "("+string(azservicebus.CodeConnectionLost)+"): "); ok {
		return after
	}
	return text
}

func code(err error) azservicebus.Code {
	if sdk, ok := errors.AsType[*azservicebus.Error](err); ok {
		return sdk.Code
	}
	return ""
}

func isNotAllowed(err error) bool {
	refusal, ok := errors.AsType[*amqp.Error](err)
	return ok && refusal.Condition == amqp.ErrCondNotAllowed
}
