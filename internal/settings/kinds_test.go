package settings

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/internal/app"
)

func TestATimerTakesOnlyTheSettingsThatSuitIt(t *testing.T) {
	a := twoFunctions("SBFUNC_REPLY=true", "SBFUNC_DEFAULT_REPLY_QUEUE=replies", "SBFUNC_CONSUME_IMMEDIATELY=true", "SBFUNC_NIGHTLY_TIMEOUT=1h", "SBFUNC_COMMAND=order")
	a.Timers = []app.Timer{{Name: "nightly"}, {Name: "orphan"}, {Name: "off", Disabled: true}}
	result := Load(a, func(name string) bool { return name != "orphan" })
	if len(result.Timers) != 1 || result.Errors != nil || len(result.Warnings) != 1 || !strings.HasPrefix(result.Warnings[0], "orphan/function.json has no process") {
		t.Fatalf("got %+v", result)
	}
	if f := result.Timers[0]; !f.Timer || f.Replies() || f.ConsumeImmediately || f.Command != nil || f.Timeout != time.Hour {
		t.Errorf("got %+v", f)
	}
}

func TestWhichConnectionSends(t *testing.T) {
	for _, test := range []struct{ second, environ, orders, app string }{
		{"East", "", "East", "East"},
		{"West", "", "East", ""},
		{"West", "SBFUNC_SEND_CONNECTION=Out", "Out", "Out"},
		{"East", "SBFUNC_ORDERS_SEND_CONNECTION=Out", "Out", "East"},
	} {
		a := twoFunctions(test.environ, "Out__fullyQualifiedNamespace=out.example.net")
		a.Functions[0].Connection.Setting, a.Functions[1].Connection.Setting = "East", test.second
		a.Timers = []app.Timer{{Name: "nightly"}}
		result := Load(a, always)
		if result.Functions[0].SendConnection.Setting != test.orders || result.SendConnection.Setting != test.app || result.Timers[0].SendConnection.Setting != test.app {
			t.Errorf("%+v: got %+v", test, result)
		}
	}
}

func TestBatchesAndStandalone(t *testing.T) {
	const queued, standalone = "SBFUNC_ORDERS_RETRY_QUEUE=retries ", "SBFUNC_STANDALONE=true "
	for _, test := range []struct {
		environ string
		change  func(*app.App)
		want    string // "" if it can work
	}{
		{queued, func(a *app.App) { a.Functions[0].Batch, a.Functions[2].Batch = true, true }, ""},
		{queued, func(a *app.App) { a.Functions[0].Batch, a.Functions[0].Sessions = true, true }, "would reorder its session"},
		{queued, func(a *app.App) { a.Functions[1].Batch = true }, "set SBFUNC_ORDER_AUDIT_RETRY_QUEUE"},
		{standalone + "SBFUNC_HEALTH_ADDRESS=8080", func(a *app.App) { a.Functions[0].AutoComplete = false }, ""},
		{standalone, func(a *app.App) { a.Timers = []app.Timer{{Name: "off", Disabled: true}} }, ""},
		{standalone, func(a *app.App) { a.Timers = []app.Timer{{Name: "nightly"}} }, "AzureWebJobs_nightly_Disabled"},
		{standalone, func(a *app.App) { a.HTTP = []app.HTTPFunction{{Name: "web"}} }, "runs an HTTP function"},
		{standalone + PortSetting + "=1", func(*app.App) {}, "both would receive"},
		{standalone + "SBFUNC_HEALTH_ADDRESS=http://a", func(*app.App) {}, "like :8080"},
		{"SBFUNC_SEND_CONNECTION=Missing", func(*app.App) {}, "SBFUNC_SEND_CONNECTION: set Missing"},
	} {
		a := withRetryFunction(test.environ)
		test.change(a)
		if err := errors.Join(Load(a, always).Errors...); (err == nil) != (test.want == "") || err != nil && !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", test.environ, err, test.want)
		}
	}
}

func TestTheHostsRulesDoNotBindStandalone(t *testing.T) {
	sessions := func(a *app.App) { a.Functions[0].Sessions = true }
	batches := func(a *app.App, size int) { a.Functions[0].Batch, a.Host.MaxBatchSize = true, size }
	for want, change := range map[string]func(*app.App){
		"would reorder a session":    func(a *app.App) { sessions(a); a.Host.PrefetchCount = 1 },
		"must cover a whole session": func(a *app.App) { sessions(a); a.Host.MaxAutoLockRenewal = 5 * time.Minute },
		"only the host can settle": func(a *app.App) {
			a.Functions[1].Sessions, a.Env["SBFUNC_ORDER_AUDIT_CONSUME_IMMEDIATELY"] = true, "true"
		},
		"more than 10000 messages":  func(a *app.App) { batches(a, 10_001) },
		"over 122 KB on average":    func(a *app.App) { batches(a, 1000) },
		"minMessageBatchSize over ": func(a *app.App) { batches(a, 5); a.Host.MinBatchSize = 6 },
	} {
		for _, standalone := range []bool{false, true} {
			a := withRetryFunction(fmt.Sprint("SBFUNC_ORDERS_RETRY_QUEUE=retries SBFUNC_STANDALONE=", standalone))
			change(a)
			result := Load(a, always)
			if found := fmt.Sprint(result.Errors, result.Warnings); standalone && found != "[] []" || !standalone && !strings.Contains(found, want) {
				t.Errorf("%s, standalone %t: got %s", want, standalone, found)
			}
		}
	}
}

func TestATimeZoneThatThePlanIgnores(t *testing.T) {
	for environ, want := range map[string]string{
		"WEBSITE_SKU=FlexConsumption WEBSITE_TIME_ZONE=Europe/Oslo": "WEBSITE_TIME_ZONE is not supported",
		"WEBSITE_SKU=FlexConsumption TZ=Europe/Oslo":                "TZ is not supported",
		"WEBSITE_SKU=FlexConsumption":                               "",
		"WEBSITE_SKU=ElasticPremium TZ=Europe/Oslo":                 "",
	} {
		a := twoFunctions(strings.Fields(environ)...)
		a.Timers = []app.Timer{{Name: "nightly"}}
		if got := strings.Join(Load(a, always).Warnings, ""); (got == "") != (want == "") || !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %q, want %q", environ, got, want)
		}
	}
}
