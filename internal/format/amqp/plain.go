package amqp

import (
	"encoding/binary"
	"strconv"
	"time"

	"github.com/sbfunc/sbfunc/internal/format/decimal"
)

// Decimal128 returns the value that has these 16 bytes.
func Decimal128(encoded []byte) Opaque { return append(Opaque{codeDecimal128}, encoded...) }

// IsChar reports whether o is a character, and not a decimal.
func (o Opaque) IsChar() bool { return o[0] == codeChar }

// String returns the character, or the decimal with all of its digits.
func (o Opaque) String() string {
	if o.IsChar() {
		return string(rune(binary.BigEndian.Uint32(o[1:])))
	}
	return decimal.Text(o[1:])
}

// Plain returns the nearest Go value for comparing: a float64 for a decimal, a string for a character,
// a symbol or .NET's Uri, and a time.Time for its DateTimeOffset. Any other value comes back as it is.
func Plain(value any) any {
	switch v := value.(type) {
	case Symbol:
		return string(v)
	case Opaque:
		if v.IsChar() {
			return v.String()
		}
		number, _ := strconv.ParseFloat(v.String(), 64) // one that is out of range is infinite
		return number
	case Described:
		const ticksPerSecond = int64(time.Second / 100) // counted from the year 1
		if ticks, ok := v.Value.(int64); ok && Text(v.Descriptor) == "com.microsoft:datetime-offset" {
			return time.Unix(time.Time{}.Unix()+ticks/ticksPerSecond, ticks%ticksPerSecond*100).UTC()
		}
		if uri, ok := v.Value.(string); ok && Text(v.Descriptor) == "com.microsoft:uri" {
			return uri
		}
	}
	return value
}
