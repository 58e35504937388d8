package customhandler_test

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/customhandler"
	"github.com/sbfunc/sbfunc/internal/pipeline"
)

const refused = "404 page not found\n"

func say(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, text+" "+strings.TrimSpace(r.URL.Path+" "+r.PathValue("id")))
	}
}

// The ways in which the host sends a request.
func withLength(r *http.Request) { r.Header.Set("X-Azure-Functions-HostVersion", "4") }
func chunked(r *http.Request)    { withLength(r); r.ContentLength = -1 }
func forwarded(r *http.Request)  { withLength(r); r.Host = "shop.example" }
func proxied(r *http.Request)    { chunked(r); r.Header.Set("x-ms-invocation-id", "1") }

type exchange struct {
	path string
	from func(*http.Request)
	want string
}

func assertAnswers(t *testing.T, f customhandler.Forwarded, exchanges []exchange) {
	t.Helper()
	f.Invocations, f.Attempt = say("invoked"), pipeline.NewRequest(pipeline.Destination{}, slog.New(slog.DiscardHandler), nil)
	server := httptest.NewServer(f)
	defer server.Close()
	for i, test := range exchanges {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL+test.path, strings.NewReader("{}"))
		if err != nil {
			t.Fatal(err)
		}
		test.from(request)
		response, err := server.Client().Do(request)
		if err != nil {
			t.Fatal(err)
		}
		got, _ := io.ReadAll(response.Body)
		if response.Body.Close(); string(got) != test.want {
			t.Errorf("request %d, for %s: got %q, want %q", i, test.path, got, test.want)
		}
	}
}

func TestWhereEachRequestGoes(t *testing.T) {
	always := []exchange{
		{"/orders", chunked, "invoked /orders"},
		{"/api", chunked, "invoked /api"},
		{"/api", forwarded, "served /api"},
		{"/api", proxied, "served /api"},
		{"/API/orders", forwarded, "served /API/orders"},
		{"/api//orders", forwarded, "served /api//orders"},
		{"/apiary", forwarded, refused},
		{"/orders", forwarded, refused},
		{"/orders", proxied, refused},
		{"//orders", forwarded, refused},
		{"/api/../orders", forwarded, refused},
		{"/api/%2e%2e%2forders", forwarded, refused},
		{"/%6frders", chunked, refused},
		{"/orders", func(r *http.Request) { chunked(r); r.Host = "shop.example" }, refused},
		{"/orders", func(r *http.Request) { chunked(r); r.Header.Set("X-Forwarded-For", "192.0.2.1") }, refused},
	}
	t.Run("where invocations come in chunks", func(t *testing.T) {
		assertAnswers(t, customhandler.Forwarded{Handler: say("served"), Prefix: "api", LengthMeansOutside: true},
			append(always, exchange{"/orders", withLength, refused}))
	})
	t.Run("where they may have a length", func(t *testing.T) {
		assertAnswers(t, customhandler.Forwarded{Handler: say("served"), Prefix: "api"},
			append(always, exchange{"/orders", withLength, "invoked /orders"}))
	})
	t.Run("with no prefix", func(t *testing.T) {
		assertAnswers(t, customhandler.Forwarded{Handler: say("served")}, []exchange{
			{"/orders", chunked, "invoked /orders"},
			{"/orders", proxied, "served /orders"},
			{"/", proxied, "served /"},
		})
	})
}

func TestARequestReachesTheFunctionThatTheHostChose(t *testing.T) {
	a := &app.App{Host: app.Host{RoutePrefix: "api"}, HTTP: []app.HTTPFunction{
		{Name: "get", Route: "orders/{id}", Methods: []string{"GET"}},
		{Name: "Numbered", Route: "orders/{id:int}"},
		{Name: "orphan", Route: "orphan"},
		{Name: "rest", Route: "{*path}"},
	}}
	functions := customhandler.HTTPFunctions{"get": say("get"), "numbered": say("numbered"), "rest": say("rest")}
	assertAnswers(t, customhandler.Forwarded{Handler: functions, Prefix: "api", Router: a.Router()}, []exchange{
		{"/api/orders/7", proxied, "numbered /api/orders/7 7"},
		{"/API/Orders/7/", proxied, "numbered /API/Orders/7/ 7"},
		{"/api/orders/abc", proxied, "rest /api/orders/abc"},
		{"/api/orders%2F7", forwarded, "rest /api/orders/7"},
		{"/api/orphan", proxied, refused},
	})
}
