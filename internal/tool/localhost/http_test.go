package localhost_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/internal/tool/localhost"
)

// echo is the fake handler's answer to a forwarded request: a redirect that describes it.
func echo(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	w.Header().Set("Location", "/elsewhere")
	w.WriteHeader(http.StatusFound)
	fmt.Fprintf(w, "%s %s%s length=%d body=%s encoding=%s ids=%d marked=%t", r.Method, r.Host, r.RequestURI,
		r.ContentLength, body, r.Header.Get("Content-Encoding"), len(r.Header.Values("X-Azure-Functions-InvocationId")), r.Header.Get("X-Ms-Invocation-Id") != "")
}

func (r *rig) httpFunction(name, trigger string, more ...string) {
	r.write(name+"/function.json", `{"bindings": [{"type": "httpTrigger", "Name": "request", `+trigger+`}, {"type": "http", "direction": "out", "name": "response"}`+strings.Join(more, "")+`]}`)
}

func TestHTTPFunctions(t *testing.T) {
	r := newRig(t, broker.Config{})
	r.httpFunction("get", `"route": "orders/{id}", "methods": ["get"]`)
	r.httpFunction("plain", `"direction": "in"`)
	r.httpFunction("off", `"direction": "in"`)
	r.httpFunction("broken", `"route": "{id"`)
	r.httpFunction("mixed", `"direction": "in"`, `, {"type": "blob", "name": "b"}`)
	host := r.start(hostJSON+"customHandler__enableForwardingHttpRequest=true", hostJSON+"extensions__http__routePrefix=v1", "AzureWebJobs.off.Disabled=true")
	r.count(`msg="host: the function will not run" function=broken`, 1)

	for _, test := range []struct {
		method, target string
		body           io.Reader
		want           string
	}{
		{"GET", "/V1/Orders/7?a=1&a=2", nil, "302 GET example.com/V1/Orders/7?a=1,2 length=0 body= encoding= ids=2"},
		{"PUT", "/v1/plain", strings.NewReader("abc"), "302 PUT example.com/v1/plain length=3 body=abc encoding="},
		{"PUT", "/v1/plain", io.MultiReader(strings.NewReader("chunked")), "500 the host cannot forward a body that has no Content-Length"},
		{"GET", "/v1/orders/..%5C..%5Cf", nil, "302 GET example.com/f "},
		{"POST", "/v1/orders/7", nil, "404"},
		{"GET", "/api/plain", nil, "404"},
		{"GET", "/v1/off", nil, "404"},
		{"GET", "/v1/../plain", nil, "404"},
		{"GET", "/v1/mixed", nil, "500 the local host runs only requests that are passed on: give mixed/function.json"},
	} {
		request, response := httptest.NewRequest(test.method, test.target, test.body), httptest.NewRecorder()
		request.Header = http.Header{"Echo": {"true"}, "Content-Encoding": {"gzip"}, "X-Azure-Functions-Invocationid": {"forged"}}
		localhost.Functions(func() *localhost.Host { return host }).ServeHTTP(response, request)
		if got := fmt.Sprint(response.Code, " ", response.Body); !strings.HasPrefix(got, test.want) {
			t.Errorf("%s %s: got %q, want %q", test.method, test.target, got, test.want)
		}
	}
}

func TestAProxiedRequestArrivesAsItWasSent(t *testing.T) {
	r := newRig(t, broker.Config{})
	r.httpFunction("all", `"route": "{*rest}"`)
	host := r.start(hostJSON+"customHandler__enableProxyingHttpRequest=true", hostJSON+"customHandler__enableForwardingHttpRequest=true")

	request, response := httptest.NewRequest(http.MethodPut, "/api/..%5Cf?a=1&a=2", io.MultiReader(strings.NewReader("chunked"))), httptest.NewRecorder()
	request.Header = http.Header{"Echo": {"true"}, "Content-Encoding": {"gzip"}, "X-Azure-Functions-Invocationid": {"forged"}}
	localhost.Functions(func() *localhost.Host { return host }).ServeHTTP(response, request)

	got := fmt.Sprint(response.Code, " ", response.Body)
	if !strings.HasPrefix(got, "302 PUT 127.0.0.1:") || !strings.HasSuffix(got, "/api/..%5Cf?a=1&a=2 length=-1 body=chunked encoding=gzip ids=1 marked=true") {
		t.Errorf("got %q", got)
	}
}
