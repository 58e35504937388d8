// Package route follows an HTTP request's path through the Functions host: how it
// is decoded, which route it matches, and what the handler is then asked for.
package route

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Template is a route in the syntax of ASP.NET Core, such as api/orders/{id:int}.
type Template struct {
	pattern    *regexp.Regexp
	parameters []parameter // for each of the pattern's groups
	tail       string      // the text after the last
}

type parameter struct {
	before, separator  string // the text since the last parameter, and the / or . that follows it
	name, fallback     string
	catchAll, optional bool
	constraints        []constraint
}

var (
	// A brace is doubled to stand for itself.
	inBraces = regexp.MustCompile(`([/.]?)\{((?:[^{}]|\{\{|\}\})*)\}`)
	// The parts are the stars of a catch-all, the name, the constraints, and a ? or a default.
	parameterParts = regexp.MustCompile(`^(\*{0,2})([^:?=*/]+)((?::\w+(?:\(.*\))?)*)(\?|=.*)?$`)
	unescapeBraces = strings.NewReplacer("{{", "{", "}}", "}")
)

// Parse reads a route.
func Parse(route string) (*Template, error) {
	t, err := parse("/" + strings.Trim(route, "/"))
	if err != nil {
		return nil, fmt.Errorf("the route %q: %w", route, err)
	}
	return t, nil
}

func parse(rest string) (*Template, error) {
	t, pattern := new(Template), ""
	for {
		literal, match := rest, inBraces.FindStringSubmatch(rest)
		if match != nil {
			literal, rest, _ = strings.Cut(rest, match[0])
		}
		if strings.ContainsAny(literal, "{}?") {
			return nil, fmt.Errorf("%q has a ? or a brace that is no part of a parameter", literal)
		}
		pattern += regexp.QuoteMeta(literal)
		if match == nil {
			t.tail = literal
			break
		}
		p, err := parseParameter(unescapeBraces.Replace(match[2]))
		switch {
		case err != nil:
			return nil, err
		case p.catchAll && rest != "":
			return nil, fmt.Errorf("{*%s} must come last", p.name)
		case slices.ContainsFunc(t.parameters, func(other parameter) bool { return strings.EqualFold(other.name, p.name) }):
			return nil, fmt.Errorf("two parameters are called %s", p.name)
		}
		p.before, p.separator = literal, match[1]
		pattern, t.parameters = pattern+p.pattern(), append(t.parameters, p)
	}
	var err error
	t.pattern, err = regexp.Compile(`(?is)^` + strings.TrimSuffix(pattern, "/") + `/?$`)
	return t, err
}

func parseParameter(text string) (parameter, error) {
	parts := parameterParts.FindStringSubmatch(text)
	if parts == nil {
		return parameter{}, fmt.Errorf("{%s} is not a parameter such as {id}, {id:int}, {id?} or {*rest}", text)
	}
	p := parameter{name: parts[2], catchAll: parts[1] != "", optional: parts[4] != ""}
	_, p.fallback, _ = strings.Cut(parts[4], "=")
	var err error
	p.constraints, err = parseConstraints(parts[3])
	return p, err
}

// pattern has one group. An absent parameter takes the separator before it along.
func (p parameter) pattern() string {
	separator := regexp.QuoteMeta(p.separator)
	switch {
	case p.catchAll:
		return `(?:` + separator + `(.*))?`
	case p.optional:
		return `(?:` + separator + `([^/]+))?`
	}
	return separator + `([^/]+)`
}

func (p parameter) allows(value string) bool {
	return value == "" || !slices.ContainsFunc(p.constraints, func(allows constraint) bool { return !allows(value) })
}

// Names returns the names of the parameters, in order.
func (t *Template) Names() (names []string) {
	for _, p := range t.parameters {
		names = append(names, p.name)
	}
	return names
}

// Match takes a path from [Path], and returns each parameter's value by its name.
// Letter case and one slash at the end make no difference.
func (t *Template) Match(path string) (values map[string]string, ok bool) {
	match := t.pattern.FindStringSubmatch(path)
	if match == nil {
		return nil, false
	}
	values = map[string]string{}
	for i, p := range t.parameters {
		if !p.allows(match[i+1]) {
			return nil, false
		}
		values[p.name] = cmp.Or(match[i+1], p.fallback)
	}
	return values, true
}

// samples has a value for each of the plain constraints.
var samples = []string{"1", "x", "x-1", "x/y", "", "true", "1.5", "3000000000", "2030-01-02", "0f8fad5b-d9cb-469f-a165-70867728950e"}

// Examples returns paths of different kinds that match. There are none if a constraint is too particular.
func (t *Template) Examples() (paths []string) {
	for first := range samples {
		var path strings.Builder
		for _, p := range t.parameters {
			candidates := slices.Concat(samples[first:], samples[:first])
			value := candidates[max(0, slices.IndexFunc(candidates, func(s string) bool { return p.allows(s) && (s != "" || p.optional || p.catchAll) }))]
			if path.WriteString(p.before); value != "" {
				path.WriteString(p.separator + value)
			}
		}
		example := path.String() + t.tail
		if _, ok := t.Match(example); ok && !slices.Contains(paths, example) {
			paths = append(paths, example)
		}
	}
	return paths
}
