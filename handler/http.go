package handler

import (
	"net/http"

	"github.com/sbfunc/sbfunc/internal/customhandler"
	"github.com/sbfunc/sbfunc/internal/program"
)

// WithHTTP has h serve the app's HTTP functions. It gets each request with its real
// path, such as /api/orders, once the host has checked its route, method and key. A
// panic in h is a 500 and a log line. [Send] and [Logger] work with a request's context.
//
// Pass [HTTPFunctions], unless one function hands every path to a router of your own. The
// host ignores letter case and a slash at the end, and most routers do not.
//
// host.json needs enableProxyingHttpRequest. The older enableForwardingHttpRequest
// works too, with a routePrefix that is not empty.
func WithHTTP(h http.Handler) Option {
	if functions, ok := h.(HTTPFunctions); ok {
		h = customhandler.HTTPFunctions(functions) // so that start-up can compare the names with the folders
	}
	return func(o *program.Options) { o.HTTP = h }
}

// HTTPFunctions maps the folder of each HTTP function to its handler, for [WithHTTP].
// A request goes to the function that the host chose for it, by the route and the methods
// in function.json. [http.Request.PathValue] returns the route's parameters.
//
// It may be wrapped in middleware. A request that did not come through [WithHTTP] gets 404.
type HTTPFunctions map[string]http.HandlerFunc

// ServeHTTP calls the handler of the request's function.
func (functions HTTPFunctions) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	customhandler.HTTPFunctions(functions).ServeHTTP(w, r)
}
