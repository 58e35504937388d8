// Package check finds what would stop a function app from starting, and the traps
// that would let it start and then misbehave. It runs nothing and dials nothing.
package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/settings"
	"github.com/sbfunc/sbfunc/internal/tool/layout"
)

// Report holds the findings. Each is one line that names the file or setting, and the fix.
type Report struct {
	Errors   []string
	Warnings []string
	// Functions are the enabled ones that run a process, timers included.
	Functions []settings.Function
	// Checked counts the enabled functions of every kind.
	Checked int

	standalone bool // so the rules of the host do not bind the app
	seen       map[string]bool
}

// App checks the app in dir, with its local settings, and compares it with its template's parameters.
func App(dir string) Report { return Against(dir, "") }

// Against is App with the path of another file of parameters, or "" for the app's own.
func Against(dir, parameters string) Report {
	r := Report{seen: map[string]bool{}}
	a, err := app.LoadLocal(dir)
	r.addError(err)
	if a.Env == nil {
		return r // with no settings, every other finding would be a guess
	}
	judged := settings.Load(a, hasAnyProcess)
	r.Checked, r.standalone = len(a.Enabled()), judged.Standalone
	main, err := layout.FindMain(dir)
	r.addError(err)
	source := readProgram(a, main)

	r.checkEscapes(dir)
	hostKnown := r.checkHost(a)
	allKnown := r.checkFunctionFiles(a)
	r.checkHTTP(a, source)
	r.checkTimers(a)
	local := r.readEmulator(dir)
	azure, hasTemplate := r.readTemplate(dir, parameters)
	if !allKnown || !hostKnown {
		return r // the rest would be judged by defaults, and a function's settings and entities would seem to be nobody's
	}

	r.addError(errors.Join(judged.Errors...))
	r.addWarnings(judged.Warnings)
	r.Functions = slices.Concat(judged.Functions, judged.Timers)
	r.checkSends(judged, source)
	r.checkOnLocalBus(a, source.sendsOver(judged, app.Connection.IsLoopback), local)
	if hasTemplate {
		r.checkDeployed(dir, main, azure)
		r.compareEntities(local, azure)
	}
	r.checkDuplicateDetection(source.sends, local, azure)
	entities := described(local, azure.entities)
	for _, f := range a.Enabled() {
		r.checkOtherBindings(f.File(), f.OtherBindings)
	}
	for _, f := range r.Functions {
		r.checkRegistered(f, source)
		r.checkEntityPath(f)
		r.checkRetryFunction(f)
		r.checkTimes(f, a.Host, entities)
		r.checkEntities(f, entities)
		r.checkDeliveryCounts(f, local, judged.Standalone)
	}
	if len(a.Functions)+len(a.HTTP)+len(a.Timers) == 0 && len(r.Errors) == 0 {
		r.fail(`no function.json has a binding of type "serviceBusTrigger": put one in a folder beside host.json`)
	}
	return r
}

// hasAnyProcess stands in for a running handler, which alone knows its Go processes. See checkRegistered.
func hasAnyProcess(string) bool { return true }

// addError adds each line of err, which may be nil.
func (r *Report) addError(err error) {
	for _, line := range lines(err) {
		r.fail("%s", line)
	}
}

func (r *Report) addWarnings(warnings []string) {
	for _, warning := range warnings {
		r.warn("%s", warning)
	}
}

func lines(err error) (all []string) {
	if err == nil {
		return nil
	}
	for line := range strings.Lines(err.Error()) {
		all = append(all, strings.TrimSpace(line))
	}
	return all
}

// lacks warns that a file does not provide for an entity, once for all the reasons that it should.
func (r *Report) lacks(file, path, format string, args ...any) {
	if id := file + " lacks " + key(path); !r.seen[id] {
		r.seen[id] = true
		r.warn(format, args...)
	}
}

func (r *Report) fail(format string, args ...any) { r.add(&r.Errors, fmt.Sprintf(format, args...)) }
func (r *Report) warn(format string, args ...any) { r.add(&r.Warnings, fmt.Sprintf(format, args...)) }

// add adds a finding once, however many functions share it.
func (r *Report) add(findings *[]string, finding string) {
	if !r.seen[finding] {
		r.seen[finding] = true
		*findings = append(*findings, finding)
	}
}
