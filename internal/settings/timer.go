package settings

import (
	"fmt"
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
	if err := CheckUTC(s.app.Env); err != nil && ignored && s.app.HasTimers() {
		s.warn("%v", err)
	}
}

// CheckUTC is for the plans that have no other time zone, and fails if env names one.
func CheckUTC(env app.Env) error {
	setting, zone := env.TimeZone()
	if zone == "" || strings.EqualFold(strings.TrimPrefix(zone, "Etc/"), "UTC") {
		return nil
	}
	return fmt.Errorf("%s is not supported on Flex Consumption or Linux Consumption, where timers run in UTC: remove it, and write each schedule in UTC", setting)
}
