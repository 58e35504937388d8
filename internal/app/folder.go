package app

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// The triggers that are read, in lower case.
const (
	serviceBusTrigger = "servicebustrigger"
	httpTrigger       = "httptrigger"
	timerTrigger      = "timertrigger"
)

// folder is what every function.json says, whatever its trigger.
type folder struct {
	name        string
	disabled    bool
	triggerType string // one of the constants, or "" for any other
	trigger     *section
	others      []*section
	file        *section
	// refusal is why the host would not load the function, whatever its trigger says.
	refusal error
}

func functionFile(name string) string { return name + "/function.json" }

func readFolder(dir, name string, host Host, env Env) (folder, error) {
	file := functionFile(name)
	object, err := readObject(filepath.Join(dir, file), "bindings")
	if err != nil {
		return folder{}, err
	}
	bindings, _ := object["bindings"].([]any)
	if len(bindings) == 0 {
		return folder{}, fmt.Errorf(`%s: "bindings" must be a list that holds the trigger`, file)
	}
	f := folder{name: name, file: newSection(file, object)}
	f.disabled = disabled(name, f.file, host, env)
	for _, binding := range bindings {
		f.others = append(f.others, newSection(file, binding))
	}
	for _, kind := range []string{serviceBusTrigger, httpTrigger, timerTrigger} {
		if i := slices.IndexFunc(f.others, func(s *section) bool { return s.is("type", kind) }); i >= 0 {
			f.triggerType, f.trigger = kind, f.others[i]
			f.refusal = errors.Join(checkFunctionName(name), checkBindings(file, f.others))
			f.others = slices.Delete(f.others, i, i+1)
			break
		}
	}
	return f, nil
}

func (f folder) otherTypes() []string {
	var types []string
	for _, s := range f.others {
		types = append(types, s.values.Get("type"))
	}
	return types
}

func disabled(name string, file *section, host Host, env Env) bool {
	if len(host.allowList) > 0 && !slices.ContainsFunc(host.allowList, func(s string) bool { return strings.EqualFold(s, name) }) {
		return true
	}
	// In function.json, "disabled" is a bool or the name of a setting.
	inFile := file.values.Get("disabled")
	off, _ := ParseBool(cmp.Or(env.Get("AzureWebJobs."+name+".Disabled"), env.Get("AzureWebJobs_"+name+"_Disabled"), env.Get(inFile), inFile))
	return off
}
