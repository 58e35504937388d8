package check

import (
	"fmt"
	"strings"
	"time"

	"github.com/sbfunc/sbfunc/internal/app"
)

// maxBatchWait is the longest maxBatchWaitTime with which the extension starts.
const maxBatchWait = 150 * time.Second

// hostOptions are host.json with the app settings that override it.
type hostOptions struct {
	file object
	env  app.Env
}

func overrideName(path string) string {
	return "AzureFunctionsJobHost__" + strings.ReplaceAll(path, ".", "__")
}

// get returns the value at a dotted path as text, or "".
func (o hostOptions) get(path string) string {
	if value := o.env.Get(overrideName(path)); value != "" || o.file.at(path) == nil {
		return value
	}
	return fmt.Sprint(o.file.at(path))
}

// checkServiceBusOptions finds what makes the host receive otherwise than host.json seems to say.
func (r *Report) checkServiceBusOptions(a *app.App, file object) {
	options := hostOptions{file, a.Env}
	if on, _ := app.ParseBool(options.get("concurrency.dynamicConcurrencyEnabled")); on {
		r.warn("host.json: with dynamicConcurrencyEnabled the host ignores maxConcurrentCalls and maxConcurrentSessions, and may deliver more messages than the handler has slots for: remove it")
	}

	// The extension refuses this whether or not a function takes batches.
	if a.Host.MaxBatchWait > maxBatchWait && !r.standalone {
		r.fail("host.json: maxBatchWaitTime is %s, and the host does not start with more than %q: shorten it", a.Host.MaxBatchWait, timeSpan(maxBatchWait))
	}
}
