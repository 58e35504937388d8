package amqpserver

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/sbfunc/sbfunc/internal/format/amqp"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
)

var (
	errProtocol  = errors.New("AMQP protocol error")
	errNoSession = errors.New("no session became available in time")
	errReshaped  = errors.New("the entity was changed or removed in emulator.json")
	errUnsettled = errors.New("the link holds too many unsettled messages")
	errUnread    = errors.New("too many responses are waiting to be read")
)

func unsupported(feature string) error {
	return fmt.Errorf("%w %s", broker.ErrUnsupported, feature)
}

// isClientFault tells bytes that make no sense from a connection that just went away.
func isClientFault(err error) bool {
	return errors.Is(err, errProtocol) || errors.Is(err, amqp.ErrMalformed)
}

// faults gives each error its condition, and its status in a management response.
// The SDKs decide by these whether to retry.
var faults = []struct {
	err       error
	condition amqp.Symbol
	status    int32
}{
	{broker.ErrNotFound, "amqp:not-found", http.StatusNotFound},
	{broker.ErrMessageNotFound, "com.microsoft:message-not-found", http.StatusNotFound},
	{broker.ErrInvalid, "com.microsoft:argument-error", http.StatusBadRequest},
	{broker.ErrTooLarge, "amqp:link:message-size-exceeded", http.StatusForbidden},
	{broker.ErrFull, "amqp:resource-limit-exceeded", http.StatusForbidden},
	{broker.ErrNotAllowed, "amqp:not-allowed", http.StatusBadRequest},
	// Not amqp:not-implemented, which the Go SDK would retry for most of a minute.
	{broker.ErrUnsupported, "amqp:not-allowed", http.StatusNotImplemented},
	{broker.ErrLockLost, "com.microsoft:message-lock-lost", http.StatusGone},
	{broker.ErrSessionLockLost, "com.microsoft:session-lock-lost", http.StatusGone},
	{broker.ErrSessionLocked, "com.microsoft:session-cannot-be-locked", http.StatusGone},
	{broker.ErrBusy, "com.microsoft:server-busy", http.StatusServiceUnavailable},
	{errNoSession, "com.microsoft:timeout", http.StatusRequestTimeout},
	{errReshaped, "amqp:link:detach-forced", http.StatusGone},
	{errUnsettled, "amqp:link:detach-forced", http.StatusGone},
	{errUnread, "amqp:resource-limit-exceeded", http.StatusForbidden},
	{errProtocol, "amqp:not-allowed", http.StatusBadRequest},
	{amqp.ErrMalformed, "amqp:decode-error", http.StatusBadRequest},
}

func classify(err error) (condition amqp.Symbol, status int32) {
	for _, f := range faults {
		if errors.Is(err, f.err) {
			return f.condition, f.status
		}
	}
	return "amqp:internal-error", http.StatusInternalServerError
}

func wireError(err error) *amqp.Error {
	if err == nil {
		return nil
	}
	condition, _ := classify(err)
	return &amqp.Error{Condition: condition, Description: describe(err)}
}

func describe(err error) string {
	text := fmt.Sprintf("%.400s", err) // it may quote a client's input, and has to fit in a frame
	if errors.Is(err, broker.ErrNotFound) {
		// Without these words, the JavaScript SDK reports a network problem.
		return "The messaging entity at this address could not be found (" + text + ")"
	}
	return text
}

// outcomeOf is the state that tells a client how its transfer or disposition went.
func outcomeOf(err error) any {
	if err != nil {
		return &amqp.Rejected{Error: wireError(err)}
	}
	return &amqp.Accepted{}
}
