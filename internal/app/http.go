package app

import (
	"cmp"
	"errors"
	"strings"
)

// HTTPFunction is a folder whose function.json has an HTTP trigger.
type HTTPFunction struct {
	Name     string
	Disabled bool

	// Route follows the route prefix, and has no slash at either end. It defaults to Name.
	Route     string
	Methods   []string // in upper case; none means all
	AuthLevel string   // in lower case; the default is function
	// Forwardable says that the only other binding is an HTTP output. The host
	// passes on the request itself for no other function.
	Forwardable bool

	// OtherBindings are the types of the bindings beside the trigger, such as http.
	OtherBindings []string
	// Err is what is wrong with the function. As in the host, it stops no other.
	Err error
}

// File returns the function's function.json, relative to the app.
func (f HTTPFunction) File() string { return functionFile(f.Name) }

func newHTTPFunction(folder folder, host Host, env Env) HTTPFunction {
	s := folder.trigger
	f := HTTPFunction{
		Name:          folder.name,
		Disabled:      folder.disabled,
		Route:         strings.Trim(read(s, "route", folder.name, env.Expand), "/"),
		AuthLevel:     strings.ToLower(cmp.Or(s.values.Get("authLevel"), "function")),
		Forwardable:   len(folder.others) == 1 && folder.others[0].is("type", "http") && folder.others[0].is("direction", "out"),
		OtherBindings: folder.otherTypes(),
	}
	for _, method := range s.list("methods") {
		f.Methods = append(f.Methods, strings.ToUpper(method))
	}
	if s.values.Get("methods") != "" {
		s.fail("methods", errors.New(`must be a list, such as ["get", "post"]`))
	}
	if route := strings.ToLower(f.Route); strings.HasPrefix(route, "admin") || strings.HasPrefix(route, "runtime") {
		s.fail("route", errors.New("the host keeps the routes that start with admin or runtime for itself: choose another"))
	}
	f.Err = errors.Join(append(s.errs, folder.refusal, host.httpErr)...)
	return f
}
