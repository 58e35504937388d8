package check

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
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
	r.checkParameterKeys(file, asObject(readObject(path).at("parameters")), keysInBicep(dir, "types.bicep"))
	r.checkRuleNames(file, p.Subscriptions.Value)
	return newTemplate(file, p), true
}

// bicepKey matches a key of an object or a type in Bicep.
var bicepKey = regexp.MustCompile(`(?m)(?:^|\{)\s*'?([\w.]+)'?:`)

// keysInBicep returns the keys in one of the app's own Bicep files, which its user may have added to.
func keysInBicep(dir, name string) []string {
	text, _ := os.ReadFile(filepath.Join(dir, "infra", name)) // without it there are none
	var keys []string
	for _, match := range bicepKey.FindAllSubmatch(text, -1) {
		keys = append(keys, string(match[1]))
	}
	return keys
}

// checkParameterKeys warns of a key in an entry that the template's types do not have.
// A misspelt one would otherwise show only as a difference.
func (r *Report) checkParameterKeys(file string, parameters object, known []string) {
	if len(known) == 0 {
		return
	}
	var visit func(list string, value any)
	visit = func(list string, value any) {
		items, _ := value.([]any)
		for _, item := range items {
			visit(list, item)
		}
		for _, key := range slices.Sorted(maps.Keys(asObject(value))) {
			switch nearest, near := spelling.Nearest(key, known); {
			case !near:
				r.warn("%s: the template refuses %.100q in %s: infra/types.bicep has the keys that it takes", file, key, list)
			case !strings.EqualFold(key, nearest):
				r.warn("%s: the template refuses %.100q in %s: did you mean %q?", file, key, list, nearest)
			case nearest != "properties": // those are the user's own names
				visit(list, asObject(value)[key])
			}
		}
	}
	for _, list := range []string{"queues", "subscriptions", "topics", "replyEntities", "sendsTo"} {
		visit(list, parameters.at(list+".value"))
	}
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
