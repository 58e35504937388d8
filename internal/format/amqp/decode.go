package amqp

import (
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/google/uuid"
)

// ErrMalformed is wrapped by every error about bytes that cannot be decoded.
var ErrMalformed = errors.New("malformed AMQP")

var errTruncated = fmt.Errorf("%w: a value is cut short", ErrMalformed)

// Decode reads one value from the front of b. A []byte in it shares b's memory.
// What lies below [MaxDepth] is left as a [Deep].
func Decode(b []byte) (value any, rest []byte, err error) {
	return decode(b, 0)
}

func decode(b []byte, depth int) (any, []byte, error) {
	if len(b) == 0 {
		return nil, nil, errTruncated
	}
	return decodeAs(b[0], b[1:], depth)
}

func decodeAs(code byte, b []byte, depth int) (any, []byte, error) {
	if depth > MaxDepth {
		rest, err := skip(code, b)
		return append(Deep{code}, b[:len(b)-len(rest)]...), rest, err
	}
	if code == codeDescribed {
		descriptor, b, err := decode(b, depth+1)
		if err != nil {
			return nil, nil, err
		}
		value, b, err := decode(b, depth+1)
		return Described{descriptor, value}, b, err
	}
	body, rest, err := cutContent(code, b)
	if err != nil {
		return nil, nil, err
	}
	var value any
	switch code {
	case codeList8, codeList, codeMap8, codeMap, codeArray8, codeArray:
		value, err = decodeCompound(code, body, depth+1)
	default:
		value, err = decodeScalar(code, body)
	}
	return value, rest, err
}

var widths = [16]uint64{0x5: 1, 0x6: 2, 0x7: 4, 0x8: 8, 0x9: 16, 0xa: 1, 0xb: 4, 0xc: 1, 0xd: 4, 0xe: 1, 0xf: 4}

// cutContent takes what follows a format code: bytes of a fixed width, or a length and that many.
func cutContent(code byte, b []byte) (content, rest []byte, err error) {
	content, rest, err = cut(b, widths[code>>4])
	if err == nil && code >= codeBinary8 {
		return cut(rest, bigEndian(content))
	}
	return content, rest, err
}

func cut(b []byte, n uint64) (front, rest []byte, err error) {
	if n > uint64(len(b)) {
		return nil, nil, errTruncated
	}
	return b[:n:n], b[n:], nil
}

func bigEndian(b []byte) (n uint64) {
	for _, digit := range b {
		n = n<<8 | uint64(digit)
	}
	return n
}

func decodeScalar(code byte, b []byte) (any, error) {
	switch code {
	case codeNull:
		return nil, nil
	case codeTrue, codeFalse:
		return code == codeTrue, nil
	case codeBool:
		return b[0] != 0, nil
	case codeUbyte:
		return b[0], nil
	case codeUshort:
		return uint16(bigEndian(b)), nil
	case codeUint0, codeUint8, codeUint:
		return uint32(bigEndian(b)), nil
	case codeUlong0, codeUlong8, codeUlong:
		return bigEndian(b), nil
	case codeByte:
		return int8(b[0]), nil
	case codeShort:
		return int16(bigEndian(b)), nil
	case codeInt8:
		return int32(int8(b[0])), nil
	case codeInt:
		return int32(bigEndian(b)), nil
	case codeLong8:
		return int64(int8(b[0])), nil
	case codeLong:
		return int64(bigEndian(b)), nil
	case codeFloat:
		return math.Float32frombits(uint32(bigEndian(b))), nil
	case codeDouble:
		return math.Float64frombits(bigEndian(b)), nil
	case codeChar, codeDecimal32, codeDecimal64, codeDecimal128:
		return append(Opaque{code}, b...), nil
	case codeTimestamp:
		return time.UnixMilli(int64(bigEndian(b))).UTC(), nil
	case codeUUID:
		return uuid.UUID(b), nil
	case codeBinary8, codeBinary:
		return b, nil
	case codeString8, codeString:
		return string(b), nil
	case codeSymbol8, codeSymbol:
		return Symbol(b), nil
	case codeList0:
		return []any{}, nil
	}
	return nil, fmt.Errorf("%w: unknown format code %#02x", ErrMalformed, code)
}

func decodeCompound(code byte, b []byte, depth int) (any, error) {
	header, b, err := cut(b, widths[code>>4])
	if err != nil {
		return nil, err
	}
	// A count is only a claim: this keeps memory in proportion to the input.
	count := bigEndian(header)
	if count > uint64(len(b)) {
		return nil, errTruncated
	}
	next := decode
	isArray := code >= codeArray8
	if isArray && len(b) > 0 {
		element := b[0]
		if element == codeDescribed {
			return nil, fmt.Errorf("%w: arrays of described values are not implemented", ErrMalformed)
		}
		b = b[1:]
		next = func(b []byte, depth int) (any, []byte, error) { return decodeAs(element, b, depth) }
	}
	items := make([]any, 0, min(count, 16))
	for range count {
		var item any
		if item, b, err = next(b, depth); err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	switch {
	case len(b) > 0:
		return nil, fmt.Errorf("%w: a list, map or array is longer than its elements", ErrMalformed)
	case isArray:
		return Array(items), nil
	case code == codeMap8 || code == codeMap:
		return pairUp(items)
	}
	return items, nil
}

func pairUp(items []any) (Map, error) {
	if len(items)%2 != 0 {
		return nil, fmt.Errorf("%w: a map has a key without a value", ErrMalformed)
	}
	m := make(Map, len(items)/2)
	for i := range m {
		m[i] = Entry{items[2*i], items[2*i+1]}
	}
	return m, nil
}
