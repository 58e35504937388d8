package message

import (
	"encoding/json"
	"slices"
)

// OwnProperties are the custom properties in which sbfunc keeps its books. A sender can
// set them too, so each says when it is believed. No process sees or sends one.
var OwnProperties = [...]string{RetryProperty, AttemptsProperty, KeyProperty}

// IsOwnProperty reports whether name is one of [OwnProperties].
func IsOwnProperty(name string) bool { return slices.Contains(OwnProperties[:], name) }

// readOwn reports whether m has the property, with JSON that fits into.
func (m *Message) readOwn(name string, into any) bool {
	text := m.StringProperty(name)
	return text != "" && json.Unmarshal([]byte(text), into) == nil
}

func ownValue(books any) string {
	text, _ := json.Marshal(books) // fails only for a year past 9999, which no way in passes on
	return string(text)
}
