package settings

import (
	"errors"
	"log/slog"
	"net/http"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sbfunc/sbfunc/internal/app"
)

// twoFunctions returns an app of orders, on the queue orders, and order-audit, on audit.
func twoFunctions(environ ...string) *app.App {
	return &app.App{
		Env:  app.NewEnv(environ),
		Host: app.Host{MaxConcurrentCalls: 32, MaxConcurrentSessions: 8, MaxAutoLockRenewal: app.Unlimited},
		Functions: []app.Function{
			{Name: "orders", Entity: app.Entity{Name: "orders"}, AutoComplete: true},
			{Name: "order-audit", Entity: app.Entity{Name: "audit"}, AutoComplete: true},
		},
	}
}

func always(string) bool { return true }

func load(t *testing.T, environ ...string) (orders, audit Function) {
	t.Helper()
	result := Load(twoFunctions(environ...), always)
	if len(result.Errors)+len(result.Warnings) > 0 {
		t.Fatal(result.Errors, result.Warnings)
	}
	return result.Functions[0], result.Functions[1]
}

func TestDefaults(t *testing.T) {
	t.Setenv("URL", "http://127.0.0.1/not-ours")
	t.Setenv("TIMEOUT", "not ours")
	f, _ := load(t)
	if f.MaxConcurrent != 32 || f.MaxAttempts != 5 || f.RetryOnError || f.ConsumeImmediately || f.Replies() ||
		f.LockDuration != 0 || f.Timeout != 0 || f.URL != nil || f.LogLevel != slog.LevelInfo || !f.Isolate || f.IdentifyBy != "" {
		t.Errorf("got %+v", f)
	}
}

func TestAFunctionsOwnSettingsWin(t *testing.T) {
	orders, audit := load(t,
		"sbfunc_retry_delay=30s, 00:02:00,pt5m,", "SBFUNC_RETRY_ON_ERROR= True ", "SBFUNC_LOG_LEVEL=Warning", "SBFUNC_COMMAND=run",
		"SBFUNC_Order_Audit_RETRY_ON_ERROR=false", "SBFUNC_ORDER_AUDIT_RETRY_DELAY=", "SBFUNC_ORDER_AUDIT_URL=http://127.0.0.1/a")

	if want := []time.Duration{30 * time.Second, 2 * time.Minute, 5 * time.Minute}; !slices.Equal(orders.Delays, want) ||
		!orders.RetryOnError || orders.Command == nil || orders.URL != nil {
		t.Errorf("orders: %+v", orders)
	}
	if audit.Delays != nil || audit.RetryOnError || audit.Command != nil || audit.URL == nil || audit.LogLevel != slog.LevelWarn {
		t.Errorf("audit: %+v", audit)
	}
}

func TestEveryNameIsRead(t *testing.T) {
	var environ []string
	for _, name := range names {
		environ = append(environ, "SBFUNC_"+name+"=x")
	}
	all, err := loadValues(twoFunctions(environ...))
	if err != nil {
		t.Fatal(err)
	}
	for field, value := range reflect.ValueOf(all["orders"]).Fields() {
		if value.String() != "x" {
			t.Errorf("no name fills %s", field.Name)
		}
	}
}

func TestCommandsAndHeaders(t *testing.T) {
	for line, want := range map[string][]string{
		`python3  "my script.py" --name='a b'`: {"python3", "my script.py", "--name=a b"},
		`"C:\Program Files\py.exe" bin\a.py`:   {`C:\Program Files\py.exe`, `bin\a.py`},
		`echo $HOME 'a | b'`:                   {"echo", "$HOME", "a | b"},
	} {
		if got, err := parseCommand(line); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %q, %v", line, got, err)
		}
	}
	want := http.Header{"Authorization": {"Basic YQ=="}, "X-Url": {"http://a"}}
	for _, text := range []string{
		"authorization: Basic YQ==; X-Url:http://a;",
		"Authorization: Basic YQ==\r\nX-Url: http://a\r\n",
		`{"Authorization": "Basic YQ==", "x-url": "http://a"}`,
	} {
		if got, err := parseHeaders(text); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
}

