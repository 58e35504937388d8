package scaffold

import (
	"go/format"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sbfunc/sbfunc/internal/tool/check"
)

var everyKind = []Function{
	{Name: "orders", Queue: "orders", RetryQueue: true},
	{Name: "ledger", Queue: "ledger", Sessions: true, RetryQueue: true},
	{Name: "meter-readings", Queue: "readings", Batch: true},
	{Name: "billing", Topic: "events", Subscription: "billing", Filter: `total > 100 AND region <> 'a"b'`, RetryQueue: true},
	{Name: "audit", Topic: "Events", Subscription: "audit", Sessions: true},
	{Name: "report", Timer: "0 0 2 * * *"},
	{Name: "accept", HTTP: "POST orders"},
	{Name: "files", HTTP: "orders/{id:int}/{*rest}"},
	{Name: "price", Queue: "shop/prices", Reply: true},
	{Name: "placed", Topic: "Shop.Contracts/OrderPlaced", Subscription: "shop"},
}

func TestEveryKindLeavesNothingToWarnOf(t *testing.T) {
	dir := newApp(t, nil)
	for _, f := range everyKind {
		equal(t, add(t, dir, f).Advice, []string(nil))
	}
	checksClean(t, dir)
	files := snapshot(t, dir)
	for name, source := range files {
		if strings.HasSuffix(name, ".go") {
			formatted, err := format.Source([]byte(source))
			must(t, err)
			equal(t, source, string(formatted))
		}
	}
	for _, name := range []string{sampleSettings, parametersFile} {
		contains(t, files[name], `"SBFUNC_METER_READINGS_RETRY_QUEUE": "meter-readings-retry"`,
			`"SBFUNC_ORDERS_RETRY_DELAY": "10s,1m,5m,30m,2h"`, `"SBFUNC_ORDERS_MAX_ATTEMPTS": "7"`, `"SBFUNC_LEDGER_RETRY_DELAY": "10s,1m,5m"`)
	}
	contains(t, files[parametersFile], `"rules": [{ "name": "filter", "sql": "total > 100 AND region <> 'a\"b'" }]`)
	contains(t, files["meter-readings/function.json"], `"cardinality": "many"`)
	contains(t, files["meter-readings-retry/function.json"], `"cardinality": "many"`)
	if text := files["ledger-retry/function.json"]; !strings.Contains(text, `"binary"`) || strings.Contains(text, "many") || strings.Contains(text, "Sessions") {
		t.Errorf("ledger-retry is not a plain binary trigger:\n%s", text)
	}
	contains(t, files["host.json"], `"maxConcurrentSessions": 64`, `"sessionIdleTimeout": "00:00:01"`)
	contains(t, files[parametersFile], `"name": "audit", "sessions": true, "maxDeliveryCount": 20`)
	if count := regexp.MustCompile(`"MaxDeliveryCount": (?:1\d\d|1[1-9]|[2-9]\d)`).FindString(files[emulatorFile]); count != "" {
		t.Errorf("Microsoft's emulator refuses %s", count)
	}
}

func TestOnlyAFunctionThatIsMeantToAnswerReplies(t *testing.T) {
	appWide := strings.ReplaceAll(snapshot(t, newApp(t, nil))[sampleSettings], "SBFUNC_QUOTE_", "SBFUNC_")
	for name, files := range map[string]map[string]string{"a new app": nil, "replies for the whole app": {sampleSettings: appWide}} {
		t.Run(name, func(t *testing.T) {
			dir := newApp(t, files)
			add(t, dir, Function{Name: "orders", Queue: "orders"})
			add(t, dir, Function{Name: "price", Queue: "prices", Reply: true})
			replies := map[string][2]bool{}
			for _, f := range check.App(dir).Functions {
				replies[f.Name] = [2]bool{f.Reply, f.ReplyErrors}
			}
			equal(t, replies, map[string][2]bool{"quote": {true, true}, "price": {true, true}, "orders": {}})
		})
	}
}

