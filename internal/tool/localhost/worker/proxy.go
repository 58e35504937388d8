package worker

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"

	"github.com/google/uuid"
)

// Proxy streams a request to the handler under the given path, and its answer back, as the
// host does with enableProxyingHttpRequest. After an error, nothing has been written to out.
func (w *Worker) Proxy(out http.ResponseWriter, r *http.Request, path string, timeout time.Duration) (status int, err error) {
	r.Body = io.NopCloser(r.Body) // so that it can go to the next process, if this one has died
	err = w.call(timeout, func(p *process) (failure error) {
		proxy := httputil.ReverseProxy{
			Transport:     p.client.Transport,
			FlushInterval: -1,
			ErrorLog:      slog.NewLogLogger(w.log.Handler(), slog.LevelError),
			Rewrite: func(pr *httputil.ProxyRequest) {
				pr.Out.URL, pr.Out.Host = &url.URL{Scheme: "http", Host: strings.TrimPrefix(p.url, "http://"), Path: path, RawQuery: r.URL.RawQuery}, ""
				pr.SetXForwarded()
				id := uuid.NewString()
				pr.Out.Header.Set("X-Ms-Invocation-Id", id)
				pr.Out.Header.Set("X-Azure-Functions-InvocationId", id)
				pr.Out.Header.Set("X-Azure-Functions-HostVersion", hostVersion)
			},
			ModifyResponse: func(response *http.Response) error {
				status = response.StatusCode
				return nil
			},
			ErrorHandler: func(_ http.ResponseWriter, _ *http.Request, err error) {
				failure = &url.Error{Op: r.Method, URL: path, Err: err}
			},
		}
		proxy.ServeHTTP(out, r)
		return failure
	})
	return status, err
}
