package check

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/sbfunc/sbfunc/internal/app"
)

const (
	// BundleRange is the versions of the extension bundle that the handler works with.
	BundleRange = "[4.*, 5.0.0)"
	// Endless is .NET's infinite time span, and the only negative one that the extension takes.
	Endless = "-00:00:00.001"

	// maxBatchWait is the longest maxBatchWaitTime with which the extension starts.
	maxBatchWait = 150 * time.Second
	// A sessionIdleTimeout over longIdle is slow unless the slots still start briskSessions a second.
	longIdle, briskSessions = 5 * time.Second, 10
)

// oldBundle matches a version range that starts below 4.
var oldBundle = regexp.MustCompile(`^[\[(]?\s*[0-3]\b`)

// checkServiceBusOptions finds what makes an app with a Service Bus trigger receive otherwise than host.json seems to say.
func (r *Report) checkServiceBusOptions(a *app.App, file object) {
	host := a.Host
	r.checkTimeSpan(file, "extensions.serviceBus.maxAutoLockRenewalDuration", Endless)
	r.checkTimeSpan(file, "extensions.serviceBus.sessionIdleTimeout", Endless)
	r.checkTimeSpan(file, "extensions.serviceBus.maxBatchWaitTime", "")

	switch {
	case host.BundleVersion == "":
		r.warn("host.json: extensionBundle.version is missing, so the host has no Service Bus trigger: set it to %q", BundleRange)
	case oldBundle.MatchString(host.BundleVersion):
		r.warn("host.json: extensionBundle.version %q allows a retired bundle, which may not send the reply address: set it to %q", host.BundleVersion, BundleRange)
	}
	if host.MaxAutoLockRenewal < host.FunctionTimeout {
		r.warn("host.json: maxAutoLockRenewalDuration (%s) is shorter than functionTimeout, so processes and holds are cut off before it ends: set it to %q, for no limit",
			host.MaxAutoLockRenewal, Endless)
	}
	if slices.ContainsFunc(a.Enabled(), func(f app.Function) bool { return f.Sessions }) {
		r.checkSessionTurnover(host)
	}
	if r.standalone {
		return
	}

	dynamic := cmp.Or(a.Env.Get("AzureFunctionsJobHost__concurrency__dynamicConcurrencyEnabled"), fmt.Sprint(file.at("concurrency.dynamicConcurrencyEnabled")))
	if on, _ := app.ParseBool(dynamic); on {
		r.warn("host.json: with dynamicConcurrencyEnabled the host ignores maxConcurrentCalls and maxConcurrentSessions, and may deliver more messages than the handler has slots for: remove it")
	}
	if host.PrefetchCount > 0 {
		r.warn("host.json: prefetchCount is %d, but a prefetched message's lock is not renewed, so it can run twice: set it to 0", host.PrefetchCount)
	}
	// The extension refuses this whether or not a function takes batches.
	if host.MaxBatchWait > maxBatchWait {
		r.fail("host.json: maxBatchWaitTime is %s, and the host does not start with more than %q: shorten it", host.MaxBatchWait, timeSpan(maxBatchWait))
	}
}

// checkSessionTurnover warns where sessions with a message or two each would queue for a slot.
func (r *Report) checkSessionTurnover(host app.Host) {
	const fix = `set "sessionIdleTimeout": "00:00:01" and "maxConcurrentSessions": 64 in extensions.serviceBus`
	switch idle, slots := host.SessionIdleTimeout, host.MaxConcurrentSessions; {
	case idle < 0:
		r.warn("host.json: an empty session keeps its slot for ever, so only %d sessions ever run: %s", slots, fix)
	case idle > longIdle && float64(slots)/idle.Seconds() < briskSessions:
		r.warn("host.json: an empty session keeps its slot for %s, so at most %d sessions start in that time and the others wait: %s", idle, slots, fix)
	}
}
