package check

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/sbfunc/sbfunc/internal/format/duration"
)

// property is something that both files can say of an entity, each under a key of its own.
type property struct {
	inEmulator, inTemplate string
	// text is equal for two entities that behave the same.
	text func(entity) string
	// atLimit, if set, reports whether Azure's value is one that Microsoft's emulator cannot
	// take, and the local one is the nearest that it can.
	atLimit func(local, azure entity) bool
}

// of returns the property's key in the file that describes e.
func (p property) of(e entity) string {
	if e.file == emulatorFile {
		return p.inEmulator
	}
	return p.inTemplate
}

var (
	sessions = property{
		inEmulator: "RequiresSession", inTemplate: "sessions",
		text: func(e entity) string { return strconv.FormatBool(e.RequiresSession) },
	}
	lockDuration = property{
		inEmulator: "LockDuration", inTemplate: "lockDuration",
		text: func(e entity) string { return e.LockDuration.String() },
	}
	deliveryCount = property{
		inEmulator: "MaxDeliveryCount", inTemplate: "maxDeliveryCount",
		text: func(e entity) string { return strconv.Itoa(e.MaxDeliveryCount) },
		atLimit: func(local, azure entity) bool {
			return local.MaxDeliveryCount == emulatorDeliveries && azure.MaxDeliveryCount > emulatorDeliveries
		},
	}
	timeToLive = property{
		inEmulator: "DefaultMessageTimeToLive", inTemplate: "timeToLive",
		text: func(e entity) string {
			if e.lifetime() == duration.Max {
				return "unlimited"
			}
			return e.lifetime().String()
		},
		atLimit: func(local, azure entity) bool { return local.lifetime() == time.Hour && azure.lifetime() > time.Hour },
	}
	deadLetterOnExpiry = property{
		inEmulator: "DeadLetteringOnMessageExpiration", inTemplate: "deadLetterOnExpiry",
		text: func(e entity) string { return strconv.FormatBool(e.DeadLetteringOnMessageExpiration) },
	}
	duplicateDetection = property{
		inEmulator: "RequiresDuplicateDetection", inTemplate: "duplicateDetection",
		text: func(e entity) string { return strconv.FormatBool(e.RequiresDuplicateDetection) },
	}
	duplicateWindow = property{
		inEmulator: "DuplicateDetectionHistoryTimeWindow", inTemplate: "duplicateWindow",
		text: func(e entity) string { return e.DuplicateDetectionHistoryTimeWindow.String() },
		atLimit: func(local, azure entity) bool {
			return local.DuplicateDetectionHistoryTimeWindow == 5*time.Minute && azure.DuplicateDetectionHistoryTimeWindow > 5*time.Minute
		},
	}
	forwardTo = property{
		inEmulator: "ForwardTo", inTemplate: "forwardTo",
		text: func(e entity) string { return target(e.ForwardTo) },
	}
	forwardDeadLettersTo = property{
		inEmulator: "ForwardDeadLetteredMessagesTo", inTemplate: "forwardDeadLettersTo",
		text: func(e entity) string { return target(e.ForwardDeadLetteredMessagesTo) },
	}
	rules = property{
		inEmulator: "Rules", inTemplate: "rules",
		text: func(e entity) string { return describeRules(e.rules) },
	}
)

// lifetime is the entity's time to live, which is duration.Max if it has none.
func (e entity) lifetime() time.Duration { return cmp.Or(e.DefaultMessageTimeToLive, duration.Max) }

func target(name string) string {
	if name == "" {
		return "not set"
	}
	return fmt.Sprintf("%q", strings.ToLower(name))
}
