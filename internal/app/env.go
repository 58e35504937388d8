package app

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Env is the app's settings. As in the host, names ignore case and "__" means ":".
type Env map[string]string

// NewEnv reads NAME=value pairs, such as os.Environ's. The last of a name wins.
func NewEnv(environ []string) Env {
	env := make(Env, len(environ))
	for _, pair := range environ {
		name, value, _ := strings.Cut(pair, "=")
		env[canonical(name)] = value
	}
	return env
}

// Lookup returns a setting, and whether it is set at all.
func (e Env) Lookup(name string) (string, bool) {
	value, ok := e[canonical(name)]
	return value, ok
}

// Get returns a setting without the spaces around it, or "" if it is not set.
func (e Env) Get(name string) string {
	return strings.TrimSpace(e[canonical(name)])
}

// Names returns the names that start with prefix, sorted, in upper case and with "__" for ":".
func (e Env) Names(prefix string) []string {
	var names []string
	for _, name := range slices.Sorted(maps.Keys(e)) {
		if strings.HasPrefix(name, canonical(prefix)) {
			names = append(names, strings.ReplaceAll(name, ":", "__"))
		}
	}
	return names
}

var reference = regexp.MustCompile(`%[^%]+%`)

// Expand replaces each %NAME% in s with that setting, once.
func (e Env) Expand(s string) (string, error) {
	var err error
	expanded := reference.ReplaceAllStringFunc(s, func(match string) string {
		name := strings.Trim(match, "%")
		if _, ok := e.Lookup(name); !ok {
			err = fmt.Errorf("%s names an app setting that is not set: add %s", match, name)
		}
		return e.Get(name)
	})
	return expanded, err
}

func canonical(name string) string {
	return strings.ToUpper(strings.ReplaceAll(name, "__", ":"))
}

// TimeZone returns the zone of the timers' schedules, and the setting that names it, if one does.
func (e Env) TimeZone() (setting, zone string) {
	for _, setting := range []string{"WEBSITE_TIME_ZONE", "TZ"} {
		if zone := e.Get(setting); zone != "" {
			return setting, zone
		}
	}
	return "", ""
}
