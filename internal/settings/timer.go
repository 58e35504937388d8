package settings

import (
	"runtime"
	"strings"

	"github.com/sbfunc/sbfunc/internal/app"
)

// addTimer judges a timer as a function with no message: nothing is retried, replied
// to or dead-lettered, so the app's settings for those do not reach it.
func (s scope) addTimer(t app.Timer, v Values, hasGoProcess bool) {
	if t.Disabled {
		return
	}
	// The app's command or endpoint expects messages, and would be sent empty ones.
	if !s.own("COMMAND") {
		v.Command = ""
	}
	if !s.own("URL") {
		v.URL = ""
	}
	if !hasGoProcess && strings.TrimSpace(v.Command+v.URL) == "" {
		s.warn("%s has no process, so each run of the timer fails: add %q to handler.Functions, or set %[3]s_COMMAND or %[3]s_URL", t.File(), t.Name, s.prefix)
		return
	}
	v = Values{
		MaxConcurrent: v.MaxConcurrent, Timeout: v.Timeout, LogLevel: v.LogLevel, SendConnection: v.SendConnection,
		Command: v.Command, URL: v.URL, URLHeaders: v.URLHeaders,
	}
	f := s.function(app.Function{Name: t.Name, Binding: t.Binding}, v)
	f.Timer, f.MaxAutoLockRenewal = true, app.Unlimited
	f.SendConnection = s.sendConnection(v, onlyConnection(s.app))
	s.checkProcess(f, v, hasGoProcess)
	s.result.Timers = append(s.result.Timers, f)
}

// checkTimeZone warns of a zone that the plan ignores. Azure names the plan in WEBSITE_SKU.
func (s scope) checkTimeZone() {
	sku := s.app.Env.Get("WEBSITE_SKU")
	ignored := strings.EqualFold(sku, "FlexConsumption") || strings.EqualFold(sku, "Dynamic") && runtime.GOOS == "linux"
	if setting, zone := s.app.Env.TimeZone(); ignored && zone != "" && s.app.HasTimers() {
		s.warn("%s", IgnoredTimeZone(setting))
	}
}

// IgnoredTimeZone is the warning for a time zone setting on a plan that has only UTC.
func IgnoredTimeZone(setting string) string {
	return setting + " is not supported on Flex Consumption or Linux Consumption, where timers run in UTC: remove it, and write each schedule in UTC"
}
