package app

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const connectionString = "Endpoint=sb://ns.example.net/;SharedAccessKeyName=a;SharedAccessKey=hunter2"

func write(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func trigger(keys string) string {
	return `{"bindings": [{"type": "serviceBusTrigger", "name": "message", ` + keys + `}]}`
}

func TestLoadFollowsTheHostsRules(t *testing.T) {
	dir := write(t, map[string]string{
		"host.json": "\ufeff{ // comment\r\n" + `"version": "2.0", "FUNCTIONTIMEOUT": "00:02:00", "Extensions": {"ServiceBus": {
			"prefetchCount": "7", "maxConcurrentCalls": 4, "autoCompleteMessages": "False", "maxAutoLockRenewalDuration": "-00:00:00.001",}}}`,
		"a/function.json": `{"bindings": [{"type": "queue", "name": "q"}, {"Type": "ServiceBusTrigger", "Name": "m", "TopicName": "%Topic%-%env%",
			"subscriptionName": "s/$deadletterqueue", "DataType": "Binary", "autoCompleteMessages": true}]}`,
		"b/function.json":     trigger(`"queueName": "%Unset%"`),
		"timer/function.json": `{"bindings": [{"type": "timerTrigger"}]}`,
		"docs/readme.txt":     "",
	})
	a, err := Load(dir, NewEnv([]string{
		"topic=%env%", "ENV=dev", "AzureWebJobsServiceBus=" + connectionString, "AzureWebJobs_b_Disabled=True",
		"AzureFunctionsJobHost__extensions__serviceBus__maxConcurrentCalls=9",
	}))
	if err != nil {
		t.Fatal(err)
	}

	if h := a.Host; h.FunctionTimeout != 2*time.Minute || h.PrefetchCount != 7 || h.MaxConcurrentCalls != 9 || h.AutoComplete || h.MaxAutoLockRenewal != Unlimited {
		t.Errorf("host: %+v", h)
	}
	if len(a.Functions) != 2 || len(a.Enabled()) != 1 {
		t.Fatalf("functions: %+v", a.Functions)
	}
	f := a.Enabled()[0]
	if f.Entity.String() != "%env%-dev/Subscriptions/s/$DeadLetterQueue" || f.Binding != "m" || !f.Binary || !f.AutoComplete || f.Connection.Namespace != "ns.example.net" {
		t.Errorf("function: %+v", f)
	}
	if strings.Contains(fmt.Sprintf("%+v %#v", f, f), "hunter2") {
		t.Error("printing a function shows its key")
	}
}

func TestTheDefaultTimeoutDependsOnThePlan(t *testing.T) {
	dir := write(t, map[string]string{"host.json": `{"version": "2.0"}`})
	for sku, want := range map[string]time.Duration{"Dynamic": 5 * time.Minute, "FlexConsumption": 30 * time.Minute} {
		if a, err := Load(dir, NewEnv([]string{"WEBSITE_SKU=" + sku})); err != nil || a.Host.FunctionTimeout != want {
			t.Errorf("%s: got %v, %v", sku, a.Host.FunctionTimeout, err)
		}
	}
}

func TestLoadNamesEveryFaultAndNoSecret(t *testing.T) {
	faults := map[string]struct{ content, want string }{
		"host.json":       {`{"version": "2.0", "functionTimeout": "5"}`, `functionTimeout: "5" is not a duration`},
		"a/function.json": {trigger(`"queueName": "%Unset%"`), "add Unset"},
		"b/function.json": {trigger(`"topicName": "t"`), "give either queueName"},
		"c/function.json": {trigger(`"queueName": "q", "connection": "Missing"`), "set Missing (or AzureWebJobsMissing)"},
		"d/function.json": {trigger(`"queueName": "q", "connection": "` + connectionString + `"`), "not a connection string"},
		"e/function.json": {trigger(`"queueName": "q", "connection": "Scoped"`), `EntityPath "other"`},
		"f/function.json": {trigger(`"queueName": "q", "connection": "Broken"`), "Broken is not a connection string"},
		"g/function.json": {`{"Bindings": []}`, `write "bindings"`},
		"h/function.json": {`{"bindings": [`, "not valid JSON"},
	}
	files := map[string]string{}
	for name, fault := range faults {
		files[name] = fault.content
	}
	_, err := Load(write(t, files), NewEnv([]string{"Scoped=" + connectionString + ";EntityPath=other", "Broken=SharedAccessKey=hunter2"}))

	text := filepath.ToSlash(fmt.Sprint(err))
	for name, fault := range faults {
		_, rest, _ := strings.Cut(text, name+": ")
		if line, _, _ := strings.Cut(rest, "\n"); !strings.Contains(line, fault.want) {
			t.Errorf("%s: got %q, want %q", name, line, fault.want)
		}
	}
	if strings.Contains(text, "hunter2") {
		t.Errorf("a key is in %s", text)
	}
}

func TestLocalSettings(t *testing.T) {
	sample := "// Zo\xeb's, in Latin-1\n" + `{"Values": {"A": "sample"}}`
	for want, files := range map[string]map[string]string{
		"sample||env":   {"local.settings.sample.json": sample},
		"true|1.50|env": {"local.settings.sample.json": sample, "local.settings.json": `{"Values": {"A": true, "B:x": 1.50, "c": "file"}}`},
		"||env":         {},
	} {
		environ, err := LocalEnviron(write(t, files), []string{"C=env"})
		env := NewEnv(environ)
		if got := env.Get("a") + "|" + env.Get("b__x") + "|" + env.Get("c"); err != nil || got != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
	for content, want := range map[string]string{
		"{\"Values\": {\"A\": \"Zo\xeb\"}}":        "Values.A has a character that is not UTF-8",
		"\ufeff{\"Values\": {\"Gr\xf6\xdfe\": 1}}": "not UTF-8",
		`{"values": {}}`:                           `write "Values"`,
		`{"IsEncrypted": true, "Values": {}}`:      "func settings decrypt",
		`{"Values": {"A": {"b": 1}}}`:              "join the names with __",
	} {
		if _, err := LocalEnviron(write(t, map[string]string{"local.settings.json": content}), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", content, err, want)
		}
	}
}