func TestEveryBadValueIsNamedOnceAndNoSecretIs(t *testing.T) {
	bad := []string{
		"MAX_CONCURRENT=0", "CONSUME_IMMEDIATELY=maybe", "RETRY_ON_ERROR=ja", "MAX_ATTEMPTS=2.5", "RETRY_DELAY=30s,-1s",
		"LOCK_DURATION=6m", "TIMEOUT=90", "REPLY=2", "REPLY_ERRORS=no way", "DEFAULT_REPLY_QUEUE=SharedAccessKey=hunter2",
		"REPLY_ALLOW=a b", "COMMAND=run hunter2 > out", "URL=ftp://a/?key=hunter2", "URL_HEADERS=hunter2", "ORDERS_LOG_LEVEL=loud",
		"DRAIN=-1s", "LOG_FORMAT=xml", "ISOLATE=perhaps", "IDENTIFY_BY=BrokerProperties.LockToken", "ORDERS_IDENTIFY_BY=a,b",
	}
	var environ []string
	for _, pair := range bad {
		environ = append(environ, "SBFUNC_"+pair)
	}
	text := errors.Join(Load(twoFunctions(environ...), always).Errors...).Error()
	for _, pair := range environ {
		if name, _, _ := strings.Cut(pair, "="); strings.Count(text, name+": ") != 1 {
			t.Errorf("%s is not named once", name)
		}
	}
	if strings.Contains(text, "hunter2") || t.Failed() {
		t.Error(text)
	}
}

func TestCombinationsThatCannotWork(t *testing.T) {
	sessions := func(a *app.App) { a.Functions[0].Sessions = true }
	for _, test := range []struct {
		change  func(*app.App)
		environ string
		want    string // "" if it can work
	}{
		{func(a *app.App) { a.Functions[0].AutoComplete = false }, "", "autoCompleteMessages is false"},
		{func(a *app.App) { a.Functions[0].Batch = true }, "", "cardinality"},
		{func(a *app.App) { a.Functions[0].Batch, a.Functions[0].Disabled = true, true }, "", ""},
		{nil, "SBFUNC_ORDERS_CONSUME_IMMEDIATELY=true SBFUNC_RETRY_ON_ERROR=true", "SBFUNC_ORDERS_CONSUME_IMMEDIATELY and SBFUNC_RETRY_ON_ERROR"},
		{sessions, "", ""},
		{sessions, "SBFUNC_CONSUME_IMMEDIATELY=true", "isSessionsEnabled rules out SBFUNC_CONSUME_IMMEDIATELY"},
		{func(a *app.App) { sessions(a); a.Host.PrefetchCount = 1 }, "", "prefetchCount"},
		{func(a *app.App) { sessions(a); a.Host.MaxAutoLockRenewal = time.Hour }, "", "maxAutoLockRenewalDuration"},
		{func(a *app.App) { sessions(a); a.Functions[0].Entity.DeadLetters = true }, "", "has no sessions"},
		{nil, "SBFUNC_COMMAND=a SBFUNC_URL=http://a", "SBFUNC_COMMAND and SBFUNC_URL"},
		{nil, "SBFUNC_REPLY=true", "SBFUNC_REPLY needs SBFUNC_DEFAULT_REPLY_QUEUE"},
		{nil, "SBFUNC_REPLY_ERRORS=true", ""},
		{nil, "SBFUNC_REPLY=true SBFUNC_DEFAULT_REPLY_QUEUE=Orders", "(orders -> Orders -> orders)"},
		{nil, "SBFUNC_ORDERS_REPLY=true SBFUNC_DEFAULT_REPLY_QUEUE=audit", ""},
		{nil, "SBFUNC_REPLY=true SBFUNC_DEFAULT_REPLY_QUEUE=audit SBFUNC_ORDER_AUDIT_DEFAULT_REPLY_QUEUE=orders", "(orders -> audit -> order-audit -> orders -> orders)"},
		{func(a *app.App) { a.Functions[0].Entity.DeadLetters = true }, "SBFUNC_REPLY=true SBFUNC_DEFAULT_REPLY_QUEUE=orders", ""},
	} {
		a := twoFunctions(strings.Fields(test.environ)...)
		if test.change != nil {
			test.change(a)
		}
		err := errors.Join(Load(a, always).Errors...)
		if (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", test.environ, err, test.want)
		}
	}
}

func TestAnUnknownNameIsAWarning(t *testing.T) {
	result := Load(twoFunctions("SBFUNC_RETRY_ON_EROR=true", "SBFUNC_XYZZY=hunter2"), always)
	want := []string{
		"SBFUNC_RETRY_ON_EROR is not a setting and has no effect: did you mean SBFUNC_RETRY_ON_ERROR?",
		"SBFUNC_XYZZY is not a setting and has no effect: remove it, or check the function's name in it",
	}
	if !slices.Equal(result.Warnings, want) || result.Errors != nil {
		t.Errorf("got %q, %v", result.Warnings, result.Errors)
	}
}

func TestADeadLetterTriggerRepliesOnlyByItsOwnSetting(t *testing.T) {
	for own, want := range map[string][2]bool{"": {}, "SBFUNC_ORDERS_REPLY=true": {true, false}, "SBFUNC_ORDERS_REPLY_ERRORS=true": {false, true}} {
		a := twoFunctions("SBFUNC_REPLY=true", "SBFUNC_REPLY_ERRORS=true", "SBFUNC_DEFAULT_REPLY_QUEUE=replies", own)
		a.Functions[0].Entity.DeadLetters = true
		functions := Load(a, always).Functions
		if got := [2]bool{functions[0].Reply, functions[0].ReplyErrors}; got != want || !functions[1].Reply {
			t.Errorf("%q: results and errors are sent: %v, want %v", own, got, want)
		}
	}
}

