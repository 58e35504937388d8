package localhost

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/format/route"
	"github.com/sbfunc/sbfunc/internal/tool/localhost/worker"
)

const maxRequestBody = 100 << 20

// droppedHeaders are those that .NET files under a request's content. The host
// copies none of them, and then sets the type and length itself.
var droppedHeaders = []string{
	"Allow", "Content-Disposition", "Content-Encoding", "Content-Language", "Content-Length",
	"Content-Location", "Content-MD5", "Content-Range", "Expires", "Last-Modified",
}

// whyNotPassedOn is nil for a function whose request the host passes on.
// For any other, the real host posts a JSON description of the request instead.
func whyNotPassedOn(f app.HTTPFunction, host app.Host) error {
	switch {
	case !host.PassesRequestsOn():
		return errors.New(`the local host runs only requests that are passed on: set "enableProxyingHttpRequest": true under customHandler in host.json`)
	case !f.Forwardable:
		return fmt.Errorf("the local host runs only requests that are passed on: give %s one HTTP trigger, one HTTP output and no other binding", f.File())
	}
	return nil
}

// Functions serves what the real host's port does: the HTTP functions, and [Admin].
// Like Core Tools, it asks for no key. current returns the running host, or nil.
func Functions(current func() *Host) http.Handler {
	admin := Admin(current)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		path := route.Path(r.URL)
		if h := current(); h == nil {
			http.Error(w, notRunning, http.StatusServiceUnavailable)
		} else if strings.HasPrefix(path, "/admin/") {
			admin.ServeHTTP(w, r)
		} else {
			h.serve(w, r, path)
		}
	})
}

func (h *Host) serve(w http.ResponseWriter, r *http.Request, path string) {
	f, _, ok := h.router.Choose(r.Method, r.URL)
	if !ok {
		http.Error(w, "no enabled HTTP function has this route and method", http.StatusNotFound)
		return
	}
	log := h.log.With("function", f.Name, "method", r.Method, "path", path)
	if r.ContentLength > maxRequestBody {
		http.Error(w, fmt.Sprintf("the body is over %d MiB", maxRequestBody>>20), http.StatusRequestEntityTooLarge)
		return
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxRequestBody)
	w.Header()["Content-Type"] = nil // or the server guesses one
	var status int
	err := whyNotPassedOn(f, h.config)
	switch {
	case err != nil:
	case h.config.ProxyHTTP:
		status, err = h.handler.Proxy(w, r, path, h.config.FunctionTimeout)
	default:
		status, err = h.forward(w, r)
	}
	if err != nil {
		log.Error("host: the request failed", "cause", err)
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	log.Info("host: answered", "status", status)
}

// forward sends a copy of the request, as the host does with enableForwardingHttpRequest.
func (h *Host) forward(w http.ResponseWriter, r *http.Request) (status int, err error) {
	request := worker.Request{Method: r.Method, Target: route.Forwarded(r.URL), Host: r.Host, Header: r.Header.Clone()}
	for _, name := range droppedHeaders {
		request.Header.Del(name)
	}
	switch {
	case r.ContentLength < 0:
		return 0, errors.New("the host cannot forward a body that has no Content-Length: send one, or set enableProxyingHttpRequest in host.json")
	case r.ContentLength == 0:
		request.Header.Del("Content-Type")
	}
	if request.Body, err = io.ReadAll(r.Body); err != nil {
		return 0, fmt.Errorf("cannot read the body: %w", err)
	}
	response, err := h.handler.Forward(request, h.config.FunctionTimeout)
	if err != nil {
		return 0, err
	}
	maps.Copy(w.Header(), response.Header)
	w.WriteHeader(response.Status)
	_, _ = w.Write(response.Body) // the caller may have gone
	return response.Status, nil
}