func TestTheFirstServiceBusFunctionBringsWhatItNeeds(t *testing.T) {
	dir := newApp(t, map[string]string{"host.json": `{"version": "2.0", "customHandler": {"description": {"defaultExecutablePath": "bin/handler"}},
		"logging": {"applicationInsights": {"samplingSettings": {"isEnabled": false}}}}`})
	for _, name := range []string{"quote", "infra", emulatorFile, sampleSettings} {
		must(t, os.RemoveAll(filepath.Join(dir, name)))
	}
	add(t, dir, Function{Name: "report", Timer: "0 0 2 * * *"})

	report := add(t, dir, Function{Name: "ledger", Queue: "ledger", Sessions: true, Reply: true})

	contains(t, strings.Join(report.Advice, "\n"), "ServiceBusConnection__fullyQualifiedNamespace=", "SBFUNC_LEDGER_DEFAULT_REPLY_QUEUE=replies-default")
	contains(t, snapshot(t, dir)[emulatorFile], `"ledger"`, `"replies"`, `"replies-default"`)
	checksClean(t, dir)
}

func TestEachEnvironmentGetsTheFunction(t *testing.T) {
	const prod, database = "infra/prod.parameters.json", "infra/database.parameters.json"
	dir := newApp(t, map[string]string{prod: snapshot(t, newApp(t, nil))[parametersFile], database: `{"parameters": {}}`})

	add(t, dir, everyKind[0])

	files := snapshot(t, dir)
	equal(t, files[prod], files[parametersFile])
	equal(t, files[database], `{"parameters": {}}`)
}

func TestTheFirstBatchSetsASizeUnlessThereIsOne(t *testing.T) {
	for options, want := range map[string]string{
		``:                           `"maxMessageBatchSize": 100`,
		`"minMessageBatchSize": 200`: `"maxMessageBatchSize": 200`,
		`"maxMessageBatchSize": 7`:   `"maxMessageBatchSize": 7`,
	} {
		dir := newApp(t, map[string]string{"host.json": `{"version": "2.0", "extensions": {"serviceBus": {` + options + `}}}`})
		add(t, dir, everyKind[2])
		contains(t, snapshot(t, dir)["host.json"], want)
	}
}

func TestReportsEachFile(t *testing.T) {
	dir := newApp(t, map[string]string{localSettings: `{"Values": {"ServiceBusConnection": "Endpoint=sb://localhost;SharedAccessKeyName=k;SharedAccessKey=k", "RequestQueue": "requests"}}`})
	report := add(t, dir, everyKind[0])
	equal(t, report.Created, []string{"orders-retry/function.json", "orders/function.json", "orders/process.go", "orders/process_test.go"})
	equal(t, report.Changed, []string{mainFile, emulatorFile, parametersFile, localSettings, sampleSettings})
}

func TestKeepsHowEachFileWasSaved(t *testing.T) {
	edited := []string{mainFile, emulatorFile, parametersFile, sampleSettings, "host.json"}
	addAll := func(dir string) map[string]string {
		add(t, dir, everyKind[3])
		add(t, dir, everyKind[6])
		return snapshot(t, dir)
	}
	clean := newApp(t, nil)
	before, after := snapshot(t, clean), addAll(clean)

	for name, save := range map[string]func(string) string{
		"CRLF and a byte order mark": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
		"a comment":                  func(text string) string { return "// Zoë's\n\n" + text },
		"UTF-16": func(text string) string {
			if strings.Contains(text, "package main") {
				return text
			}
			wide, err := byteOrderMarks["\xff\xfe"].NewEncoder().String(text)
			must(t, err)
			return wide
		},
	} {
		t.Run(name, func(t *testing.T) {
			saved := map[string]string{}
			for _, file := range edited {
				saved[file] = save(before[file])
			}
			got := addAll(newApp(t, saved))
			for _, file := range edited {
				equal(t, got[file], save(after[file]))
			}
		})
	}
}

