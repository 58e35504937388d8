package app

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

const plainHost = `{"version": "2.0"}`

func TestHTTPFunctionsAndTimersAreRead(t *testing.T) {
	a, err := Load(write(t, map[string]string{
		"host.json": plainHost,
		"accept/function.json": `{"bindings": [{"Type": "HttpTrigger", "name": "r", "route": "/orders/{id}/", "methods": ["get", "Post"], "authLevel": "Anonymous"},
			{"type": "http", "direction": "Out", "name": "$return"}]}`,
		"mixed/function.json":   `{"disabled": true, "bindings": [{"type": "httpTrigger", "name": "r"}, {"type": "http", "direction": "out", "name": "w"}, {"type": "blob", "name": "b"}]}`,
		"nightly/function.json": `{"bindings": [{"type": "blob", "name": "b"}, {"type": "timerTrigger", "name": "t", "schedule": "%When%", "runOnStartup": "True"}]}`,
	}), NewEnv([]string{"When=0 0 2 * * *"}))
	if err != nil || len(a.Functions) != 0 {
		t.Fatal(a.Functions, err)
	}
	if diff := cmp.Diff([]HTTPFunction{
		{Name: "accept", Route: "orders/{id}", Methods: []string{"GET", "POST"}, AuthLevel: "anonymous", Forwardable: true, OtherBindings: []string{"http"}},
		{Name: "mixed", Disabled: true, Route: "mixed", AuthLevel: "function", OtherBindings: []string{"http", "blob"}},
	}, a.HTTP); diff != "" {
		t.Errorf("HTTP (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff([]Timer{
		{Name: "nightly", Binding: "t", Schedule: "0 0 2 * * *", RunOnStartup: true, UseMonitor: true, OtherBindings: []string{"blob"}},
	}, a.Timers); diff != "" {
		t.Errorf("timers (-want +got):\n%s", diff)
	}
}

func TestAFaultInAnHTTPFunctionOrATimerStaysWithIt(t *testing.T) {
	a, err := Load(write(t, map[string]string{
		"host.json":             `{"version": "2.0", "customHandler": {"enableForwardingHttpRequest": "yes"}}`,
		"admin/function.json":   `{"bindings": [{"type": "httpTrigger", "methods": "get"}]}`,
		"nightly/function.json": `{"bindings": [{"type": "timerTrigger", "schedule": "%When%"}]}`,
	}), nil)
	if err != nil {
		t.Fatal(err)
	}
	faults := fmt.Sprint(a.HTTP[0].Err, a.Timers[0].Err)
	for _, want := range []string{"must be a list", "start with admin", `"yes" is neither`, "add When", `"timerTrigger" binding needs one`} {
		if !strings.Contains(faults, want) {
			t.Errorf("%q is not in:\n%s", want, faults)
		}
	}
}

func TestADisabledFunctionIsReadAsFarAsItCanBe(t *testing.T) {
	a, err := Load(write(t, map[string]string{
		"host.json":       `{"version": "2.0", "functions": ["none"]}`,
		"a/function.json": trigger(`"queueName": "q", "connection": "%Unset%"`),
		"b/function.json": trigger(`"queueName": "%Unset%"`),
	}), NewEnv([]string{"ServiceBus=" + connectionString}))
	if err != nil {
		t.Fatal(err)
	}
	if f := a.Functions[0]; f.Entity.Name != "q" || f.Connection.Namespace != "" {
		t.Errorf("got %+v, want only the entity", f)
	}
	if f := a.Functions[1]; f.Entity.Name != "" || f.Connection.Namespace != "ns.example.net" {
		t.Errorf("got %+v, want only the connection", f)
	}
}

func TestTheRoutePrefixMayBeEmpty(t *testing.T) {
	for keys, want := range map[string]string{``: "api", `"routePrefix": ""`: "", `"routePrefix": null`: "", `"RoutePrefix": "/v1/shop/"`: "v1/shop"} {
		a, err := Load(write(t, map[string]string{"host.json": `{"version": "2.0", "extensions": {"http": {` + keys + `}}}`}), nil)
		if err != nil || a.Host.RoutePrefix != want {
			t.Errorf("%s: got %q, %v; want %q", keys, a.Host.RoutePrefix, err, want)
		}
	}
}

func TestBatchKeysAreJudgedOnlyForABatchFunction(t *testing.T) {
	files := map[string]string{"host.json": `{"version": "2.0", "extensions": {"serviceBus": {"maxMessageBatchSize": 5, "minMessageBatchSize": "few"}}}`}
	a, err := Load(write(t, files), nil)
	if h := a.Host; err != nil || h.MaxBatchSize != 5 || h.MinBatchSize != 1 || h.MaxBatchWait != 30*time.Second {
		t.Errorf("got %+v, %v", h, err)
	}
	files["a/function.json"] = trigger(`"queueName": "q", "cardinality": "many"`)
	if _, err := Load(write(t, files), NewEnv([]string{"ServiceBus=" + connectionString})); !strings.Contains(fmt.Sprint(err), `"few" is not`) {
		t.Errorf("got %v", err)
	}
}

