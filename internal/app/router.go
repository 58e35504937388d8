package app

import (
	"net/url"
	"slices"
	"strings"

	"github.com/sbfunc/sbfunc/internal/format/route"
)

// Router chooses a request's function as the host does: the first, by name, whose route and method match.
type Router []routed

type routed struct {
	HTTPFunction
	template *route.Template
}

// Template returns a function's route with the prefix. The host knows more patterns than this can read.
func (h Host) Template(functionRoute string) (*route.Template, error) {
	return route.Parse(h.RoutePrefix + "/" + functionRoute)
}

// Router leaves out each function that is disabled, has a fault, or has a route that cannot be read.
func (a *App) Router() (r Router) {
	for _, f := range a.EnabledHTTP() {
		if template, err := a.Host.Template(f.Route); err == nil && f.Err == nil {
			r = append(r, routed{f, template})
		}
	}
	// The host compares names in upper case, so an underscore comes after every letter.
	slices.SortStableFunc(r, func(f, g routed) int { return strings.Compare(strings.ToUpper(f.Name), strings.ToUpper(g.Name)) })
	return r
}

// Choose also returns the values of the route's parameters.
func (r Router) Choose(method string, u *url.URL) (f HTTPFunction, values map[string]string, ok bool) {
	return r.choose(method, route.Path(u))
}

func (r Router) choose(method, path string) (f HTTPFunction, values map[string]string, ok bool) {
	for _, f := range r {
		if len(f.Methods) > 0 && !slices.Contains(f.Methods, strings.ToUpper(method)) {
			continue
		}
		if values, ok := f.template.Match(path); ok {
			return f.HTTPFunction, values, true
		}
	}
	return HTTPFunction{}, nil, false
}

// Has reports whether any request could be given to the function.
func (r Router) Has(function string) bool {
	return slices.ContainsFunc(r, func(f routed) bool { return f.Name == function })
}

// HiddenBy returns a function that takes this one's requests, if it seems to be left with none.
func (r Router) HiddenBy(function string) (other string) {
	i := slices.IndexFunc(r, func(f routed) bool { return f.Name == function })
	if i < 0 {
		return ""
	}
	methods := r[i].Methods
	if len(methods) == 0 {
		methods = []string{"ANY"} // which only another function without a list takes
	}
	for _, method := range methods {
		for _, path := range r[i].template.Examples() {
			chosen, _, _ := r.choose(method, path)
			if other = chosen.Name; other == function {
				return ""
			}
		}
	}
	return other
}
