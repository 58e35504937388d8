package sqlrule

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"reflect"
	"time"

	"github.com/google/uuid"

	"github.com/sbfunc/sbfunc/internal/format/amqp"
	"github.com/sbfunc/sbfunc/internal/format/duration"
)

// maxTextSize is the limit on a property. Without it, "SET a = a + a" 32 times over would fill the memory.
const maxTextSize = 32 << 10

// widen makes every number an int64 or a float64, and gives AMQP's own types the nearest of Go's.
func widen(value any) any {
	switch value.(type) {
	case nil, string, bool, int64, float64, time.Duration:
		return value
	}
	value = amqp.Plain(value)
	switch v := reflect.ValueOf(value); {
	case v.CanInt():
		return v.Int()
	case v.CanUint() && v.Uint() <= math.MaxInt64:
		return int64(v.Uint())
	case v.CanUint():
		return float64(v.Uint())
	case v.CanFloat():
		return v.Float()
	}
	return value
}

func kindOf(value any) string {
	switch widen(value).(type) {
	case nil:
		return "NULL"
	case string:
		return "a string"
	case bool:
		return "a boolean"
	case int64, float64:
		return "a number"
	case time.Time:
		return "a date"
	case time.Duration:
		return "a time span"
	case uuid.UUID:
		return "a GUID"
	case []byte:
		return "bytes"
	}
	return "a value that rules cannot read"
}

func both[T any](a, b any) (x, y T, ok bool) {
	x, isX := a.(T)
	y, isY := b.(T)
	return x, y, isX && isY
}

// align converts one operand to the other's type, where that is possible.
func align(a, b any) (x, y any) { return promote(a, b), promote(b, a) }

// promote makes an integer a float. It also reads a string as a date, a time span or a GUID,
// because the grammar has no other way to write them.
func promote(value, like any) any {
	var promoted any
	var err error
	switch v := value.(type) {
	case int64:
		if _, ok := like.(float64); ok {
			return float64(v)
		}
	case string:
		switch like.(type) {
		case time.Time:
			promoted, err = parseDate(v)
		case time.Duration:
			promoted, err = duration.Parse(v)
		case uuid.UUID:
			promoted, err = uuid.Parse(v)
		}
	}
	if promoted == nil || err != nil {
		return value
	}
	return promoted
}

func parseDate(text string) (date time.Time, err error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", time.DateTime, time.DateOnly} {
		if date, err = time.Parse(layout, text); err == nil {
			break
		}
	}
	return date, err
}

func unsuited(a any, operator string, b any) error {
	return fmt.Errorf("%s cannot be applied to %s and %s", operator, kindOf(a), kindOf(b))
}

func comparison(operator string) func(a, b any) (any, error) {
	// Whether the operator holds when a is less than, equal to, and greater than b.
	holds := map[string][3]bool{
		"<": {true, false, false}, "<=": {true, true, false}, "=": {false, true, false},
		">": {false, false, true}, ">=": {false, true, true}, "<>": {true, false, true}, "!=": {true, false, true},
	}[operator]
	isEquality := holds[0] == holds[2]
	return func(a, b any) (any, error) {
		a, b = align(a, b)
		if x, y, ok := both[float64](a, b); ok && (math.IsNaN(x) || math.IsNaN(y)) {
			return holds[0] && holds[2], nil
		}
		if sign, ok := order(a, b); ok {
			return holds[sign+1], nil
		}
		if same, ok := equal(a, b); ok && isEquality {
			return same == holds[1], nil
		}
		return nil, unsuited(a, operator, b)
	}
}

func order(a, b any) (sign int, ok bool) {
	switch x := a.(type) {
	case string:
		return orderAs(x, b)
	case int64:
		return orderAs(x, b)
	case float64:
		return orderAs(x, b)
	case time.Duration:
		return orderAs(x, b)
	case time.Time:
		y, ok := b.(time.Time)
		return x.Compare(y), ok
	}
	return 0, false
}

func orderAs[T cmp.Ordered](x T, b any) (sign int, ok bool) {
	y, ok := b.(T)
	return cmp.Compare(x, y), ok
}

// equal compares the types that have no order.
func equal(a, b any) (same, ok bool) {
	if x, y, ok := both[bool](a, b); ok {
		return x == y, true
	}
	if x, y, ok := both[uuid.UUID](a, b); ok {
		return x == y, true
	}
	x, y, ok := both[[]byte](a, b)
	return bytes.Equal(x, y), ok
}

// calculate follows C#: integers wrap around, and their division drops the fraction.
func calculate(a any, operator string, b any) (any, error) {
	if date, ok := a.(time.Time); ok {
		return calculateDate(date, operator, b)
	}
	a, b = align(a, b)
	if x, y, ok := both[int64](a, b); ok {
		if y == 0 && (operator == "/" || operator == "%") {
			return nil, errors.New("division by zero")
		}
		return apply(x, operator, y, func(x, y int64) int64 { return x % y }), nil
	}
	if x, y, ok := both[float64](a, b); ok {
		return apply(x, operator, y, math.Mod), nil
	}
	if x, y, ok := both[time.Duration](a, b); ok && (operator == "+" || operator == "-") {
		return apply(x, operator, y, nil), nil
	}
	if x, y, ok := both[string](a, b); ok && operator == "+" {
		if len(x)+len(y) > maxTextSize {
			return nil, fmt.Errorf("+ would make a string of more than %d bytes", maxTextSize)
		}
		return x + y, nil
	}
	return nil, unsuited(a, operator, b)
}

func apply[T ~int64 | float64](x T, operator string, y T, remainder func(x, y T) T) T {
	switch operator {
	case "+":
		return x + y
	case "-":
		return x - y
	case "*":
		return x * y
	case "/":
		return x / y
	}
	return remainder(x, y)
}

func calculateDate(date time.Time, operator string, b any) (any, error) {
	other, isDate := promote(b, date).(time.Time)
	span, isSpan := promote(b, time.Duration(0)).(time.Duration)
	switch {
	case isDate && operator == "-":
		return date.Sub(other), nil
	case isSpan && operator == "+":
		return date.Add(span), nil
	case isSpan && operator == "-":
		return date.Add(-span), nil
	}
	return nil, unsuited(date, operator, b)
}

// convert gives a property's new value the type of its old one, if nothing is lost by that.
func convert(value, old any) any {
	value = promote(value, widen(old))
	if value == nil || old == nil || reflect.TypeOf(value) != reflect.TypeOf(widen(old)) || kindOf(value) != "a number" {
		return value
	}
	if !reflect.TypeOf(value).ConvertibleTo(reflect.TypeOf(old)) { // a decimal
		return value
	}
	if narrow := reflect.ValueOf(value).Convert(reflect.TypeOf(old)).Interface(); widen(narrow) == value {
		return narrow
	}
	return value
}
