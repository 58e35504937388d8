package check

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/format/spelling"
)

const (
	serviceBusTrigger = "serviceBusTrigger"
	httpTrigger       = "httpTrigger"
	timerTrigger      = "timerTrigger"
)

// checkFunctionFiles reads every function.json, since a slip can hide a function from the app.
// It reports false if an error has done that.
func (r *Report) checkFunctionFiles(a *app.App) (allKnown bool) {
	allKnown = true
	names, _ := fs.Glob(os.DirFS(a.Dir), "*/function.json") // the pattern is well formed
	for _, name := range names {
		file := readObject(filepath.Join(a.Dir, name))
		bindings, _ := file["bindings"].([]any)
		has := func(kind string) bool {
			return slices.ContainsFunc(bindings, func(b any) bool { return strings.EqualFold(asObject(b).text("type"), kind) })
		}
		schema := functionSchema
		if has(serviceBusTrigger) {
			schema.advice = map[string]string{"retry": "Service Bus triggers have no retry policy, so set SBFUNC_RETRY_ON_ERROR"}
		}
		r.checkKeys(name, "", file, schema)
		before := len(r.Errors)
		for _, binding := range bindings {
			r.checkBinding(name, asObject(binding), file.isTrue("disabled"))
		}
		switch faulty := len(bindings) == 0 || len(r.Errors) > before; {
		case faulty:
			allKnown = allKnown && slices.ContainsFunc([]string{serviceBusTrigger, httpTrigger, timerTrigger}, has)
		case !slices.ContainsFunc(bindings, func(b any) bool { return isTrigger(asObject(b)) }):
			r.warn("%s: no binding is a trigger, so the function never runs: check each binding's type", name)
		}
	}
	return allKnown
}

func isTrigger(binding object) bool {
	return strings.HasSuffix(strings.ToLower(binding.text("type")), "trigger")
}

func (r *Report) checkBinding(file string, binding object, disabled bool) {
	kind := binding.text("type")
	switch nearest, near := spelling.Nearest(kind, []string{serviceBusTrigger, httpTrigger, timerTrigger}); {
	case strings.EqualFold(kind, serviceBusTrigger):
		r.checkServiceBusTrigger(file, binding)
	case strings.EqualFold(kind, httpTrigger):
		r.checkKeys(file, "", binding, httpSchema)
	case strings.EqualFold(kind, timerTrigger):
		r.checkKeys(file, "", binding, timerSchema)
	case near:
		r.fail("%s: there is no binding of type %q: did you mean %q?", file, kind, nearest)
	default:
		r.checkKeys(file, "", binding, bindingSchema)
		if isTrigger(binding) && !disabled {
			r.warn("%s: the handler serves only Service Bus, HTTP and timer triggers, so each run of this %.40q gets 404: move the function to another app", file, kind)
		}
	}
}

func (r *Report) checkServiceBusTrigger(file string, binding object) {
	r.checkKeys(file, "", binding, triggerSchema)
	if !strings.EqualFold(binding.text("dataType"), "binary") {
		r.warn(`%s: dataType is not binary, so the host alters bodies and lets a JSON body overwrite the message's properties: set "dataType": "binary"`, file)
	}
	if binding.text("connection") == "" {
		r.warn(`%s: with no connection, the app may not scale up from zero: set "connection" to the name of the app setting`, file)
	}
	switch cardinality := strings.ToLower(binding.text("cardinality")); {
	case !slices.Contains([]string{"", "one", "many"}, cardinality):
		r.warn(`%s: %.40q is not a cardinality: write "many" for batches, or remove it`, file, cardinality)
	case cardinality != "many" && binding.at("maxMessageBatchSize") != nil:
		r.warn(`%s: maxMessageBatchSize has no effect on single messages: add "cardinality": "many", or remove it`, file)
	}
}

// checkOtherBindings warns of the bindings beside a trigger, since a process can neither read nor fill one.
func (r *Report) checkOtherBindings(file string, types []string) {
	for _, kind := range types {
		fix := "use that service's SDK in the process, and remove the binding"
		if strings.EqualFold(kind, "serviceBus") {
			fix = "call handler.Send or set SBFUNC_REPLY, and remove the binding"
		}
		r.warn("%s: the handler ignores the %.40q binding, so nothing passes through it: %s", file, kind, fix)
	}
}
