package scaffold

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sbfunc/sbfunc/internal/app"
)

// route is an HTTP function's route.
type route struct {
	Method     string // empty for all
	template   string // orders/{id:int}
	Path       string // /api/orders/{id:int}
	Example    string // /api/orders/1
	Parameters []parameter
}

// parameter is one of a route's, with its value in the example.
type parameter struct{ Name, Value string }

var methods = []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}

// newRoute reads a route such as "POST orders/{id}" for a new function of a.
func newRoute(a *app.App, f Function) (route, error) {
	if f.HTTP == "" {
		return route{}, nil
	}
	r, err := parseRoute(a.Host, f.HTTP)
	if err != nil {
		return route{}, err
	}
	return r, checkNotHidden(a, app.HTTPFunction{Name: f.Name, Route: r.template, Methods: strings.Fields(r.Method)})
}

func parseRoute(host app.Host, text string) (r route, _ error) {
	fields := strings.Fields(text)
	if len(fields) == 2 {
		r.Method, fields = strings.ToUpper(fields[0]), fields[1:]
	}
	if len(fields) != 1 || r.Method != "" && !slices.Contains(methods, r.Method) {
		return route{}, fmt.Errorf("write a route with no spaces, alone or after one of the methods %s", strings.Join(methods, ", "))
	}
	// The whole path is accepted too, since that is what a caller sees.
	prefix := path.Join("/", host.RoutePrefix)
	r.template = strings.Trim(strings.TrimPrefix(fields[0], prefix+"/"), "/")
	if slices.ContainsFunc(strings.Split(r.template, "/"), func(s string) bool { return strings.Trim(s, ".") == "" }) {
		return route{}, fmt.Errorf("no request has the path %q: write one such as orders/{id}", fields[0])
	}
	template, err := host.Template(r.template)
	if err != nil {
		return route{}, err
	}
	r.Path, r.Example = path.Join(prefix, r.template), prefix
	if examples := template.Examples(); len(examples) > 0 {
		r.Example = examples[0]
	}
	values, _ := template.Match(r.Example)
	for _, name := range template.Names() {
		r.Parameters = append(r.Parameters, parameter{name, values[name]})
	}
	return r, nil
}

// checkNotHidden refuses a function that would get no request, or would leave another with none.
func checkNotHidden(a *app.App, added app.HTTPFunction) error {
	const order = "since the host tries the routes in the order of the functions' names: choose another name, route or method"
	with := *a
	with.HTTP = append(slices.Clone(a.HTTP), added)
	router := with.Router()
	if other := router.HiddenBy(added.Name); other != "" {
		return fmt.Errorf("the function %s already serves such requests, %s", other, order)
	}
	for _, other := range a.HTTP {
		if router.HiddenBy(other.Name) == added.Name {
			return fmt.Errorf("it would take the requests that the function %s already serves, %s", other.Name, order)
		}
	}
	return nil
}
