package app

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/sbfunc/sbfunc/internal/format/duration"
	"github.com/sbfunc/sbfunc/internal/format/jsonc"
)

// readObject reads a file that holds one JSON object. It insists on the spelling
// of the exact keys, as the host does.
func readObject(path string, exact ...string) (map[string]any, error) {
	text, err := jsonc.ReadFile(path)
	if err != nil {
		return nil, err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var object map[string]any
	if err := decoder.Decode(&object); err != nil {
		return nil, fmt.Errorf("%s: the file must hold one JSON object", path)
	}
	for key := range object {
		for _, want := range exact {
			if key != want && strings.EqualFold(key, want) {
				return nil, fmt.Errorf("%s: the host does not read %q: write %q", path, key, want)
			}
		}
	}
	return object, nil
}

// section is part of a file as .NET's configuration sees it: flat keys such as
// a:b:0 that ignore case, and values that are all strings, so "false" is false.
// It collects its errors, so that one run names them all.
type section struct {
	file   string
	values Env
	errs   []error
}

func newSection(file string, object any) *section {
	s := &section{file: file, values: Env{}}
	s.flatten("", object)
	return s
}

// maxKeyLength bounds a flat key, since each value holds a copy of its whole path.
const maxKeyLength = 512

func (s *section) flatten(prefix string, value any) {
	if len(prefix) > maxKeyLength {
		s.fail(fmt.Sprintf("%.40q", prefix), fmt.Errorf("is nested too deeply, or too long: a key's path may have %d characters", maxKeyLength))
		return
	}
	switch v := value.(type) {
	case nil: // set but empty, which matters where empty is not the default
		s.flatten(prefix, "")
	case map[string]any:
		for key, child := range v {
			s.flatten(prefix+key+":", child)
		}
	case []any:
		for i, child := range v {
			s.flatten(prefix+strconv.Itoa(i)+":", child)
		}
	default:
		key, text := strings.TrimSuffix(prefix, ":"), fmt.Sprint(v)
		if other, ok := s.values.Lookup(key); ok && other != text {
			s.fail(key, errors.New("is given twice, in different letter case: keep one"))
		}
		s.values[canonical(key)] = text
	}
}

func (s *section) fail(key string, err error) {
	s.errs = append(s.errs, fmt.Errorf("%s: %s: %w", s.file, strings.ReplaceAll(key, ":", "."), err))
}

// is compares the value at key, in any letter case.
func (s *section) is(key, value string) bool { return strings.EqualFold(s.values.Get(key), value) }

// hasSection reports whether any value is nested under key.
func (s *section) hasSection(key string) bool { return len(s.values.Names(key+":")) > 0 }

func (s *section) list(key string) []string {
	var items []string
	for {
		item, ok := s.values.Lookup(key + ":" + strconv.Itoa(len(items)))
		if !ok {
			return items
		}
		items = append(items, item)
	}
}

// read returns the value at key, or fallback if there is none or it is bad.
func read[T any](s *section, key string, fallback T, parse func(string) (T, error)) T {
	text := s.values.Get(key)
	if text == "" {
		return fallback
	}
	value, err := parse(text)
	if err != nil {
		s.fail(key, err)
		return fallback
	}
	return value
}

// ParseBool reads true or false in any letter case, or 1 or 0.
func ParseBool(text string) (bool, error) {
	value, err := strconv.ParseBool(strings.ToLower(text))
	if err != nil {
		return false, fmt.Errorf("%q is neither true nor false", text)
	}
	return value, nil
}

// AtLeast returns a parser of whole numbers from least up.
func AtLeast(least int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.ParseInt(text, 10, 32)
		if err != nil && n == math.MaxInt32 {
			return 0, fmt.Errorf("%q is too large: the most is %d", text, n)
		}
		if err != nil || int(n) < least {
			return 0, fmt.Errorf("%q is not a whole number of %d or more", text, least)
		}
		return int(n), nil
	}
}

// parseLimit reads a duration of which any negative value means no limit.
func parseLimit(text string) (time.Duration, error) {
	if text == "-1" {
		return Unlimited, nil
	}
	d, err := duration.Parse(text)
	if d < 0 {
		return Unlimited, nil
	}
	return d, err
}
