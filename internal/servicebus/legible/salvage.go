package legible

import (
	"cmp"
	"fmt"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	goamqp "github.com/Azure/go-amqp"

	"github.com/sbfunc/sbfunc/internal/format/amqp"
)

const (
	footerSection uint64 = 0x78
	// omissionKey is in the footer of a salvaged message. A sender that forges it harms only its own.
	omissionKey = "sbfunc:unreadable"
)

// Omission returns why sections of m were left out, or nil.
func Omission(m *azservicebus.ReceivedMessage) error {
	why, ok := m.RawAMQPMessage.Footer[omissionKey]
	if !ok {
		return nil
	}
	return fmt.Errorf("the message has an AMQP value that the Go SDK cannot read: %v", why)
}

// salvage returns a message that the SDK can read: as it is, or with stand-ins, or
// else with only the sections that it can.
func salvage(encoded []byte) []byte {
	if plainMessage(encoded) {
		return encoded
	}
	whole, why := readable(encoded)
	if why == nil {
		return whole
	}
	var kept []byte
	for section, rest, err := amqp.Split(encoded); err == nil; section, rest, err = amqp.Split(rest) {
		if _, err := readable(section); err == nil {
			kept = append(kept, section...)
		}
	}
	kept, _ = rewriteMessage(kept, false)
	return amqp.Append(kept, amqp.Described{Descriptor: footerSection, Value: amqp.Map{{Key: amqp.Symbol(omissionKey), Value: why.Error()}}})
}

var errTooDeep = fmt.Errorf("values are nested more than %d deep", amqp.MaxDepth)

// readable returns sections with their stand-ins, or why a process could not have them whole.
// It decodes them before the SDK does, which has no bound on nesting.
func readable(sections []byte) ([]byte, error) {
	for rest := sections; len(rest) > 0; {
		section, next, err := amqp.Decode(rest)
		if err != nil {
			return nil, err
		}
		if amqp.HasDeep(section) {
			return nil, errTooDeep
		}
		rest = next
	}
	sections, _ = rewriteMessage(sections, false)
	return sections, tryReading(sections)
}

// tryReading does what the SDK will, where an error would end the link and a panic the program.
func tryReading(encoded []byte) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("%v", value)
		}
	}()
	var m goamqp.Message
	if err := m.UnmarshalBinary(encoded); err != nil {
		return err
	}
	// The SDK takes the types of these for granted. It allows a null only in the last two.
	return cmp.Or(
		wantType[string](m.ApplicationProperties, "DeadLetterReason", false),
		wantType[string](m.ApplicationProperties, "DeadLetterErrorDescription", false),
		wantType[time.Time, any](m.Annotations, "x-opt-scheduled-enqueue-time", false),
		wantType[int64, any](m.Annotations, "x-opt-enqueue-sequence-number", false),
		wantType[string, any](m.Annotations, "x-opt-partition-key", true),
		wantType[string, any](m.Annotations, "x-opt-deadletter-source", true),
	)
}

func wantType[T any, K comparable](values map[K]any, key K, orNull bool) error {
	value, present := values[key]
	if want, ok := value.(T); present && !ok && (value != nil || !orNull) {
		return fmt.Errorf("%v is a %T, and must be a %T", key, value, want)
	}
	return nil
}
