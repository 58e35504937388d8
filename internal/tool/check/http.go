package check

import (
	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/settings"
)

// checkHTTP finds the HTTP functions whose requests would not reach the program's http.Handler.
func (r *Report) checkHTTP(a *app.App, p program) {
	r.checkForwarding(a, p)
	router := a.Router()
	for _, f := range a.EnabledHTTP() {
		r.Checked++
		r.addError(f.Err)
		if _, err := a.Host.Template(f.Route); err != nil { // only a warning, since the host knows more patterns
			r.warn("%s: %v: sbfunc dev and handler.HTTPFunctions cannot serve it", f.File(), err)
		}
		if other := router.HiddenBy(f.Name); other != "" {
			r.warn("%s: the function %s takes its requests, since the host tries the routes in the order of the folders' names: rename one, or change a route", f.File(), other)
		}
		if p.usesHandler && !p.servesHTTP {
			r.warn("%s: %s has no HTTP handler, so each request gets 404: pass handler.WithHTTP to handler.Start", f.File(), p.main)
		}
		if !f.Forwardable {
			r.warn(`%s: the host passes a request on only if the one other binding is {"type": "http", "direction": "out"}, so each gets 404: keep just that and the trigger`, f.File())
		}
	}
}

// checkForwarding finds the host's options with which a program that serves HTTP does not start.
// They are only warnings where the source does not show that it does.
func (r *Report) checkForwarding(a *app.App, p program) {
	if a.Host.ExecutablePath == "" {
		return // host.json may not have been read, and has its error
	}
	report := r.warn
	if p.servesHTTP {
		report = r.fail
	}
	for _, fault := range settings.HTTPFaults(a) {
		report("%v", fault)
	}
}
