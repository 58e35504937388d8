package envelopes

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/sbfunc/sbfunc/internal/format/spelling"
)

const (
	noRoute = "no route takes the type "
	// maxQuoted and maxQuoteLength keep a sender's types from filling a description.
	maxQuoted, maxQuoteLength = 5, 200
)

// Unrouted returns the description of a message whose types are not among the known ones.
func Unrouted(types, known []string) error {
	text := noRoute + quoteSome(types)
	for _, name := range types[:min(len(types), maxQuoted)] {
		if meant, ok := nearest(name, known); ok {
			return fmt.Errorf("%s (the nearest is %q)%s", text, meant, listRoutes(known))
		}
	}
	return errors.New(text + listRoutes(known))
}

// Unrecognised is [Unrouted] for a message in which none of the formats finds a type.
func (m *Incoming) Unrecognised(formats []Format, known []string) error {
	var names []string
	for _, f := range formats {
		names = append(names, "envelope."+f.name)
	}
	text := "the message has no type by " + strings.Join(names, " or ")
	for _, f := range slices.Concat(frameworks, []Format{Label}) {
		if e, _ := m.Open(f); e != nil {
			return fmt.Errorf("%s (envelope.%s would find %s)%s", text, f.name, quoteSome(e.Types[:1]), listRoutes(known))
		}
	}
	return errors.New(text + listRoutes(known))
}

// UnroutedType returns the first type in a description from [Unrouted], or "". It is the
// only way for a tool to learn a type that the app reads from a property of its own.
func UnroutedType(description string) string {
	_, rest, _ := strings.Cut(description, noRoute)
	quoted, _ := strconv.QuotedPrefix(rest)
	name, _ := strconv.Unquote(quoted)
	return name
}

// nearest also finds a route that differs by a namespace or by urn:message:, which is more than a slip.
func nearest(name string, known []string) (string, bool) {
	if len(name) > maxQuoteLength {
		return "", false
	}
	for _, route := range known {
		if a, b := "."+dotted(name), "."+dotted(route); strings.HasSuffix(a, b) || strings.HasSuffix(b, a) {
			return route, true
		}
	}
	return spelling.Nearest(name, known)
}

func listRoutes(known []string) string { return "; the routes are " + strings.Join(known, ", ") }

func quoteSome(types []string) string {
	var quoted []string
	for _, name := range types[:min(len(types), maxQuoted)] {
		quoted = append(quoted, fmt.Sprintf("%.*q", maxQuoteLength, name))
	}
	if more := len(types) - maxQuoted; more > 0 {
		quoted = append(quoted, fmt.Sprintf("%d more", more))
	}
	return strings.Join(quoted, " or ")
}