func TestTheAppsHeadersStayOnTheAppsHost(t *testing.T) {
	for environ, sent := range map[string]bool{
		"SBFUNC_URL=https://a.example/x":                                        true,
		"SBFUNC_URL=https://a.example/x SBFUNC_ORDERS_URL=https://A.example/y":  true,
		"SBFUNC_URL=https://a.example/x SBFUNC_ORDERS_URL=https://b.example/x":  false,
		"SBFUNC_URL=https://a.example/x SBFUNC_ORDERS_URL=http://a.example/x":   false,
		"SBFUNC_ORDERS_URL=https://b.example/x":                                 false,
		"SBFUNC_ORDERS_URL=https://b.example/x SBFUNC_ORDERS_URL_HEADERS=Key:b": true,
	} {
		result := Load(twoFunctions(append(strings.Fields(environ), "SBFUNC_URL_HEADERS=Key: hunter2")...), always)
		warnings := strings.Join(result.Warnings, "\n")
		if (result.Functions[0].URLHeaders != nil) != sent || strings.Contains(warnings, "SBFUNC_ORDERS_URL_HEADERS") == sent || strings.Contains(warnings, "hunter2") {
			t.Errorf("%s: headers %v, warnings %q", environ, result.Functions[0].URLHeaders, warnings)
		}
	}
}

func TestDrainAndLogFormatBelongToTheApp(t *testing.T) {
	for _, test := range []struct {
		environ string
		drain   time.Duration
		format  LogFormat
		warning string
	}{
		{"", 15 * time.Second, LogText, ""},
		{"SBFUNC_STANDALONE=true SBFUNC_DRAIN=00:01:00 SBFUNC_LOG_FORMAT=JSON", time.Minute, LogJSON, ""},
		{"SBFUNC_STANDALONE=true SBFUNC_DRAIN=0s", 0, LogText, ""},
		{"SBFUNC_DRAIN=1s", time.Second, LogText, "SBFUNC_DRAIN has no effect without SBFUNC_STANDALONE"},
		{"SBFUNC_ORDERS_LOG_FORMAT=json", 15 * time.Second, LogText, "SBFUNC_ORDERS_LOG_FORMAT is not a setting"},
	} {
		result := Load(twoFunctions(strings.Fields(test.environ)...), always)
		warnings := strings.Join(result.Warnings, "\n")
		if result.Errors != nil || result.Drain != test.drain || result.LogFormat != test.format ||
			(warnings == "") != (test.warning == "") || !strings.Contains(warnings, test.warning) {
			t.Errorf("%s: got %v, %v, %v, %q", test.environ, result.Drain, result.LogFormat, result.Errors, warnings)
		}
	}
}

func TestIsolateAndIdentifyByBelongToAFunction(t *testing.T) {
	orders, audit := load(t, "SBFUNC_ORDERS_ISOLATE=false",
		"SBFUNC_IDENTIFY_BY=brokerproperties.messageid", "SBFUNC_ORDER_AUDIT_IDENTIFY_BY= NServiceBus.MessageId ")
	if orders.Isolate || orders.IdentifyBy != "BrokerProperties.MessageId" || !audit.Isolate || audit.IdentifyBy != "NServiceBus.MessageId" {
		t.Errorf("orders: %t, %q; audit: %t, %q", orders.Isolate, orders.IdentifyBy, audit.Isolate, audit.IdentifyBy)
	}
}

func TestNoNameEndsInAnother(t *testing.T) {
	for _, name := range names {
		for _, other := range names {
			if strings.HasSuffix(name, "_"+other) {
				t.Errorf("SBFUNC_%s could also be a function's %s", name, other)
			}
		}
	}
}

func TestAnExportedVariableChangesNothing(t *testing.T) {
	t.Setenv("SBFUNC_MAX_ATTEMPTS", "99")
	t.Setenv("SBFUNC_ORDERS_TIMEOUT", "1s")
	t.Setenv("SBFUNC_STANDALONE", "nonsense")
	before := os.Environ()
	if f, _ := load(t, "SBFUNC_MAX_ATTEMPTS=3"); f.MaxAttempts != 3 || f.Timeout != 0 {
		t.Errorf("got %d attempts, and the timeout %v", f.MaxAttempts, f.Timeout)
	}
	if !slices.Equal(os.Environ(), before) {
		t.Error("the environment has changed")
	}
}
