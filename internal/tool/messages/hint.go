package messages

import (
	"fmt"
	"strings"
)

const deliveriesExceeded = "MaxDeliveryCountExceeded"

// Hints returns what a person should know of the message, beyond what it says itself:
// the usual causes of a dead letter that the broker made, and values whose type a file cannot keep.
func (m *Message) Hints() []string {
	var hints []string
	if hint := m.brokerHint(); hint != "" && m.State == Dead {
		hints = append(hints, hint)
	}
	for _, p := range m.TypedProperties() {
		if p.Type == "decimal" || p.Type == "char" {
			hints = append(hints, fmt.Sprintf("Message %s (%s) has the %s property %q, which the Go SDK has no type for. A resubmit or a restore keeps it, and send --jsonl sends only its value.",
				m.Position, m.MessageID, p.Type, p.Name))
			break
		}
	}
	return hints
}

// Warnings returns what a person should know before they resubmit the message.
func (m *Message) Warnings() []string {
	switch {
	case m.State != Dead:
		return nil
	case m.workWasDone():
		return []string{"The process succeeded, and only what it had to send failed. A resubmit runs it again with the same idempotency key, so it repeats the work unless it checks that key."}
	case m.hidesItsReason():
		return []string{"The work may have been done: in a session, the broker's reason hides the real one. Look for the message's id in the function's log before you resubmit it."}
	default:
		return nil
	}
}

func (m *Message) brokerHint() string {
	switch reason := m.Reason; {
	case reason == deliveriesExceeded && m.hasValueBody():
		return reason + ` with an AMQP value body: the host cannot deliver one as binary. Resubmitting it with --data-body makes it one that the host can deliver.`
	case m.hidesItsReason():
		return reason + " in a session: without a retry queue, a function with sessions cannot give its own reason. Look for the message's id in its log; the work may have been done."
	case reason == deliveriesExceeded:
		return reason + " is the broker's reason. Usually the handler crashed or timed out, or the entity's MaxDeliveryCount is below SBFUNC_MAX_ATTEMPTS. See the function's log."
	case reason == "TTLExpiredException":
		return reason + " is the broker's reason: the message expired first. Check that the function was running and keeping up."
	case strings.HasPrefix(reason, "Session id is null"):
		return "A message without a SessionId reached an entity that requires sessions. Its sender must set one."
	case reason == "HeaderSizeExceeded" || reason == "MaxTransferHopCountExceeded":
		return reason + " is the broker's reason: forwarding took the message past a limit. Check the entities' ForwardTo."
	default:
		return ""
	}
}

// hidesItsReason reports whether the broker's reason may stand for any of sbfunc's, those whose work was done included.
func (m *Message) hidesItsReason() bool {
	return m.Reason == deliveriesExceeded && m.stored.SessionID != nil
}
