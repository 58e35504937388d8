package check

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/format/duration"
)

// checkHost reports whether host.json could be read.
func (r *Report) checkHost(a *app.App) bool {
	for _, name := range []string{"local.settings.json", "local.settings.sample.json"} {
		r.checkKeys(name, "", readObject(filepath.Join(a.Dir, name)), localSettingsSchema)
	}
	if runtime := a.Env.Get("FUNCTIONS_WORKER_RUNTIME"); runtime != "" && !strings.EqualFold(runtime, "custom") {
		r.warn("FUNCTIONS_WORKER_RUNTIME is %q, but this app is a custom handler: set it to custom", runtime)
	}

	file := readObject(filepath.Join(a.Dir, "host.json"))
	if file == nil {
		return false
	}
	r.checkKeys("host.json", "", file, hostSchema)
	r.checkTimeSpan(file, "functionTimeout", "-1")
	r.checkSampling(asObject(file.at("logging.applicationInsights.samplingSettings")))

	if file.text("version") != "2.0" {
		r.fail(`host.json: the host starts only with "version": "2.0": write that, with the quotes`)
	}
	if a.Host.ExecutablePath == "" {
		r.fail(`host.json: customHandler.description.defaultExecutablePath is missing: set it to "bin/handler"`)
	}
	if len(a.Functions) > 0 {
		r.checkServiceBusOptions(a, file)
	}
	return true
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
		r.warn(`host.json: under load, sampling drops the log lines that say why a function failed: add "Trace" to logging.applicationInsights.samplingSettings.excludedTypes`)
	}
}
