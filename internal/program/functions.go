package program

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/external"
	"github.com/sbfunc/sbfunc/internal/format/redact"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/settings"
)

// Functions are an app's Go processes, by the name of the function's folder.
type Functions map[string]pipeline.Process

// find ignores case if it must, as the host does with function names.
func (functions Functions) find(folder string) pipeline.Process {
	if process := functions[folder]; process != nil {
		return process
	}
	for name, process := range functions {
		if strings.EqualFold(name, folder) {
			return process
		}
	}
	return nil
}

func (functions Functions) processOf(f settings.Function, dir string, secrets *redact.Redactor) pipeline.Process {
	switch {
	case f.Command != nil:
		return external.Command(f.Command, dir, secrets)
	case f.URL != nil:
		return external.Endpoint(f.URL, f.URLHeaders, f.RetryOnError, secrets)
	default:
		return functions.find(f.Name)
	}
}

// unused warns of each process that no function runs.
func (functions Functions) unused(a *app.App, judged settings.Result) []string {
	all := slices.Concat(judged.Functions, judged.Disabled)
	var warnings []string
	for name := range functions {
		switch {
		case slices.ContainsFunc(all, func(f settings.Function) bool { return strings.EqualFold(f.Name, name) }):
		case slices.ContainsFunc(a.Timers, func(t app.Timer) bool { return strings.EqualFold(t.Name, name) }):
		case slices.ContainsFunc(all, func(f settings.Function) bool { return strings.EqualFold(f.RetryFunction.Name, name) }):
			warnings = append(warnings, fmt.Sprintf("the process %s never runs: a retry function runs its owner's process", name))
		default:
			warnings = append(warnings, fmt.Sprintf("the process %s never runs: no folder of that name has a Service Bus or timer trigger", name))
		}
	}
	slices.Sort(warnings)
	return warnings
}
