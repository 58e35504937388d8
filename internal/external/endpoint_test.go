package external_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sbfunc/sbfunc/internal/external"
	"github.com/sbfunc/sbfunc/internal/format/redact"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/reply"
	"github.com/sbfunc/sbfunc/trigger"
)

func endpoint(target *url.URL, headers http.Header, retry bool) pipeline.Process {
	return external.Endpoint(target, headers, retry, redact.New(redact.URL(target, headers)))
}

func serve(t *testing.T, handler http.HandlerFunc) *url.URL {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	target, err := url.Parse(server.URL + "/orders")
	if err != nil {
		t.Fatal(err)
	}
	return target
}

func TestRequestIsTheRESTForm(t *testing.T) {
	t.Parallel()
	const body = "\xef\xbb\xbfas sent \xff"
	target := serve(t, func(w http.ResponseWriter, r *http.Request) {
		want := http.Header{
			"Brokerproperties": {`{"MessageId":"m1","TimeToLive":1.5,"DeliveryCount":2}`},
			"Content-Type":     {"text/csv"}, "Content-Length": {"12"}, "User-Agent": {"sbfunc"},
			"Idempotency-Key": {"key-1"}, "Traceparent": {traceparent}, "Tracestate": {"a=b"},
			"X-Api-Key": {"fixed"}, "Note": {`"a\r\nCookie: b"`}, "Count": {"3"},
		}
		if diff := cmp.Diff(want, r.Header); diff != "" || r.Host != "orders.test" || r.Method != http.MethodPost {
			t.Error(r.Method, r.Host, diff)
		}
		w.Header().Set("Content-Type", "image/png")
		w.Header().Set("BrokerProperties", `{"Label":"done","TimeToLive":60,"SessionId":"other"}`)
		w.WriteHeader(http.StatusCreated)
		_, _ = io.Copy(w, r.Body)
	})
	data := &trigger.Data{Body: body, Properties: map[string]any{
		trigger.MessageID: "m1", trigger.ContentType: "text/csv", trigger.DeliveryCount: int64(2), trigger.TimeToLive: 1.5,
		"note": "a\r\nCookie: b", "count": int64(3), "traceparent": "the sender's",
	}}
	forged := []string{
		"Authorization", "cookie", "HOST", "Forwarded", "X-Forwarded-For", "X_Forwarded_For", "X-Real-IP", "Proxy",
		"BrokerProperties", "Idempotency-Key", "idempotency_key", "x-api-key", "X_Api_Key", "Transfer-Encoding", "a: b",
	}
	for _, name := range forged {
		data.Properties[name] = "forged"
	}
	ctx, log := newAttempt(t)
	got, err := endpoint(target, http.Header{"X-Api-Key": {"fixed"}, "Host": {"orders.test"}}, true)(ctx, data)
	want := reply.Message{Body: []byte(body), ContentType: "image/png", Label: "done", TimeToLive: time.Minute}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
	for _, name := range forged {
		if !strings.Contains(log.String(), name) {
			t.Errorf("the log does not say that %s was left out: %s", name, log)
		}
	}
}

func TestStatusDecides(t *testing.T) {
	t.Parallel()
	held := func(d time.Duration) pipeline.Decision {
		return pipeline.Decision{Action: pipeline.Reschedule, Wait: d}
	}
	for _, tc := range []struct {
		status     int
		retryAfter string
		retry      bool
		want       pipeline.Decision
	}{
		{400, "7", true, rejected}, {413, "", true, rejected}, {415, "", true, rejected}, {422, "", true, rejected},
		{401, "", true, retried}, {404, "", true, retried}, {500, "", true, retried}, {307, "", true, retried},
		{429, "7", true, held(7 * time.Second)},
		{503, "Sun, 06 Nov 1994 08:49:37 GMT", true, held(0)},
		{503, "soon", true, retried}, {503, "-1", true, retried},
		{503, "7", false, retried},
	} {
		var calls atomic.Int32
		target := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			calls.Add(1)
			w.Header().Set("Location", "/elsewhere")
			w.Header().Set("Retry-After", tc.retryAfter)
			w.WriteHeader(tc.status)
			fmt.Fprint(w, "no stock", strings.Repeat("é", 5000))
		})
		_, err := endpoint(target, nil, tc.retry)(t.Context(), &trigger.Data{})
		checkFailure(t, err, tc.want, fmt.Sprint("answered ", tc.status), "no stock")
		if calls.Load() != 1 {
			t.Errorf("%d: the endpoint was called %d times", tc.status, calls.Load())
		}
	}
}

