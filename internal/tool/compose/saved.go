package compose

import (
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/sbfunc/sbfunc/internal/format/amqp"
	"github.com/sbfunc/sbfunc/internal/format/decimal"
	"github.com/sbfunc/sbfunc/internal/servicebus/legible"
	"github.com/sbfunc/sbfunc/trigger"
)

// recoverTypes gives the properties of a saved message the types that their text proves they had.
// What a person typed has no sequence number, and stays text.
func recoverTypes(properties map[string]any) {
	if properties[trigger.SequenceNumber] == nil {
		return
	}
	for name, value := range properties {
		if strings.HasPrefix(name, builtInPrefix) {
			continue
		}
		text := fmt.Sprint(value)
		if encoded, ok := decimal.Misread(text); ok {
			properties[name] = legible.Verbatim(amqp.Decimal128(encoded))
		} else if len(name)+len(text) > maxPropertySize { // which the broker would not have taken as text
			if binary, err := base64.StdEncoding.DecodeString(text); err == nil && len(name)+len(binary) <= maxPropertySize {
				properties[name] = binary
			}
		}
	}
}
