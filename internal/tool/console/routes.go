package console

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/sbfunc/sbfunc/internal/tool/messages"
)

// A request is one that the guard has admitted.
type request struct {
	*http.Request
	w        http.ResponseWriter
	function *function // the one that the path names, if any
}

// isPoll reports whether the page's script is asking, and not a person.
func (r request) isPoll() bool { return r.Header.Get("Sbfunc-Poll") != "" }

// press names one press of a form's button, and is the same for both halves of a double click.
// The script gives each visit to a page a name. Without one, press returns 0.
func (r request) press() key {
	if !r.PostForm.Has("visit") {
		return 0
	}
	return keyOf(r.URL.Path + "?" + r.PostForm.Encode())
}

func (r request) redirect(to string) (*page, error) {
	http.Redirect(r.w, r.Request, to, http.StatusSeeOther)
	return nil, nil
}

// A route returns the page to show, or nil if it has answered by itself.
type route func(request) (*page, error)

func (c *Console) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /static/{name}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, web, "web/static/"+r.PathValue("name"))
	})
	for pattern, route := range map[string]route{
		"GET /{$}":      c.overview,
		"GET /frame":    c.frameOnly,
		"GET /find":     c.find,
		"GET /jobs":     c.activity,
		"GET /jobs/{j}": c.showJob,
		"GET /":         notFound,

		"GET /functions/{function}/dead":              c.deadLetters,
		"GET /functions/{function}/waiting":           c.waiting,
		"GET /functions/{function}/retrying":          c.retrying,
		"GET /functions/{function}/{list}/{position}": c.showMessage,

		// A link cannot carry the token, so a file is asked for with a form.
		"POST /functions/{function}/{list}/{position}/body": c.downloadBody,
		"POST /functions/{function}/download":               c.download,

		"POST /listings/{key}/stop":   c.stopListing,
		"POST /listings/{key}/forget": c.forgetListing,

		"GET /functions/{function}/send":                  c.writable(c.sendForm),
		"POST /functions/{function}/send":                 c.writable(c.send),
		"GET /functions/{function}/dead/{position}/edit":  c.writable(c.editForm),
		"POST /functions/{function}/dead/{position}/edit": c.writable(c.edit),
		"POST /functions/{function}/resubmit":             c.writable(c.planResubmit("Resubmit")),
		"POST /functions/{function}/skip":                 c.writable(c.planResubmit("Skip")),
		"POST /functions/{function}/delete":               c.writable(c.planDelete),
		"POST /jobs/{j}/confirm":                          c.writable(c.confirmJob),
		"POST /jobs/{j}/cancel":                           c.writable(c.cancelJob),
	} {
		mux.Handle(pattern, c.serve(route))
	}
	return c.guard.screen(mux)
}

func (c *Console) serve(route route) http.HandlerFunc {
	return func(w http.ResponseWriter, plain *http.Request) {
		r := request{Request: plain, w: w}
		if err := c.guard.admit(w, plain); err != nil {
			showLocked(r, err)
			return
		}
		var p *page
		var err error
		if r.function, err = c.named(r.PathValue("function")); err == nil {
			p, err = route(r)
		}
		if err != nil {
			p = errorPage(r, err)
		}
		if p != nil {
			c.show(r, p)
		}
	}
}

// named returns nil for no name.
func (c *Console) named(name string) (*function, error) {
	functions, _ := c.app()
	if i := slices.IndexFunc(functions, func(f *function) bool { return f.Name == name }); i >= 0 {
		return functions[i], nil
	}
	if name == "" {
		return nil, nil
	}
	return nil, refuse(http.StatusNotFound, "This console has no function %.100q.", name)
}

func (c *Console) writable(route route) route {
	if !c.options.ReadOnly {
		return route
	}
	return func(request) (*page, error) {
		return nil, refuse(http.StatusForbidden, "This console is read-only. To change anything, start it without --read-only.")
	}
}

func notFound(request) (*page, error) {
	return nil, refuse(http.StatusNotFound, "There is no page at this address.")
}

// A refusal is a fault of the request. Any other error of a route is the bus's, and may pass.
type refusal struct {
	status int
	text   string
}

func refuse(status int, format string, args ...any) error {
	return refusal{status, fmt.Sprintf(format, args...)}
}

func (r refusal) Error() string { return r.text }

func errorPage(r request, err error) *page {
	p := &page{template: "error", Data: err}
	if r.function != nil {
		p.Tab = cmp.Or(r.PathValue("list"), "dead")
	}
	refused, isRefusal := errors.AsType[refusal](err)
	switch {
	case isRefusal:
		if p.Title, p.status = "That cannot be done", refused.status; p.status == http.StatusNotFound {
			p.Title = "Not found"
		}
	case errors.Is(err, messages.ErrNoMessage):
		p.Title, p.status = "The message was not found", http.StatusNotFound
	default:
		p.Title, p.status, p.Live = "Cannot read from the bus", http.StatusBadGateway, r.Method == http.MethodGet
	}
	return p
}
