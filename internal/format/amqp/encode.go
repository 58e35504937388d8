package amqp

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/google/uuid"
)

// Append adds the encoding of a value, or of a composite such as *Attach, to b.
// Except for a bool, it uses a type's widest form, which is also the one that suits an array.
// It panics on any other Go type.
func Append(b []byte, value any) []byte {
	be := binary.BigEndian
	switch v := value.(type) {
	case nil:
		return append(b, codeNull)
	case bool: // the JavaScript SDK reads the wide form as a number
		if v {
			return append(b, codeTrue)
		}
		return append(b, codeFalse)
	case uint8:
		return append(b, codeUbyte, v)
	case uint16:
		return be.AppendUint16(append(b, codeUshort), v)
	case uint32:
		return be.AppendUint32(append(b, codeUint), v)
	case uint64:
		return be.AppendUint64(append(b, codeUlong), v)
	case int8:
		return append(b, codeByte, byte(v))
	case int16:
		return be.AppendUint16(append(b, codeShort), uint16(v))
	case int32:
		return be.AppendUint32(append(b, codeInt), uint32(v))
	case int64:
		return be.AppendUint64(append(b, codeLong), uint64(v))
	case int:
		return Append(b, int64(v))
	case float32:
		return be.AppendUint32(append(b, codeFloat), math.Float32bits(v))
	case float64:
		return be.AppendUint64(append(b, codeDouble), math.Float64bits(v))
	case time.Time:
		return be.AppendUint64(append(b, codeTimestamp), uint64(v.UnixMilli()))
	case uuid.UUID:
		return append(append(b, codeUUID), v[:]...)
	case Opaque:
		return append(b, v...)
	case Deep:
		return append(b, v...)
	case []byte:
		return appendSized(b, codeBinary, v)
	case string:
		return appendSized(b, codeString, v)
	case Symbol:
		return appendSized(b, codeSymbol, v)
	case []any:
		return appendCompound(b, codeList, v)
	case Array:
		return appendCompound(b, codeArray, v)
	case Map:
		items := make([]any, 0, 2*len(v))
		for _, e := range v {
			items = append(items, e.Key, e.Value)
		}
		return appendCompound(b, codeMap, items)
	case Described:
		if code, ok := v.Descriptor.(uint64); ok && code <= math.MaxUint8 {
			return Append(append(b, codeDescribed, codeUlong8, byte(code)), v.Value)
		}
		return Append(Append(append(b, codeDescribed), v.Descriptor), v.Value)
	default:
		return Append(b, decompose(v))
	}
}

func appendWideBool(b []byte, v bool) []byte {
	if v {
		return append(b, codeBool, 1)
	}
	return append(b, codeBool, 0)
}

func appendSized[T ~string | ~[]byte](b []byte, code byte, v T) []byte {
	return append(binary.BigEndian.AppendUint32(append(b, code), uint32(len(v))), v...)
}

func appendCompound(b []byte, code byte, items []any) []byte {
	b = append(b, code, 0, 0, 0, 0)
	start := len(b)
	b = binary.BigEndian.AppendUint32(b, uint32(len(items)))
	if code == codeArray && len(items) == 0 {
		b = append(b, codeNull)
	}
	for i, item := range items {
		at := len(b)
		if flag, ok := item.(bool); ok && code == codeArray {
			b = appendWideBool(b, flag)
		} else {
			b = Append(b, item)
		}
		if code == codeArray && i > 0 { // elements share the first one's format code
			b = slices.Delete(b, at, at+1)
		}
	}
	binary.BigEndian.PutUint32(b[start-4:], uint32(len(b)-start))
	return b
}