func TestBadResponseHeaderDoesNotUndoSuccess(t *testing.T) {
	t.Parallel()
	target := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("BrokerProperties", "{Label}") })
	ctx, log := newAttempt(t)
	if _, err := endpoint(target, nil, true)(ctx, &trigger.Data{}); err != nil || !strings.Contains(log.String(), "not JSON") {
		t.Errorf("error %v, log %s", err, log)
	}
}

func TestBrokenResponsesFail(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancelCause(t.Context())
	defer cancel(nil)
	for _, tc := range []struct {
		want    string
		handler http.HandlerFunc
	}{
		{"more than 16 MiB", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 17<<20)) }},
		{"unexpected EOF", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "5") }},
		{"did not answer: out of time", func(_ http.ResponseWriter, r *http.Request) {
			cancel(errors.New("out of time"))
			<-r.Context().Done()
		}},
	} {
		_, err := endpoint(serve(t, tc.handler), nil, true)(ctx, &trigger.Data{})
		checkFailure(t, err, retried, tc.want)
	}
}

func TestSecretsStayOutOfErrors(t *testing.T) {
	t.Parallel()
	echo := func(r *http.Request) string {
		user, password, _ := r.BasicAuth()
		token := strings.TrimPrefix(r.Header.Get("X-Token"), "Bearer ")
		return fmt.Sprint(r.RequestURI, r.URL.Query(), r.Header, user, password, token, url.QueryEscape(token))
	}
	for name, handler := range map[string]http.HandlerFunc{
		"echo":      func(w http.ResponseWriter, r *http.Request) { http.Error(w, echo(r), http.StatusUnauthorized) },
		"no answer": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"at the cut": func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, strings.Repeat(".", 1018)+r.URL.Query().Get("code"), http.StatusForbidden)
		},
		"bad redirect": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Location", "/%zz?"+r.URL.RawQuery)
			w.WriteHeader(http.StatusFound)
		},
	} {
		target := serve(t, handler)
		target.Path = "/hooks/hush7Kq2Lm9Xw"
		target.RawQuery, target.User = "v=1&code=hush%2Fquery%3D", url.UserPassword("hush-user", "hush-password")
		_, err := endpoint(target, http.Header{"X-Token": {"Bearer hush/token"}}, true)(t.Context(), &trigger.Data{})
		checkFailure(t, err, retried, target.Host)
		if text := err.Error(); strings.Contains(text, "hush") || strings.Contains(text, "aHVzaC") {
			t.Errorf("%s: %s", name, text)
		}
	}
}

func TestOneAttemptIsOnePost(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	process := endpoint(serve(t, func(http.ResponseWriter, *http.Request) {
		if calls.Add(1) == 2 { // on the connection that the first call left open
			panic(http.ErrAbortHandler)
		}
	}), nil, false)
	ctx, _ := newAttempt(t)
	_, first := process(ctx, &trigger.Data{Body: "a"})
	_, second := process(ctx, &trigger.Data{Body: "b"})
	if first != nil || second == nil || calls.Load() != 2 {
		t.Errorf("errors %v and %v after %d posts", first, second, calls.Load())
	}
}

func TestConnectionsAreKept(t *testing.T) {
	t.Parallel()
	const callers, rounds = 32, 4
	var together sync.WaitGroup
	var addresses sync.Map
	process := endpoint(serve(t, func(_ http.ResponseWriter, r *http.Request) {
		addresses.Store(r.RemoteAddr, true)
		together.Done()
		together.Wait()
	}), nil, true)
	for range rounds {
		together.Add(callers)
		var round sync.WaitGroup
		for range callers {
			round.Go(func() {
				if _, err := process(t.Context(), &trigger.Data{}); err != nil {
					t.Error(err)
					together.Done()
				}
			})
		}
		round.Wait()
	}
	connections := 0
	for range addresses.Range {
		connections++
	}
	if connections > 2*callers {
		t.Errorf("%d rounds of %d calls used %d connections", rounds, callers, connections)
	}
}
