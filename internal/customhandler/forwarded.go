package customhandler

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"runtime/debug"
	"slices"
	"strings"

	"go.opentelemetry.io/otel/propagation"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/pipeline"
)

// Forwarded sorts what arrives on the handler's one port, in an app whose HTTP
// functions have the host pass on requests from outside.
type Forwarded struct {
	// Invocations are the routes of [NewHandler]. No request from outside reaches them.
	Invocations http.Handler
	// Handler serves the paths under Prefix. It may be nil.
	Handler http.Handler
	Prefix  string
	Router  app.Router
	Attempt pipeline.Request
	// LengthMeansOutside holds where the host forwards requests, which it never does in chunks,
	// and sends each invocation in chunks. Under Core Tools an invocation has a length too.
	LengthMeansOutside bool
}

func (f Forwarded) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	rest, prefixed := cutPrefix(r.URL.Path, f.Prefix)
	outside := f.fromOutside(r)
	couldBeInvocation := !outside && (f.Prefix == "" || rest == "")
	switch {
	case prefixed && f.Handler != nil && !hasDotSegment(rest) && !couldBeInvocation:
		f.serve(w, r)
	case !outside:
		f.Invocations.ServeHTTP(w, r)
	default:
		f.Attempt.Logger().WarnContext(r.Context(), "request refused: it came from outside, and no HTTP handler serves its path", "path", r.URL.Path)
		http.NotFound(w, r)
	}
}

// proxiedHeader is set by the host on each request that it proxies, and on no invocation.
const proxiedHeader = "X-Ms-Invocation-Id"

// fromOutside tells a caller's request from an invocation. The path cannot: when the host
// forwards, it decodes the path twice, and so itself turns /api/..%5Corders into /orders.
//
// A forwarded request has no mark, but keeps its caller's Host and a proxy's X-Forwarded-For.
// A caller with no proxy in between could forge the first, and is then known by its length.
// Under Core Tools it is not, but there any caller may run any function through /admin.
func (f Forwarded) fromOutside(r *http.Request) bool {
	host, port, _ := net.SplitHostPort(r.Host)
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	addressedToUs := local != nil && port == fmt.Sprint(local.Port) && message.IsLoopback(host)
	viaHost := r.Header["X-Azure-Functions-Hostversion"] != nil
	return r.Header[proxiedHeader] != nil || r.Header["X-Forwarded-For"] != nil || !addressedToUs || r.URL.RawPath != "" ||
		f.LengthMeansOutside && viaHost && r.ContentLength >= 0
}

// cutPrefix ignores case, as the host's routes do.
func cutPrefix(path, prefix string) (rest string, ok bool) {
	if prefix == "" {
		return path, true
	}
	n := 1 + len(prefix)
	if len(path) < n || !strings.EqualFold(path[:n], "/"+prefix) {
		return "", false
	}
	return path[n:], len(path) == n || path[n] == '/'
}

// hasDotSegment finds a path that a router would clean, and redirect out of the prefix.
func hasDotSegment(path string) bool {
	return slices.ContainsFunc(strings.Split(path, "/"), func(s string) bool { return s == "." || s == ".." })
}

func (f Forwarded) serve(w http.ResponseWriter, r *http.Request) {
	ctx := propagation.TraceContext{}.Extract(r.Context(), propagation.HeaderCarrier(r.Header))
	ctx = withChoice(ctx, f.Router, r)
	response := &watchedResponse{ResponseWriter: w}
	defer func() {
		value := recover()
		if value == nil {
			return
		}
		if err, _ := value.(error); !errors.Is(err, http.ErrAbortHandler) {
			f.Attempt.Logger().ErrorContext(ctx, "the HTTP handler panicked", "method", r.Method, "path", r.URL.Path,
				"invocationId", r.Header.Get(invocationIDHeader), "error", fmt.Sprint(value), "stack", string(debug.Stack()))
			if !response.started {
				clear(w.Header())
				http.Error(w, "internal server error", http.StatusInternalServerError)
				return
			}
		}
		panic(http.ErrAbortHandler) // so that half a response does not pass for a whole one
	}()
	f.Handler.ServeHTTP(response, r.WithContext(pipeline.NewContext(ctx, f.Attempt)))
}

// watchedResponse knows whether it is too late to answer 500.
type watchedResponse struct {
	http.ResponseWriter
	started bool
}

func (w *watchedResponse) WriteHeader(status int) {
	w.started = w.started || status >= http.StatusOK
	w.ResponseWriter.WriteHeader(status)
}

func (w *watchedResponse) Write(p []byte) (int, error) {
	w.started = true
	return w.ResponseWriter.Write(p)
}

func (w *watchedResponse) Flush() {
	w.started = true
	_ = http.NewResponseController(w.ResponseWriter).Flush() // the next Write reports a caller that has gone
}

func (w *watchedResponse) Unwrap() http.ResponseWriter { return w.ResponseWriter }
