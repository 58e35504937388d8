// Package decimal reads the decimals of AMQP, which are IEEE 754's, and those that .NET writes in their place.
package decimal

import (
	"encoding/binary"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// formats describes the three decimals, by their size in bytes.
var formats = map[int]struct{ exponentBits, bias int }{4: {8, 101}, 8: {10, 398}, 16: {14, 6176}}

// .NET writes 16 bytes with a bias of its own, 4608 below the standard's. Nobody
// means a number as small as 1e-4608, so an exponent in its range is read its way.
const (
	dotNetBias      = 1568
	dotNetShortfall = 4608
	dotNetMaxPlaces = 28
)

// Text spells 4, 8 or 16 bytes in the binary integer encoding: a sign, an exponent and a coefficient.
func Text(encoded []byte) string {
	format, bits := formats[len(encoded)], fmt.Sprintf("%0*b", 8*len(encoded), new(big.Int).SetBytes(encoded))
	sign, bits, implied := strings.Repeat("-", int(encoded[0]>>7)), bits[1:], ""
	switch {
	case strings.HasPrefix(bits, "11111"):
		return "NaN"
	case strings.HasPrefix(bits, "1111"):
		return sign + "Infinity"
	case strings.HasPrefix(bits, "11"):
		bits, implied = bits[2:], "100"
	}
	biased, _ := new(big.Int).SetString(bits[:format.exponentBits], 2)
	coefficient, _ := new(big.Int).SetString(implied+bits[format.exponentBits:], 2)

	const maxPlaces = 34
	places := format.bias - int(biased.Int64())
	if isDotNets(places) {
		places -= dotNetShortfall
	}
	if places < 0 || places > maxPlaces {
		return fmt.Sprintf("%s%de%d", sign, coefficient, -places)
	}
	digits := fmt.Sprintf("%0*d", places+1, coefficient)
	return sign + strings.TrimSuffix(digits[:len(digits)-places]+"."+digits[len(digits)-places:], ".")
}

func isDotNets(places int) bool {
	return dotNetShortfall <= places && places <= dotNetShortfall+dotNetMaxPlaces
}

var scientific = regexp.MustCompile(`^(-?)(\d{1,29})e-(\d{4})$`)

// Misread returns the 16 bytes of a .NET decimal that was spelt by the standard's bias, as
// 1250e-4610 is for 12.50. Saved messages and retry copies of version 1 hold such text.
func Misread(text string) (encoded []byte, ok bool) {
	parts := scientific.FindStringSubmatch(text)
	if parts == nil {
		return nil, false
	}
	places, _ := strconv.Atoi(parts[3])
	if !isDotNets(places) {
		return nil, false
	}
	coefficient, _ := new(big.Int).SetString(parts[2], 10)
	encoded = coefficient.FillBytes(make([]byte, 16))
	binary.BigEndian.PutUint16(encoded, uint16(len(parts[1])<<15|(dotNetBias+dotNetShortfall-places)<<1))
	return encoded, true
}
