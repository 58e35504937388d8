// Package jsonvalue turns the JSON value of a message's property into a Go value
// without losing a digit.
package jsonvalue

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/go-faster/jx"

	"github.com/sbfunc/sbfunc/internal/format/decimal"
)

// Read returns the next value as a string, bool, int64, float64, json.Number or
// nil. Service Bus has no nested properties, so an object or array stays JSON text.
func Read(d *jx.Decoder) (any, error) {
	switch d.Next() {
	case jx.String:
		return d.Str()
	case jx.Bool:
		return d.Bool()
	case jx.Null:
		return nil, d.Null()
	case jx.Number:
		raw, err := d.Num()
		return number(string(raw)), err
	default:
		raw, err := d.Raw()
		return string(raw), err
	}
}

// Decimal returns the number that [Read] would, had the Functions host written this decimal.
// NaN and the infinities stay text.
func Decimal(text string) any {
	if !json.Valid([]byte(text)) {
		return text
	}
	if !strings.ContainsAny(text, ".e") {
		text += ".0"
	}
	return number(text)
}

// Stored returns the value of a property in a saved message or a retry copy. That
// is value itself, unless it is a decimal in the form that [decimal.Misread] knows.
func Stored(value any) any {
	text, _ := value.(string)
	if number, ok := value.(json.Number); ok {
		text = number.String()
	}
	if encoded, ok := decimal.Misread(text); ok {
		return Decimal(decimal.Text(encoded))
	}
	return value
}

func number(literal string) any {
	if !strings.ContainsAny(literal, ".eE") {
		if i, err := strconv.ParseInt(literal, 10, 64); err == nil {
			return i
		}
	} else if f, err := strconv.ParseFloat(literal, 64); err == nil && digits(strconv.FormatFloat(f, 'e', -1, 64)) == digits(literal) {
		return f
	}
	return json.Number(strings.Clone(literal))
}

// digits returns a number's significant digits.
func digits(literal string) string {
	if exponent := strings.IndexAny(literal, "eE"); exponent >= 0 {
		literal = literal[:exponent]
	}
	return strings.Trim(strings.Replace(literal, ".", "", 1), "-0")
}
