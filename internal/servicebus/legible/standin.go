package legible

import (
	"encoding/hex"
	"reflect"
	"strings"

	goamqp "github.com/Azure/go-amqp"

	"github.com/sbfunc/sbfunc/internal/format/amqp"
)

// A stand-in is a described value. Its descriptor is one of these prefixes and the
// original's bytes in hexadecimal, and its value is the original as text.
const (
	scalarPrefix = "sbfunc:opaque:"
	deepPrefix   = "sbfunc:deep:"
)

func standIn(prefix string, original any, text string) amqp.Described {
	return amqp.Described{Descriptor: amqp.Symbol(prefix + hex.EncodeToString(amqp.Append(nil, original))), Value: text}
}

// Type returns "decimal", "char" or "symbol" for such a value's stand-in, and otherwise "".
func Type(value any) string {
	decoded, _, _ := amqp.Decode(original(value))
	switch v := decoded.(type) {
	case amqp.Symbol:
		return "symbol"
	case amqp.Opaque:
		if v.IsChar() {
			return "char"
		}
		return "decimal"
	}
	return ""
}

// Restore returns a value that the SDK has read, in a form that it sends as it first was.
// That undoes a stand-in. It also repairs .NET's TimeSpan, Uri and DateTimeOffset, whose
// descriptor is a symbol that go-amqp reads, and would write, as a string.
func Restore(value any) any {
	if original := original(value); original != nil {
		return Verbatim(original)
	}
	switch v := value.(type) {
	case []any:
		list := make([]any, len(v))
		for i := range v {
			list[i] = Restore(v[i])
		}
		return list
	case map[string]any:
		return restoreMap(v)
	case map[any]any:
		return restoreMap(v)
	}
	descriptor, inner, ok := described(value)
	if !ok {
		return value
	}
	if name, isText := descriptor.(string); isText {
		descriptor = goamqp.Symbol(name)
	}
	inner = Restore(inner)
	repaired := reflect.New(reflect.TypeOf(value)).Elem()
	repaired.FieldByName("Descriptor").Set(reflect.ValueOf(&descriptor).Elem())
	repaired.FieldByName("Value").Set(reflect.ValueOf(&inner).Elem())
	return repaired.Interface()
}

func restoreMap[K comparable](m map[K]any) map[K]any {
	restored := make(map[K]any, len(m))
	for key, value := range m {
		restored[key] = Restore(value)
	}
	return restored
}

// described takes reflection, because go-amqp keeps the type of a described value internal.
func described(value any) (descriptor, inner any, ok bool) {
	v := reflect.ValueOf(value)
	if v.Kind() != reflect.Struct || v.Type().Name() != "DescribedType" {
		return nil, nil, false
	}
	return v.FieldByName("Descriptor").Interface(), v.FieldByName("Value").Interface(), true
}

// original returns nil unless value is a stand-in. A sender can forge one, so it must
// hold one value of the kind that its prefix is for, and nothing more.
func original(value any) []byte {
	descriptor, _, _ := described(value)
	name, _ := descriptor.(string)
	at := strings.LastIndexByte(name, ':') + 1
	prefix := name[:at]
	if prefix != scalarPrefix && prefix != deepPrefix {
		return nil
	}
	encoded, _ := hex.DecodeString(name[at:])
	decoded, rest, err := amqp.Decode(encoded)
	if _, isScalar := scalarText(decoded); err != nil || len(rest) > 0 || isScalar != (prefix == scalarPrefix) {
		return nil
	}
	return encoded
}

// scalarText spells a value that the SDK has no type of its own for.
func scalarText(value any) (text string, ok bool) {
	switch v := value.(type) {
	case amqp.Opaque:
		return v.String(), true
	case amqp.Symbol:
		return string(v), true
	}
	return "", false
}

// Verbatim returns a value that the SDK sends as exactly these bytes of AMQP.
func Verbatim(encoded []byte) any { return verbatimFor(new(goamqp.Message).Marshal, encoded) }

// go-amqp lets a value write itself to a buffer, but keeps the buffer's type internal.
// Type inference supplies it, from a method that takes one.
func verbatimFor[B buffer](_ func(B) error, encoded []byte) any { return verbatim[B](encoded) }

type (
	buffer             interface{ Append([]byte) }
	verbatim[B buffer] []byte
)

func (v verbatim[B]) Marshal(to B) error {
	to.Append(v)
	return nil
}