func TestBundle2sOptionsAreOneError(t *testing.T) {
	dir := write(t, map[string]string{"host.json": `{"version": "2.0", "extensions": {"serviceBus": {
		"MessageHandlerOptions": {"maxConcurrentCalls": 1, "autoComplete": false}, "sessionHandlerOptions": {}}}}`})
	_, err := Load(dir, NewEnv([]string{"AzureFunctionsJobHost__extensions__serviceBus__batchOptions__maxMessageCount=5"}))
	if text := fmt.Sprint(err); !strings.Contains(text, "serviceBus.messageHandlerOptions, batchOptions: ") || strings.Contains(text, "\n") {
		t.Errorf("got %v", err)
	}
}

func TestHowRequestsArePassedOn(t *testing.T) {
	for keys, want := range map[string]Host{
		`"customHandler": {"enableForwardingHttpRequest": true}`:  {ForwardHTTP: true, RoutePrefix: "api"},
		`"customHandler": {"enableProxyingHttpRequest": "True"}`:  {ProxyHTTP: true, RoutePrefix: "api"},
		`"configurationProfile": "mcp-custom-handler"`:            {ProxyHTTP: true, HasOwnRoutes: true},
		`"customHandler": {"http": {"routes": [{"route": "a"}]}}`: {HasOwnRoutes: true, RoutePrefix: "api"},
	} {
		a, err := Load(write(t, map[string]string{"host.json": `{"version": "2.0", ` + keys + `}`}), nil)
		if h := a.Host; err != nil || h.ProxyHTTP != want.ProxyHTTP || h.ForwardHTTP != want.ForwardHTTP || h.HasOwnRoutes != want.HasOwnRoutes || h.RoutePrefix != want.RoutePrefix {
			t.Errorf("%s: got %+v, %v", keys, h, err)
		}
	}
}

func TestBindingsThatTheHostRefuses(t *testing.T) {
	for _, test := range []struct{ folder, trigger, other, want string }{
		{"f", `"name": "orderMessage2", "direction": "In"`, `"name": "$return", "direction": "out"`, ""},
		{"order_f-2", `"name": "m"`, `"name": "b", "direction": "inout"`, ""},
		{"f", `"name": "order_message"`, `"name": "b"`, `the host refuses "order_message"`},
		{"f", `"name": "order-message"`, `"name": "b"`, `the host refuses "order-message"`},
		{"f", `"name": " m"`, `"name": "b"`, `the host refuses " m"`},
		{"f", `"name": "m"`, `"name": "2nd"`, `the host refuses "2nd"`},
		{"f", `"name": "m"`, `"direction": "out"`, `the "blob" binding needs one`},
		{"f", `"name": "m"`, `"name": "M"`, "two bindings are called"},
		{"f", `"name": "$return"`, `"name": "b"`, "can be called $return"},
		{"f", `"name": "m", "direction": "in."`, `"name": "b"`, `direction: the host refuses "in."`},
		{"f", `"name": "m", "direction": "out"`, `"name": "b"`, "cannot be an output"},
		{"f", `"name": "m"`, `"name": "b"}, {"type": "queueTrigger", "name": "q"`, "has one trigger"},
		{"orders.v2", `"name": "m"`, `"name": "b"`, "refuses the folder's name"},
		{"Host", `"name": "m"`, `"name": "b"`, "refuses the folder's name"},
	} {
		for _, kind := range []string{`"serviceBusTrigger", "queueName": "q"`, `"timerTrigger", "schedule": "* * * * *"`, `"httpTrigger"`} {
			a, err := Load(write(t, map[string]string{
				"host.json":                    plainHost,
				test.folder + "/function.json": `{"bindings": [{"type": ` + kind + `, ` + test.trigger + `}, {"type": "blob", ` + test.other + `}]}`,
			}), NewEnv([]string{"ServiceBus=" + connectionString}))
			for _, f := range a.HTTP {
				err = f.Err
			}
			for _, timer := range a.Timers {
				err = timer.Err
			}
			if (err == nil) != (test.want == "") || !strings.Contains(fmt.Sprint(err), test.want) {
				t.Errorf("%s, %+v: got %v", kind, test, err)
			}
		}
	}
}

func TestATimersRetryBlock(t *testing.T) {
	for _, test := range []struct {
		block string
		want  TimerRetry
		fault string
	}{
		{`"strategy": "fixedDelay", "maxRetryCount": 2, "delayInterval": "00:00:10"`, TimerRetry{2, 10 * time.Second, 10 * time.Second}, ""},
		{`"strategy": "exponentialBackoff", "maxRetryCount": -1, "minimumInterval": "00:00:01", "maximumInterval": "00:01:00"`, TimerRetry{-1, time.Second, time.Minute}, ""},
		{`"strategy": "fixedDelay", "maxRetryCount": 2`, TimerRetry{Count: 2}, "retry.delayInterval: the host needs it"},
		{`"strategy": "often", "maxRetryCount": 2`, TimerRetry{Count: 2}, `write "fixedDelay"`},
	} {
		a, _ := Load(write(t, map[string]string{
			"host.json":       plainHost,
			"t/function.json": `{"retry": {` + test.block + `}, "bindings": [{"type": "timerTrigger", "name": "t", "schedule": "* * * * *"}]}`,
		}), nil)
		if got := a.Timers[0]; got.Retry != test.want || (got.Err == nil) != (test.fault == "") || !strings.Contains(fmt.Sprint(got.Err), test.fault) {
			t.Errorf("%s: got %+v, %v", test.block, got.Retry, got.Err)
		}
	}
}
