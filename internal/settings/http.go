package settings

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sbfunc/sbfunc/internal/app"
)

// HTTPFaults returns what would keep requests from a program's HTTP handler, or let
// their paths meet those of its other functions. A program with such a handler does not start with any.
func HTTPFaults(a *app.App) (faults []error) {
	served := a.EnabledHTTP()
	// The host marks each request that it proxies, so there no path needs to be kept apart.
	if len(served) == 0 || a.Host.ProxyHTTP {
		return nil
	}
	if !a.Host.ForwardHTTP {
		return []error{errors.New(`host.json: the host does not pass HTTP requests on, so none is served: set "enableProxyingHttpRequest": true in customHandler`)}
	}
	prefix := a.Host.RoutePrefix
	if prefix == "" {
		faults = append(faults, errors.New("host.json: extensions.http.routePrefix is empty, so a request could have a message function's path: set it, such as to api, or set enableProxyingHttpRequest"))
	}
	invoked := slices.ContainsFunc(a.Enabled(), func(f app.Function) bool { return strings.EqualFold(f.Name, prefix) }) ||
		slices.ContainsFunc(a.Timers, func(t app.Timer) bool { return !t.Disabled && strings.EqualFold(t.Name, prefix) })
	for _, f := range served {
		if invoked && (f.Route == "" || strings.HasPrefix(f.Route, "{*")) { // such a route also matches the prefix alone
			faults = append(faults, fmt.Errorf("%s: its route covers the path of the function %q, which is named like the routePrefix: rename that folder", f.File(), prefix))
		}
	}
	return faults
}
