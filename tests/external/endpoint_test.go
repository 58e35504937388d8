package external_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

func TestEndpointSeesEachAttemptUnderOneKey(t *testing.T) {
	t.Parallel()
	requests := make(chan http.Header, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests <- r.Header
		if !strings.Contains(r.Header.Get("BrokerProperties"), `"DeliveryCount":3`) {
			w.Header().Set("Retry-After", "0")
			http.Error(w, fmt.Sprint("busy: ", r.URL, r.Header["Authorization"]), http.StatusServiceUnavailable)
		}
	}))
	defer server.Close()
	s := start(t, map[string]string{
		"SBFUNC_URL":         server.URL + "/orders?code=hush-query",
		"SBFUNC_URL_HEADERS": "Authorization: Bearer hush-token; X-Tenant: ours",
		"SBFUNC_RETRY_DELAY": "5m", // longer than the test waits, so Retry-After must win
	})

	m := message("same-id", "order")
	maps.Copy(m.ApplicationProperties, map[string]any{
		"Authorization": "Bearer forged", "x-tenant": "forged", "Idempotency-Key": "forged", "Cookie": "forged",
		"note": "a\r\nX-Admin: true", "count": int32(3), "price": 3.0,
	})
	keys := map[string]int{}
	for range 2 {
		s.Send(stack.Requests, m)
		s.Receive(stack.DefaultReplies)
		for range 3 {
			header := <-requests
			keys[header.Get("Idempotency-Key")]++
			for name, want := range map[string]string{
				"Authorization": "Bearer hush-token", "X-Tenant": "ours", "Cookie": "", "X-Admin": "",
				"note": `"a\r\nX-Admin: true"`, "count": "3", "price": "3.0",
			} {
				if got := strings.Join(header.Values(name), ","); got != want {
					t.Errorf("header %s is %q, want %q", name, got, want)
				}
			}
			if got := header.Get("traceparent"); !strings.Contains(got, traceID) {
				t.Errorf("traceparent is %q", got)
			}
		}
	}
	for _, attempts := range keys {
		if attempts != 3 {
			t.Errorf("two messages of three attempts had the keys %v", keys)
		}
	}
	s.AwaitLines(4, "answered 503", "busy")
	if lines := s.Lines("hush"); len(lines) > 0 {
		t.Errorf("the log has a secret: %q", lines)
	}
}

func TestRetryAfterDoesNotTurnRetryOn(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(http.StatusTooManyRequests)
	}))
	defer server.Close()
	s := stack.Start(t, stack.App{Handler: stack.Stock, Settings: map[string]string{"SBFUNC_URL": server.URL}})
	s.Send(stack.Requests, message("m1", ""))
	checkDeadLetter(t, s, "m1", "ProcessFailed", "answered 429")
}
