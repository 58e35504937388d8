package check

import "testing"

// wholeApp adds an HTTP function and a timer to plainApp, with a program that serves them.
var wholeApp = []edit{
	{host, `"customHandler": {`, `"customHandler": {"enableForwardingHttpRequest": true,`},
	{web, "", `{"bindings": [{"type": "httpTrigger", "direction": "in", "name": "req", "route": "orders/{id}", "methods": ["post"]},
		{"type": "http", "direction": "out", "name": "res"}]}`},
	{timer, "", `{"bindings": [{"type": "timerTrigger", "direction": "in", "name": "timer", "schedule": "0 0 2 * * *"}]}`},
	{"go.mod", "", "module example.com/shop // the app\n"},
	{source, "", `package main

import (
	"example.com/shop/api"
	"github.com/sbfunc/sbfunc/handler"
)

func main() {
	handler.Start(handler.Functions{"orders": process, "nightly": report}, handler.WithHTTP(api.Routes()))
}`},
	{"api/api.go", "", `package api

import (
	"os"

	sb "github.com/sbfunc/sbfunc/handler"
)

const Orders = "orders"

func accept() { sb.Send(ctx, "in", message) }`},
}

func TestTriggersAndBindings(t *testing.T) {
	const output = `"binary"}, {"type": "serviceBus", "direction": "out", "name": "out", "queueName": "a"}`
	cases{
		"nothing wrong":   {},
		"only timers":     {edits: []edit{{file: function}, {file: web}, set(`"SBFUNC_SEND_CONNECTION": "Bus"`)}},
		"nowhere to send": {[]edit{{file: function}}, []string{"warning: api/api.go:11 sends to …SBFUNC_SEND_CONNECTION"}},

		"not forwarded": {[]edit{{host, `Request": true`, `Request": false`}}, []string{`error: host.json: …"enableProxyingHttpRequest": true`}},
		"not forwarded, to a built handler": {
			[]edit{{host, `Request": true`, `Request": false`}, {file: source}}, []string{`warning: host.json: …"enableProxyingHttpRequest": true`},
		},
		"proxied, with no prefix": {edits: []edit{{host, "enableForwarding", "enableProxying"}, {host, `"http": {}`, `"http": {"routePrefix": ""}`}}},
		"no prefix":               {[]edit{{host, `"http": {}`, `"http": {"routePrefix": ""}`}}, []string{`error: …routePrefix is empty`}},
		"a function named like the prefix": {
			[]edit{{host, `"http": {}`, `"http": {"routePrefix": "Orders"}`}, {web, "orders/{id}", "{*path}"}}, []string{`error: …rename that folder`},
		},
		"no HTTP output": {[]edit{{web, `"out"`, `"in"`}}, []string{`warning: web/function.json: …each gets 404`}},
		"a bad route":    {[]edit{{web, "{id}", "{id"}}, []string{`warning: web/function.json: the route "api/orders/{id"…`}},
		"a hidden route": {
			[]edit{{"all/function.json", "", `{"bindings": [{"type": "httpTrigger", "name": "r", "route": "{*path}"}, {"type": "http", "direction": "out", "name": "w"}]}`}},
			[]string{`warning: web/function.json: the function all takes its requests…`},
		},
		"a reserved route":  {[]edit{{web, "orders/", "admin/"}}, []string{`error: web/function.json: route: …choose another`}},
		"a slip in its key": {[]edit{{web, "methods", "method"}}, []string{`warning: …did you mean "methods"?`}},

		"a bad schedule":          {[]edit{{timer, "0 0 2", "0 0 25"}}, []string{`error: nightly/function.json: schedule: …"0 0 25 * * *" is not a schedule`}},
		"a timer with no process": {[]edit{{source, `"nightly"`, `"daily"`}}, []string{`warning: nightly/function.json: …gets 404: add it to handler.Functions, or set SBFUNC_NIGHTLY_COMMAND`}},
		"a timer's command":       {edits: []edit{{source, `"nightly"`, `"daily"`}, set(`"SBFUNC_NIGHTLY_COMMAND": "true"`)}},
		"a timer's timeout":       {[]edit{set(`"SBFUNC_NIGHTLY_TIMEOUT": "1h"`)}, []string{`warning: nightly: SBFUNC_TIMEOUT (1h0m0s) is never reached…`}},
		"no schedule":             {[]edit{{timer, "0 0 2 * * *", ""}}, []string{`error: …the trigger needs one`}},
		"an unset schedule":       {[]edit{{timer, "0 0 2 * * *", "%When%"}}, []string{`error: …add When`}},
		"a day that never is":     {[]edit{{timer, "2 * *", "2 30 2"}}, []string{`warning: …has no run`}},
		"a Windows time zone":     {[]edit{set(`"WEBSITE_TIME_ZONE": "Tokyo Standard Time"`)}, []string{`warning: WEBSITE_TIME_ZONE is …timers run in UTC`}},
		"a time span":             {[]edit{{timer, "0 0 2 * * *", "01:00:00"}}, []string{`warning: …App Service plan`}},
		"a disabled bad timer":    {edits: []edit{{timer, "0 0 2", "0 0 25"}, set(`"AzureWebJobs.nightly.Disabled": true`)}},
		"a slip in its type":      {[]edit{{timer, "timerTrigger", "timeTrigger"}}, []string{`error: …did you mean "timerTrigger"?`}},

		"no trigger":          {[]edit{{timer, "timerTrigger", "timer"}}, []string{`warning: …no binding is a trigger`}},
		"another trigger":     {[]edit{{timer, "timerTrigger", "queueTrigger"}}, []string{`warning: …"queueTrigger" gets 404`}},
		"another, turned off": {edits: []edit{{timer, "timerTrigger", "queueTrigger"}, {timer, `{"bindings"`, `{"disabled": true, "bindings"`}}},
		"an output binding":   {[]edit{{function, `"binary"}`, output}}, []string{`warning: orders/function.json: …call handler.Send`}},
		"a timer's blob":      {[]edit{{timer, `}]`, `}, {"type": "blob", "direction": "out", "name": "b"}]`}}, []string{`warning: …ignores the "blob" binding`}},

		"a binding's name": {[]edit{{function, `"message"`, `"order_message"`}}, []string{`error: orders/function.json: name: the host refuses…`}},
		"a direction":      {[]edit{{timer, `"in"`, `"in."`}}, []string{`error: nightly/function.json: direction: the host refuses…`}},

		"a bad cardinality": {[]edit{{function, `"name"`, `"cardinality": "batch", "name"`}}, []string{`warning: …"batch" is not a cardinality`}},
		"an idle batch size": {
			[]edit{{function, `"name"`, `"maxMessageBatchSize": 10, "name"`}}, []string{`warning: …add "cardinality": "many"`},
		},

		"one entity's connection": {edits: []edit{{local, secret, secret + ";EntityPath=in"}}},
		"one entity's connection, and a send": {
			[]edit{{local, secret, secret + ";EntityPath=in"}, {"api/api.go", `"in"`, `"sessions"`}}, []string{`warning: Bus has the EntityPath "in"…cannot send to "sessions"`},
		},
		"one entity's connection, and replies": {
			[]edit{{local, secret, secret + ";EntityPath=in"}, set(`"SBFUNC_REPLY_ERRORS": true`)}, []string{`warning: Bus has the EntityPath "in"…replies`},
		},
	}.run(t, wholeApp...)
}

