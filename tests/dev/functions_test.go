package dev_test

import (
	"bytes"
	"net/http"
	"strings"
	"testing"

	"github.com/sbfunc/sbfunc/internal/tool/localhost/payload"
	"github.com/sbfunc/sbfunc/tests/fixture/script"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

const (
	httpFunction = `{"bindings": [{"type": "httpTrigger", "name": "r", "route": "orders", "methods": ["post"]}, {"type": "http", "direction": "out", "name": "w"}]}`
	yearlyTimer  = `{"bindings": [{"type": "timerTrigger", "name": "t", "schedule": "0 0 0 1 1 *", "runOnStartup": true}]}`
)

func TestTheFunctionsPortOpensWhenTheAppNeedsIt(t *testing.T) {
	t.Parallel()
	s := stack.Start(t, stack.App{
		Host: map[string]any{"customHandler.description.defaultExecutablePath": "bin/handler", "customHandler.enableProxyingHttpRequest": true},
		Files: map[string]string{
			"go.mod":              "module app\n\ngo 1.26\n",
			"cmd/handler/main.go": handlerSource(`fmt.Println("asked for", r.URL.Path)`),
		},
	})
	if s.HTTPURL != "" {
		t.Fatalf("the port is open at %s, and no function needs it", s.HTTPURL)
	}
	stack.WriteFile(t, s.Dir, "accept/function.json", httpFunction)
	_, url, _ := strings.Cut(s.AwaitLine("dev: serving HTTP functions"), "url=")
	s.AwaitLine("dev: restarted")
	post(t, url+"/api/orders", "{}", http.StatusOK)
	s.AwaitLine("handler: asked for /api/orders")
	s.Stop()

	stack.WriteFile(t, s.Dir, "report/function.json", yearlyTimer)
	stack.WriteFile(t, s.Dir, "never/function.json", strings.Replace(yearlyTimer, "0 0 0 1 1 *", "yearly", 1))
	s = stack.StartIn(t, s.Dir)
	s.AwaitLine("ERROR", "function=never", "is not a schedule")
	s.AwaitLine("Function", "never does not run")
	s.AwaitLine("Function", "accept serves POST at "+s.HTTPURL+"/api/orders")
	s.AwaitLine("the timer's run succeeded", "function=report")
	post(t, s.HTTPURL+"/admin/functions/report", "{}", http.StatusAccepted)
	s.AwaitLines(2, "handler: asked for /report")

	taken := takenAddress(t)
	wantRefusal(t, s.Dir, []string{"dev", "--functions-http", taken}, "cannot listen on "+taken, "pass --functions-http")
	wantRefusal(t, s.Dir, []string{"dev", "--functions-http", "0.0.0.0:0"}, "not a loopback address")
}

func TestNoSpellingOfAPathRunsAMessageFunction(t *testing.T) {
	t.Parallel()
	for _, key := range []string{"enableProxyingHttpRequest", "enableForwardingHttpRequest"} {
		for platform, coreTools := range map[string]string{"Azure": "", "Core Tools": "true"} {
			t.Run(key+" as on "+platform, func(t *testing.T) {
				t.Parallel()
				s := stack.Start(t, stack.App{
					Host:      map[string]any{"customHandler." + key: true},
					Settings:  map[string]string{"FUNCTIONS_CORETOOLS_ENVIRONMENT": coreTools},
					Functions: []stack.Function{{Name: "process", Entity: stack.Requests}, {Name: "api", Entity: "other"}},
					Files:     map[string]string{"accept/function.json": strings.Replace(httpFunction, `"orders"`, `"{*rest}"`, 1)},
				})
				_, handlerAddress, _ := strings.Cut(s.AwaitLine("msg=listening"), "address=")
				hosts, forwards := []string{"shop.example", handlerAddress}, key == "enableForwardingHttpRequest"
				if forwards && coreTools != "" {
					hosts = hosts[:1] // with the handler's own address, such a request is an invocation to the byte
				}
				invocation := assertNoPathRunsAFunction(t, s, hosts, forwards)

				post(t, "http://"+handlerAddress+"/process", invocation, http.StatusOK) // so the body was not what stopped them
				s.Send(stack.Requests, script.Script{}.Message("genuine"))
				s.AwaitRuns("genuine", 1)
			})
		}
	}
}

// assertNoPathRunsAFunction returns the body that it sent.
func assertNoPathRunsAFunction(t *testing.T, s *stack.Stack, hosts []string, forwards bool) string {
	invocation, err := payload.Trigger{Function: "process", Binding: "message", Binary: true}.Manual("m")
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{
		"/process", "/api", "/API/", "/api/process", "/api/../process", "/api/..%2Fprocess", "/api//process", "//process",
		"/api/%252e%252e/process", "/api/..%5Cprocess", "/api/x/..%5C..%5CPROCESS", "/api/..%5Capi",
	} {
		for _, host := range hosts {
			for _, length := range []int64{int64(len(invocation)), -1} {
				request, err := http.NewRequest(http.MethodPost, s.HTTPURL+path, bytes.NewReader(invocation))
				if err != nil {
					t.Fatal(err)
				}
				request.Host, request.ContentLength = host, length
				response, err := http.DefaultTransport.RoundTrip(request)
				if err != nil {
					t.Fatal(err)
				}
				failsInTheHost := forwards && length < 0 && response.StatusCode == http.StatusInternalServerError
				if response.Body.Close(); response.StatusCode != http.StatusNotFound && !failsInTheHost {
					t.Errorf("%s for %s, with the length %d: %s, want 404", path, host, length, response.Status)
				}
			}
		}
	}
	if runs := s.Runs(""); len(runs) > 0 {
		t.Errorf("a request from outside ran %+v", runs)
	}
	return string(invocation)
}
