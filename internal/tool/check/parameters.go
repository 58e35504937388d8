package check

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sbfunc/sbfunc/internal/format/spelling"
	"github.com/sbfunc/sbfunc/internal/tool/infra"
)

// readTemplate reports false if the app has no such template, or its parameters cannot be read. Unless
// the user has chosen the file, a fault there is only a warning, because the zip can be deployed in other ways.
func (r *Report) readTemplate(dir, chosen string) (template, bool) {
	file := cmp.Or(filepath.ToSlash(chosen), infra.MainParameters)
	path := cmp.Or(chosen, filepath.Join(dir, file))
	p, err := infra.Read(path)
	if err != nil {
		report := r.fail
		if chosen == "" {
			report = r.warn
		}
		if chosen != "" || !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, infra.ErrOtherTemplate) {
			report("%s is not compared with the app: %s", file, strings.TrimPrefix(err.Error(), path+": "))
		}
		return template{}, false
	}
	r.checkPlainJSON(file, path)
	r.checkParameterNames(dir, file, asObject(readObject(path).at("parameters")))
	r.checkRuleNames(file, p.Subscriptions.Value)
	return newTemplate(file, p), true
}

// checkPlainJSON warns of what the app's other files may have, and this one may not.
func (r *Report) checkPlainJSON(file, path string) {
	if text, err := os.ReadFile(path); err == nil && !json.Valid(text) {
		r.warn("%s: azd reads only plain JSON: remove any comments and trailing commas, and save it as UTF-8 with no byte order mark", file)
	}
}

// checkParameterNames warns of each parameter, and each key in its entries, that the template does not declare.
func (r *Report) checkParameterNames(dir, file string, given object) {
	parameters, types := declared(bicepParam, readBicep(dir, "main.bicep")), sealedTypes(readBicep(dir, "types.bicep"))
	if len(parameters) == 0 {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if typeName, known := parameters[name]; known {
			r.checkEntryKeys(file, name, asObject(given[name]).at("value"), typeName, types)
		} else if !comment.MatchString(name) {
			r.warn("%s: azd ignores the parameter %.100q: %s", file, name, suggest(name, parameters, "infra/main.bicep has those that the template takes"))
		}
	}
}

// checkEntryKeys judges a value, or each item of a list, by its type.
func (r *Report) checkEntryKeys(file, parameter string, value any, typeName string, types map[string]fields) {
	known, sealed := types[typeName]
	if !sealed {
		return
	}
	items, _ := value.([]any)
	for _, item := range items {
		r.checkEntryKeys(file, parameter, item, typeName, types)
	}
	entry := asObject(value)
	for _, key := range slices.Sorted(maps.Keys(entry)) {
		if nearest, _ := spelling.Nearest(key, slices.Sorted(maps.Keys(known))); strings.EqualFold(key, nearest) {
			r.checkEntryKeys(file, parameter, entry[key], known[nearest], types)
		} else {
			r.warn("%s: the template refuses %.100q in %s: %s", file, key, parameter, suggest(key, known, "the type "+typeName+" in infra/types.bicep has the keys that it takes"))
		}
	}
}

func suggest(typed string, known fields, otherwise string) string {
	if nearest, near := spelling.Nearest(typed, slices.Sorted(maps.Keys(known))); near {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return otherwise
}

// takenRuleNames say what would become of a rule of that name.
var takenRuleNames = map[string]string{
	"$default":   "Azure can remove a rule of that name, and the subscription would then miss its messages",
	"accept-all": "the template overwrites a rule of that name",
}

func (r *Report) checkRuleNames(file string, subscriptions []infra.Entry) {
	for _, s := range subscriptions {
		for _, rule := range s.Rules {
			if why, taken := takenRuleNames[strings.ToLower(rule.Name)]; taken {
				r.fail("%s: the subscription %q has a rule named %q, but %s: give it another name", file, s.Name, rule.Name, why)
			}
		}
	}
}