func TestRefusalsChangeNothing(t *testing.T) {
	dir := newApp(t, nil)
	add(t, dir, Function{Name: "bill-ing", Topic: "events", Subscription: "billing"})
	add(t, dir, Function{Name: "show", HTTP: "GET orders/{id}"})
	for want, f := range map[string]Function{
		"start with a letter":          {Name: "../up", Queue: "q"},
		`"bin" cannot name`:            {Name: "bin", Queue: "q"},
		`"con" cannot name`:            {Name: "con", Queue: "q"},
		`already has "bill-ing"`:       {Name: "BILL_ing", Queue: "q"},
		"has one trigger":              {Name: "f", Queue: "q", Timer: "0 * * * *"},
		"go together":                  {Name: "f", Topic: "t"},
		"only a subscription":          {Name: "f", Queue: "q", Filter: "1=1"},
		"are for a function with":      {Name: "f", Timer: "0 * * * *", Sessions: true},
		"--batch rules out --sessions": {Name: "f", Queue: "q", Batch: true, Sessions: true},
		`--topic "a//b"`:               {Name: "f", Topic: "a//b", Subscription: "s"},
		`--subscription "a/b"`:         {Name: "f", Topic: "t", Subscription: "a/b"},
		`--queue "a b"`:                {Name: "f", Queue: "a b"},
		"up to 50 characters":          {Name: "f", Topic: "t", Subscription: strings.Repeat("s", 51)},
		`--filter "total >"`:           {Name: "f", Topic: "t", Subscription: "s", Filter: "total >"},
		"start of a variable":          {Name: "f", Topic: "t", Subscription: "s", Filter: "a = '${B}'"},
		"is not a schedule":            {Name: "f", Timer: "daily"},
		"is not a constraint":          {Name: "f", HTTP: "orders/{id:number}"},
		"no request has the path":      {Name: "f", HTTP: "orders/../x"},
		"must come last":               {Name: "f", HTTP: "{*rest}/x"},
		"one of the methods":           {Name: "f", HTTP: "FETCH orders"},
		"show already serves":          {Name: "view", HTTP: "GET Orders/{number}"},
		"would take the requests":      {Name: "all", HTTP: "{*path}"},
		"keeps the routes":             {Name: "f", HTTP: "admin/users"},
		"quote already listens":        {Name: "f", Queue: "Requests"},
		"both the trigger and":         {Name: "f", Queue: "f-retry", RetryQueue: true},
		"is a topic":                   {Name: "f", Queue: "events"},
		"is a queue":                   {Name: "f", Topic: "replies", Subscription: "s"},
		"RequiresSession is true":      {Name: "f", Queue: "replies"},
		"replies in a loop":            {Name: "f", Queue: "replies-default", Reply: true},
	} {
		t.Run(want, func(t *testing.T) { refused(t, dir, want, func() (Report, error) { return Add(dir, f) }) })
	}
}

func TestAFileThatCannotBeChangedStopsThemAll(t *testing.T) {
	for want, spoil := range map[string]func(path string) error{
		"is read-only":        func(path string) error { return os.Chmod(path, 0o444) },
		"not valid JSON":      func(path string) error { return os.WriteFile(path, []byte(`{"parameters": `), 0o644) },
		"must be of the form": func(path string) error { return os.WriteFile(path, []byte(`{"parameters": {"queues": []}}`), 0o644) },
	} {
		dir := newApp(t, nil)
		must(t, spoil(filepath.Join(dir, parametersFile))) // the last to be written
		refused(t, dir, want, func() (Report, error) { return Add(dir, everyKind[0]) })
	}
}

func TestListensOnAnEntityThatExists(t *testing.T) {
	dir := newApp(t, nil)
	add(t, dir, Function{Name: "old", Queue: "orders"})
	must(t, os.RemoveAll(filepath.Join(dir, "old")))

	report := add(t, dir, everyKind[0])

	equal(t, report.Advice, []string(nil))
	files := snapshot(t, dir)
	equal(t, strings.Count(files[emulatorFile], `"orders"`), 1)
	equal(t, strings.Count(files[parametersFile], `"orders"`), 1)
}

func TestAnAppWithoutGoOrATemplateGetsAdvice(t *testing.T) {
	dir := newApp(t, nil)
	must(t, os.RemoveAll(filepath.Join(dir, "cmd")))
	must(t, os.RemoveAll(filepath.Join(dir, "infra")))

	report := add(t, dir, everyKind[0])

	equal(t, report.Created, []string{"orders-retry/function.json", "orders/function.json"})
	contains(t, strings.Join(report.Advice, "\n"), "SBFUNC_ORDERS_COMMAND", "SBFUNC_ORDERS_RETRY_QUEUE=orders-retry")
}
