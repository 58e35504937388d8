package check

import (
	"strings"
	"time"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/settings"
	"github.com/sbfunc/sbfunc/internal/tool/localhost/schedule"
)

// checkTimers finds the timers that would never run.
func (r *Report) checkTimers(a *app.App) {
	if _, err := schedule.Zone(a.Env); err != nil && a.HasTimers() {
		r.warn("%v", err)
	}
	for _, t := range a.Timers {
		if t.Disabled {
			continue
		}
		r.Checked++
		r.addError(t.Err)
		r.checkOtherBindings(t.File(), t.OtherBindings)
		switch s, err := schedule.Parse(t.Schedule); {
		case t.Schedule == "": // its error is above
		case err != nil:
			r.fail("%s: schedule: %v", t.File(), err)
		case s.Next(time.Now()).IsZero() && !t.RunOnStartup:
			r.warn("%s: the schedule %q has no run in the next five years: check its day, month and weekday", t.File(), t.Schedule)
		case strings.Contains(t.Schedule, ":"):
			r.warn(`%s: the schedule %q is a time span, which works only on an App Service plan: write it like "0 */5 * * * *"`, t.File(), t.Schedule)
		}
	}
}

// checkTimeZone warns of a zone in either set of settings, since the template's plan is Flex Consumption.
func (r *Report) checkTimeZone(local, deployed *app.App) {
	for _, env := range []app.Env{local.Env, deployed.Env} {
		if err := settings.CheckUTC(env); err != nil && deployed.HasTimers() {
			r.warn("%v", err)
		}
	}
}