func TestWhatTheSourceShows(t *testing.T) {
	const api = "api/api.go"
	var (
		noHTTP    = edit{source, ", handler.WithHTTP(api.Routes())", ""}
		gets404   = []string{"warning: web/function.json: …handler.WithHTTP"}
		noProcess = []string{`warning: …does not mention "orders"`}
	)
	cases{
		"no HTTP handler":              {[]edit{noHTTP}, gets404},
		"one in a comment":             {[]edit{{source, ", handler.WithHTTP(api.Routes())", "/* handler.WithHTTP(h) */"}}, gets404},
		"one in a test":                {[]edit{noHTTP, {"api/api_test.go", "", `package api; import "` + handlerImport + `"; var _ = handler.WithHTTP`}}, gets404},
		"one of another package":       {[]edit{{source, "handler.WithHTTP", "otel.WithHTTP"}}, gets404},
		"one in an imported package":   {edits: []edit{noHTTP, {api, "func accept", "var Option = sb.WithHTTP(nil)\nfunc accept"}}},
		"one by a dot import":          {edits: []edit{noHTTP, {api, "sb ", ". "}, {api, "func accept", "var Option = WithHTTP(nil)\nfunc accept"}}},
		"a start in another module":    {edits: []edit{{source, "", `package main; import "example.com/other"; func main() { other.Start("orders", "nightly") }`}}},
		"no source":                    {edits: []edit{{file: source}}},
		"packages that import in turn": {edits: []edit{{api, `"os"`, `"example.com/shop/cmd/handler"`}}},

		"a name that is not a key":   {[]edit{{source, `"orders": process`, `"other": process("orders")`}}, noProcess},
		"a name in other case":       {edits: []edit{{source, `"orders"`, `"Orders"`}}},
		"a name that is a constant":  {edits: []edit{{source, `"orders"`, "api.Orders"}}},
		"a name that is computed":    {edits: []edit{{source, `"orders"`, "api.Name()"}}},
		"a list made somewhere else": {edits: []edit{{source, `handler.Functions{"orders": process, "nightly": report}`, `api.All("nightly")`}}},
	}.run(t, wholeApp...)
}
