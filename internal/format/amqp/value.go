// Package amqp reads and writes AMQP 1.0 values, frames and messages: as much as a server needs.
//
// A value is nil, a bool, a sized integer or float, a time.Time, a uuid.UUID, a []byte,
// a string, a []any (a list), a [Deep], or one of the types in this file.
package amqp

import "reflect"

// Symbol is a name from a fixed set, such as an error condition.
type Symbol string

// Array is a sequence of values of one type.
type Array []any

// Map keeps its entries in order, and allows keys of any type.
type Map []Entry

// Entry is one key of a Map and its value.
type Entry struct{ Key, Value any }

// Described is a value tagged with its meaning.
type Described struct{ Descriptor, Value any }

// Opaque is the encoding of a decimal or a character, which Go has no type for.
type Opaque []byte

// Lookup finds the value whose key is the string or symbol name.
func (m Map) Lookup(name string) (any, bool) {
	for _, e := range m {
		if Text(e.Key) == name {
			return e.Value, true
		}
	}
	return nil, false
}

// Get is Lookup with nil for a missing key.
func (m Map) Get(name string) any {
	value, _ := m.Lookup(name)
	return value
}

// Text returns a string or symbol, and "" for any other value.
func Text(value any) string {
	switch v := value.(type) {
	case string:
		return v
	case Symbol:
		return string(v)
	}
	return ""
}

// Int returns an integer of any width, since clients differ in which they send.
func Int(value any) (int64, bool) {
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return v.Int(), true
	case v.CanUint():
		return int64(v.Uint()), int64(v.Uint()) >= 0
	}
	return 0, false
}

// Items returns the elements of a list or array, and nil for any other value.
func Items(value any) []any {
	switch v := value.(type) {
	case []any:
		return v
	case Array:
		return v
	}
	return nil
}

// Format codes. The high four bits give the width of the value, or of its length.
const (
	codeDescribed  = 0x00
	codeNull       = 0x40
	codeTrue       = 0x41
	codeFalse      = 0x42
	codeUint0      = 0x43
	codeUlong0     = 0x44
	codeList0      = 0x45
	codeUbyte      = 0x50
	codeByte       = 0x51
	codeUint8      = 0x52
	codeUlong8     = 0x53
	codeInt8       = 0x54
	codeLong8      = 0x55
	codeBool       = 0x56
	codeUshort     = 0x60
	codeShort      = 0x61
	codeUint       = 0x70
	codeInt        = 0x71
	codeFloat      = 0x72
	codeChar       = 0x73
	codeDecimal32  = 0x74
	codeUlong      = 0x80
	codeLong       = 0x81
	codeDouble     = 0x82
	codeTimestamp  = 0x83
	codeDecimal64  = 0x84
	codeDecimal128 = 0x94
	codeUUID       = 0x98
	codeBinary8    = 0xa0
	codeString8    = 0xa1
	codeSymbol8    = 0xa3
	codeBinary     = 0xb0
	codeString     = 0xb1
	codeSymbol     = 0xb3
	codeList8      = 0xc0
	codeMap8       = 0xc1
	codeList       = 0xd0
	codeMap        = 0xd1
	codeArray8     = 0xe0
	codeArray      = 0xf0
)
