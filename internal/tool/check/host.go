package check

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/format/duration"
)

const (
	bundleRange = "[4.*, 5.0.0)"
	// endless is .NET's infinite time span, and the only negative one that the extension takes.
	endless = "-00:00:00.001"
)

// oldBundle matches a version range that starts below 4.
var oldBundle = regexp.MustCompile(`^[\[(]?\s*[0-3]\b`)

func (r *Report) checkHost(a *app.App) {
	for _, name := range []string{"local.settings.json", "local.settings.sample.json"} {
		r.checkKeys(name, "", readObject(filepath.Join(a.Dir, name)), localSettingsSchema)
	}
	if runtime := a.Env.Get("FUNCTIONS_WORKER_RUNTIME"); runtime != "" && !strings.EqualFold(runtime, "custom") {
		r.warn("FUNCTIONS_WORKER_RUNTIME is %q, but this app is a custom handler: set it to custom", runtime)
	}

	file := readObject(filepath.Join(a.Dir, "host.json"))
	if file == nil {
		return
	}
	r.checkKeys("host.json", "", file, hostSchema)
	r.checkTimeSpan(file, "functionTimeout", "-1")
	r.checkTimeSpan(file, "extensions.serviceBus.maxAutoLockRenewalDuration", endless)
	r.checkTimeSpan(file, "extensions.serviceBus.sessionIdleTimeout", endless)
	r.checkTimeSpan(file, "extensions.serviceBus.maxBatchWaitTime", "")
	r.checkSampling(asObject(file.at("logging.applicationInsights.samplingSettings")))

	r.checkServiceBusOptions(a, file)

	host := a.Host
	if file.text("version") != "2.0" {
		r.fail(`host.json: the host starts only with "version": "2.0": write that, with the quotes`)
	}
	if host.ExecutablePath == "" {
		r.fail(`host.json: customHandler.description.defaultExecutablePath is missing: set it to "bin/handler"`)
	}
	switch {
	case host.BundleVersion == "":
		r.warn("host.json: extensionBundle.version is missing, so the host has no Service Bus trigger: set it to %q", bundleRange)
	case oldBundle.MatchString(host.BundleVersion):
		r.warn("host.json: extensionBundle.version %q allows a retired bundle, which may not send the reply address: set it to %q", host.BundleVersion, bundleRange)
	}
	if host.PrefetchCount > 0 && !r.standalone {
		r.warn("host.json: prefetchCount is %d, but a prefetched message's lock is not renewed, so it can run twice: set it to 0", host.PrefetchCount)
	}
	if host.MaxAutoLockRenewal < host.FunctionTimeout {
		r.warn("host.json: maxAutoLockRenewalDuration (%s) is shorter than functionTimeout, so processes and holds are cut off before it ends: set it to %q, for no limit",
			host.MaxAutoLockRenewal, endless)
	}
}

// checkTimeSpan refuses the spellings of a duration that sbfunc reads and the host does not.
func (r *Report) checkTimeSpan(file object, key, noLimit string) {
	text := file.text(key)
	d, err := duration.Parse(text)
	switch {
	case text == noLimit, err != nil && text != "-1": // loading the app reports a value that is no duration
	case strings.HasPrefix(text, "-") && noLimit == "":
		r.fail("host.json: %s: the host refuses %q: it must not be negative", key, text)
	case strings.HasPrefix(text, "-"):
		if !strings.HasPrefix(text, "-1.00:00:00") || noLimit != "-1" {
			r.fail("host.json: %s: the host refuses %q: for no limit, write %q", key, text, noLimit)
		}
	case d > 0 && !strings.Contains(text, ":"):
		r.fail("host.json: %s: the host cannot read %q: write %q", key, text, timeSpan(d))
	}
}

// timeSpan writes d, in whole seconds, as .NET does.
func timeSpan(d time.Duration) string {
	clock := time.Time{}.Add(d).Format(time.TimeOnly)
	if days := int(d / (24 * time.Hour)); days > 0 {
		return fmt.Sprintf("%d.%s", days, clock)
	}
	return clock
}

func (r *Report) checkSampling(sampling object) {
	off := strings.EqualFold(fmt.Sprint(sampling.at("isEnabled")), "false")
	if !off && !strings.Contains(strings.ToLower(sampling.text("excludedTypes")), "trace") {
		r.warn(`host.json: under load, sampling drops the log lines that say why a message failed: add "Trace" to logging.applicationInsights.samplingSettings.excludedTypes`)
	}
}
