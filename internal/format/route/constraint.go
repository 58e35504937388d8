package route

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
)

// constraint reports whether a parameter may have a value.
type constraint func(value string) bool

var plainConstraints = map[string]constraint{
	"alpha":    regexp.MustCompile(`^[a-zA-Z]*$`).MatchString,
	"bool":     regexp.MustCompile(`(?i)^(true|false)$`).MatchString,
	"datetime": isDate,
	"decimal":  isNumber,
	"double":   isNumber,
	"float":    isNumber,
	"guid":     func(value string) bool { return uuid.Validate(value) == nil },
	"int":      valueBetween(math.MinInt32, math.MaxInt32),
	"long":     valueBetween(math.MinInt64, math.MaxInt64),
	"required": func(string) bool { return true },
}

// firstConstraint ends its arguments at the first ) that comes before a colon or the end.
var firstConstraint = regexp.MustCompile(`^:(\w+)(?:\((.*?)\))?(:.*)?$`)

// parseConstraints reads a list such as :int:min(1).
func parseConstraints(text string) ([]constraint, error) {
	var constraints []constraint
	for text != "" {
		match := firstConstraint.FindStringSubmatch(text)
		if match == nil {
			return nil, fmt.Errorf("%q is not a constraint", text)
		}
		c, err := newConstraint(strings.ToLower(match[1]), match[2])
		if err != nil {
			return nil, err
		}
		constraints, text = append(constraints, c), match[3]
	}
	return constraints, nil
}

func newConstraint(name, arguments string) (constraint, error) {
	if c, ok := plainConstraints[name]; ok {
		return c, nil
	}
	if name == "regex" {
		pattern, err := regexp.Compile("(?i)" + arguments)
		return pattern.MatchString, err
	}
	first, second, isPair := strings.Cut(strings.ReplaceAll(arguments, " ", ""), ",")
	if !isPair {
		second = first
	}
	least, leastErr := strconv.ParseInt(first, 10, 64)
	most, mostErr := strconv.ParseInt(second, 10, 64)
	c, ok := map[string]constraint{
		"min":       valueBetween(least, math.MaxInt64),
		"max":       valueBetween(math.MinInt64, most),
		"range":     valueBetween(least, most),
		"minlength": lengthBetween(least, math.MaxInt64),
		"maxlength": lengthBetween(0, most),
		"length":    lengthBetween(least, most),
	}[name]
	if !ok || leastErr != nil || mostErr != nil {
		return nil, fmt.Errorf("%s(%s) is not a constraint such as int, guid or range(1,9)", name, arguments)
	}
	return c, nil
}

func valueBetween(least, most int64) constraint {
	return func(value string) bool {
		n, err := strconv.ParseInt(value, 10, 64)
		return err == nil && least <= n && n <= most
	}
}

func lengthBetween(least, most int64) constraint {
	return func(value string) bool {
		n := int64(utf8.RuneCountInString(value))
		return least <= n && n <= most
	}
}

func isNumber(value string) bool {
	_, err := strconv.ParseFloat(strings.ReplaceAll(value, ",", ""), 64)
	return err == nil
}

// isDate knows the ISO forms, which are fewer than .NET's.
func isDate(value string) bool {
	return slices.ContainsFunc([]string{time.DateOnly, time.DateTime, "2006-01-02T15:04:05", time.RFC3339}, func(layout string) bool {
		_, err := time.Parse(layout, value)
		return err == nil
	})
}
