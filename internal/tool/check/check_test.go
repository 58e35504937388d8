package check

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	host     = "host.json"
	function = "orders/function.json"
	local    = "local.settings.json"
	emulator = "emulator.json"
	source   = "cmd/handler/main.go"
	web      = "web/function.json"
	timer    = "nightly/function.json"

	secret = "c2VjcmV0"
)

var plainApp = map[string]string{
	host: `{"$schema": "", "version": "2.0", "functionTimeout": "00:10:00",
		"customHandler": {"description": {"defaultExecutablePath": "bin/handler"}},
		"extensionBundle": {"id": "Microsoft.Azure.Functions.ExtensionBundle", "version": "[4.*, 5.0.0)"},
		"extensions": {"http": {}, "serviceBus": {"maxAutoLockRenewalDuration": "-00:00:00.001", "prefetchCount": 0}},
		"logging": {"applicationInsights": {"samplingSettings": {"excludedTypes": "Request;Trace"}}}}`,
	function: `{"bindings": [{"type": "serviceBusTrigger", "direction": "in", "name": "message",
		"queueName": "%Queue%", "connection": "Bus", "dataType": "binary"}]}`,
	local: `{"Values": {"FUNCTIONS_WORKER_RUNTIME": "custom", "Queue": "in", "SBFUNC_RETRY_ON_ERROR": "true",
		"Bus": "Endpoint=sb://127.0.0.1:1;SharedAccessKeyName=a;SharedAccessKey=` + secret + `"}}`,
	emulator: `{"UserConfig": {"Namespaces": [{"Queues": [
		{"Name": "in", "Properties": {"LockDuration": "PT2M", "MaxDeliveryCount": 10, "RequiresDuplicateDetection": true}},
		{"Name": "sessions", "Properties": {"RequiresSession": true, "RequiresDuplicateDetection": true}}]}]}}`,
	source: `handler.Functions{"orders": process}`,
}

// edit replaces text in a file of plainApp. With no old text it replaces the whole
// file, and with no new text either it removes the file.
type edit struct{ file, old, new string }

func set(settings string) edit { return edit{local, `"Queue"`, settings + `, "Queue"`} }

type cases map[string]struct {
	edits []edit
	want  []string // a part of each finding, errors first
}

