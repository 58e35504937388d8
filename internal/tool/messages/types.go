package messages

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"reflect"
	"strings"
	"time"

	goamqp "github.com/Azure/go-amqp"
	"github.com/google/uuid"

	"github.com/sbfunc/sbfunc/internal/format/amqp"
	"github.com/sbfunc/sbfunc/internal/format/duration"
	"github.com/sbfunc/sbfunc/internal/servicebus/legible"
)

// .NET sends three of its types as described values, whose descriptors start with this.
const dotnetPrefix = "com.microsoft:"

// typeName names the type of a property as the SDK has read it.
func typeName(v any) string {
	switch v.(type) {
	case nil:
		return "null"
	case []byte:
		return "binary"
	case time.Time:
		return "time"
	case goamqp.UUID:
		return "uuid"
	}
	if name := fmt.Sprintf("%T", v); !strings.HasSuffix(name, "DescribedType") {
		return name
	}
	return cmp.Or(legible.Type(v), dotnetType(v), "described")
}

// dotnetType goes by the encoding, because go-amqp keeps the type of a described value internal.
func dotnetType(v any) string {
	encoded, _ := (&goamqp.Message{Value: v}).MarshalBinary() // what cannot be encoded has no name
	parsed, _ := amqp.ParseMessage(encoded)
	described, _ := parsed.Value.(amqp.Described)
	if name, ok := strings.CutPrefix(amqp.Text(described.Descriptor), dotnetPrefix); ok {
		return name
	}
	return ""
}

// retype gives a changed value the type of the stored one, which the JSON form showed as old.
// That is not kept if the change is to another kind of value, as from text to a number.
func retype(stored, old, changed any) (typed any, kept bool, err error) {
	text, isText := changed.(string)
	if _, wasText := old.(string); isText && wasText {
		return retypeText(stored, text)
	}
	target, v := reflect.ValueOf(stored), reflect.ValueOf(changed)
	switch {
	case target.CanInt() && v.CanInt() && !target.OverflowInt(v.Int()),
		target.CanUint() && v.CanInt() && v.Int() >= 0 && !target.OverflowUint(uint64(v.Int())),
		target.CanFloat() && v.CanFloat() && !target.OverflowFloat(v.Float()),
		target.CanFloat() && v.CanInt():
		return v.Convert(target.Type()).Interface(), true, nil
	default:
		return changed, stored == nil || reflect.TypeOf(stored) == reflect.TypeOf(changed), nil
	}
}

func retypeText(stored any, text string) (typed any, kept bool, err error) {
	const tick = 100 * time.Nanosecond // .NET's unit of time
	described := func(name string, v any) any {
		return legible.Verbatim(amqp.Append(nil, amqp.Described{Descriptor: amqp.Symbol(dotnetPrefix + name), Value: v}))
	}
	switch name := typeName(stored); name {
	case "time":
		typed, err = ParseTime(text)
	case "binary":
		typed, err = base64.StdEncoding.DecodeString(text)
	case "uuid":
		id, err := uuid.Parse(text)
		return goamqp.UUID(id), true, err
	case "timespan":
		span, err := duration.Parse(text)
		return described(name, int64(span/tick)), true, err
	case "datetime-offset":
		at, err := ParseTime(text)
		ticks := (at.Unix()-time.Time{}.Unix())*int64(time.Second/tick) + int64(at.Nanosecond())/int64(tick)
		return described(name, ticks), true, err
	case "uri":
		typed = described(name, text)
	default:
		return text, name == "string", nil
	}
	return typed, true, err
}

// ParseTime reads a date, with or without a time of day. One with no zone is in UTC, as the broker's and the logs' are.
func ParseTime(text string) (time.Time, error) {
	written := strings.Replace(strings.ToUpper(strings.TrimSpace(text)), " ", "T", 1)
	for _, clock := range []string{"", "T15:04", "T15:04:05"} {
		for _, zone := range []string{"", "Z07:00", "Z0700", " Z07:00", " UTC"} {
			if at, err := time.Parse(time.DateOnly+clock+zone, written); err == nil {
				return at, nil
			}
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time such as 2030-01-02T15:04:05Z", text)
}