func TestFindings(t *testing.T) {
	cases{
		"nothing wrong":       {},
		"no emulator.json":    {edits: []edit{{file: emulator}}},
		"no Go source":        {edits: []edit{{file: source}}},
		"keys in any case":    {edits: []edit{{host, "functionTimeout", "FUNCTIONTIMEOUT"}, {function, `"dataType": "binary"`, `"DataType": "Binary"`}}},
		"no timeout":          {edits: []edit{{host, "00:10:00", "-1"}, set(`"SBFUNC_RETRY_DELAY": "5h"`)}},
		"sampling off":        {edits: []edit{{host, `"excludedTypes": "Request;Trace"`, `"isEnabled": "False"`}}},
		"a hold never used":   {edits: []edit{set(`"SBFUNC_RETRY_DELAY": "1m,1m,1m,1h"`)}},
		"a real namespace":    {edits: []edit{{local, "127.0.0.1:1", "example.invalid"}, {local, `"in"`, `"other"`}}},
		"a command's process": {edits: []edit{{source, "orders", "other"}, set(`"SBFUNC_COMMAND": "cat"`)}},

		"good paths": {edits: []edit{set(`"Out": "C:\\temp\\new", "Text": "Plan a:\n\tthen.\nNext"`)}},
		"misread paths": {
			[]edit{set(`"Out": "C:\temp\new", "Tool": "node .\bin\run.js"`)},
			[]string{"warning: …setting Out looks like a path", "warning: …setting Tool looks like a path"},
		},

		"no app":         {[]edit{{file: host}}, []string{"error: …: it has no host.json"}},
		"no function":    {[]edit{{file: function}}, []string{"error: …serviceBusTrigger"}},
		"broken host":    {[]edit{{host, `"2.0",`, `"2.0"`}}, []string{"error: …host.json: not valid JSON at line 1"}},
		"only the cause": {[]edit{{host, "", "{"}, set(`"SBFUNC_RETRY_DELAY": "6m"`)}, []string{"error: …host.json: not valid JSON"}},
		"broken local":   {[]edit{{local, secret + `"`, secret}}, []string{"error: …local.settings.json: not valid JSON"}},
		"long key path":  {[]edit{{host, `"http": {}`, `"http": ` + strings.Repeat("[", 900) + strings.Repeat("]", 900)}}, []string{"error: …nested too deeply"}},
		"deep nesting":   {[]edit{{host, `"http": {}`, `"http": ` + strings.Repeat("[", 5000) + strings.Repeat("]", 5000)}}, []string{"error: …nested more than 1000 deep"}},
		"no version":     {[]edit{{host, `"2.0"`, `2.0`}}, []string{`error: …"version": "2.0"`}},
		"no executable":  {[]edit{{host, "bin/handler", ""}}, []string{"error: …defaultExecutablePath is missing"}},
		"unset setting":  {[]edit{{function, "%Queue%", "%Qeueu%"}}, []string{"error: …add Qeueu"}},
		"Go's duration":  {[]edit{{host, "00:10:00", "25h30m"}}, []string{`error: …functionTimeout: the host cannot read "25h30m": write "1.01:30:00"`}},
		"wrong infinity": {[]edit{{host, "-00:00:00.001", "-1"}}, []string{`error: …for no limit, write "-00:00:00.001"`}},
		"start-up faults, all at once": {
			[]edit{set(`"SBFUNC_MAX_ATTEMPTS": "lots", "SBFUNC_CONSUME_IMMEDIATELY": true`), {function, `"name"`, `"cardinality": "many", "name"`}, option(`"maxMessageBatchSize": 100`)},
			[]string{"error: …SBFUNC_MAX_ATTEMPTS", "error: …cardinality", "error: …SBFUNC_CONSUME_IMMEDIATELY"},
		},

		"short renewal":        {[]edit{{host, "-00:00:00.001", "00:05:00"}}, []string{"warning: …maxAutoLockRenewalDuration (5m0s) is shorter than functionTimeout"}},
		"prefetch":             {[]edit{{host, `: 0`, `: 20`}}, []string{"warning: …prefetchCount is 20"}},
		"string body":          {[]edit{{function, "binary", "string"}}, []string{`warning: …set "dataType": "binary"`}},
		"old bundle":           {[]edit{{host, "[4.*", "[3.3.0"}}, []string{`warning: …set it to "[4.*, 5.0.0)"`}},
		"sampled logs":         {[]edit{{host, ";Trace", ""}}, []string{"warning: …excludedTypes"}},
		"other runtime":        {[]edit{{local, "custom", "node"}}, []string{"warning: …FUNCTIONS_WORKER_RUNTIME"}},
		"no process":           {[]edit{{source, "orders", "other"}}, []string{`warning: …cmd/handler does not mention "orders"`}},
		"no connection":        {[]edit{{function, `"Bus"`, `""`}, {local, `"Bus"`, `"ServiceBus"`}}, []string{"warning: …scale up from zero"}},
		"long timeout":         {[]edit{set(`"SBFUNC_TIMEOUT": "1h"`)}, []string{"warning: …SBFUNC_TIMEOUT (1h0m0s) is never reached"}},
		"long delay":           {[]edit{set(`"SBFUNC_RETRY_DELAY": "1m,1m,9m45s"`)}, []string{"warning: …leaves 9m30s, too short for a hold of 9m45s"}},
		"long lock":            {[]edit{{host, "00:10:00", "00:01:30"}}, []string{"warning: …too short for a hold of 2m0s"}},
		"few deliveries":       {[]edit{{emulator, "10", "4"}}, []string{`warning: …MaxDeliveryCount of "in" is 4`}},
		"no room for restarts": {[]edit{{emulator, "10", "9"}}, []string{`warning: …may dead-letter a healthy message`}},
		"another main": {
			[]edit{{host, `"$schema": ""`, `"sbfunc": {"main": "worker"}`}, {"worker/main.go", "", `handler.Functions{"other": process}`}},
			[]string{`warning: …worker does not mention "orders"`},
		},
		"countless tries": {[]edit{set(`"SBFUNC_MAX_ATTEMPTS": 2000000000`)}, []string{"warning: …MaxDeliveryCount"}},
		"other lock":      {[]edit{set(`"SBFUNC_LOCK_DURATION": "1m"`)}, []string{"warning: …SBFUNC_LOCK_DURATION is 1m0s"}},
		"missing queue":   {[]edit{{local, `"in"`, `"other"`}}, []string{`warning: …emulator.json has no "other"`}},
		"session queue":   {[]edit{{local, `"in"`, `"sessions"`}}, []string{"warning: …isSessionsEnabled"}},
		"default replies in sessions": {
			[]edit{set(`"SBFUNC_REPLY": true, "SBFUNC_DEFAULT_REPLY_QUEUE": "sessions"`)}, []string{`warning: …"sessions" requires a session`},
		},

		"autoComplete in a function": {[]edit{{function, `"name"`, `"autoComplete": false, "name"`}}, []string{`warning: …write "autoCompleteMessages"`}},
		"autoComplete in the host":   {[]edit{{host, `"prefetchCount": 0`, `"autoComplete": true`}}, []string{`warning: …write "autoCompleteMessages"`}},
		"retry policy":               {[]edit{{function, `{"bindings"`, `{"retry": {}, "bindings"`}}, []string{"warning: …SBFUNC_RETRY_ON_ERROR"}},
		"misplaced section":          {[]edit{{host, `"$schema": ""`, `"serviceBus": {}`}}, []string{`warning: …move it into "extensions"`}},
		"unknown option":             {[]edit{{host, "prefetchCount", `colour\u001b`}}, []string{`warning: …ignores "extensions.serviceBus.colour\x1b": remove it`}},
		"slip in host.json":          {[]edit{{host, "prefetchCount", "prefechCount"}}, []string{`warning: …did you mean "prefetchCount"?`}},
		"slip at the top":            {[]edit{{host, "functionTimeout", "functionsTimeout"}}, []string{`warning: …did you mean "functionTimeout"?`}},
		"slip in function.json":      {[]edit{{function, `"name"`, `"isSessionEnabled": true, "name"`}}, []string{`warning: …did you mean "isSessionsEnabled"?`}},
		"slip in the type":           {[]edit{{function, "BusTrigger", "BusTriger"}}, []string{`error: …did you mean "serviceBusTrigger"?`}},
		"slip in a setting":          {[]edit{{local, "ON_ERROR", "ON_ERRORS"}}, []string{"warning: …did you mean SBFUNC_RETRY_ON_ERROR?"}},
		"slip in local settings":     {[]edit{{local, `{"Values"`, `{"IsEncripted": false, "Values"`}}, []string{`warning: …did you mean "IsEncrypted"?`}},
		"slips in emulator.json": {
			[]edit{{emulator, "LockDuration", "LockDuraton"}, {emulator, "RequiresSession", "RequireSessions"}},
			[]string{`error: emulator.json: …did you mean "LockDuration"?`, `error: emulator.json: …did you mean "RequiresSession"?`},
		},
	}.run(t)
}

// run checks plainApp with the shared edits, and then each case's own.
func (c cases) run(t *testing.T, shared ...edit) {
	for name, tt := range c {
		t.Run(name, func(t *testing.T) {
			wantFindings(t, App(writeApp(t, slices.Concat(shared, tt.edits))), tt.want...)
		})
	}
}

func wantFindings(t *testing.T, report Report, want ...string) {
	t.Helper()
	var got []string
	for _, finding := range report.Errors {
		got = append(got, "error: "+finding)
	}
	for _, finding := range report.Warnings {
		got = append(got, "warning: "+finding)
	}
	if !slices.EqualFunc(got, want, matches) {
		t.Errorf("got:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
	if strings.Contains(strings.Join(got, ""), secret) {
		t.Error("a finding shows the key")
	}
}

// matches reports whether a finding starts with the text before want's ellipsis, and holds the rest.
func matches(finding, want string) bool {
	start, part, _ := strings.Cut(want, "…")
	return strings.HasPrefix(finding, start) && strings.Contains(finding, part)
}

func writeApp(t *testing.T, edits []edit) string {
	t.Helper()
	dir := t.TempDir()
	files := maps.Clone(plainApp)
	for _, e := range edits {
		switch {
		case e.old == "":
			files[e.file] = e.new
		case !strings.Contains(files[e.file], e.old):
			t.Fatalf("%s has no %s", e.file, e.old)
		default:
			files[e.file] = strings.Replace(files[e.file], e.old, e.new, 1)
		}
	}
	for name, text := range files {
		if text == "" {
			continue
		}
		if err := os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}
