package settings

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/sbfunc/sbfunc/internal/app"
)

// withRetryFunction returns an app of orders, order-audit, and again on the queue retries.
func withRetryFunction(environ string) *app.App {
	a := twoFunctions(strings.Fields(environ)...)
	a.Functions[0].Binary, a.Functions[0].Connection.Setting = true, "Bus"
	a.Functions = append(a.Functions, app.Function{Name: "again", Entity: app.Entity{Name: "Retries"}, AutoComplete: true, Binary: true})
	return a
}

func notAgain(function string) bool { return function != "again" }

func TestWhoOwnsARetryQueue(t *testing.T) {
	const own, appWide = "SBFUNC_ORDERS_RETRY_QUEUE=retries", "SBFUNC_RETRY_QUEUE=retries"
	for name, test := range map[string]struct {
		environ  string
		change   func([]app.Function)
		triggers string
		warning  string
	}{
		"its own setting":          {own, nil, "orders again", ""},
		"the other opts out":       {appWide + " SBFUNC_ORDER_AUDIT_RETRY_QUEUE=", nil, "orders again", ""},
		"the owner is disabled":    {own, func(f []app.Function) { f[0].Disabled = true }, "again", ""},
		"its retries are disabled": {own, func(f []app.Function) { f[2].Disabled = true }, "orders", "wait in"},
		"a setting with no effect": {own + " SBFUNC_AGAIN_TIMEOUT=1s", nil, "orders again", "no effect"},
	} {
		a := withRetryFunction(test.environ)
		if test.change != nil {
			test.change(a.Functions)
		}
		result := Load(a, notAgain)
		var triggers []string
		for _, f := range result.Functions[0].Triggers() {
			triggers = append(triggers, f.Name)
		}
		warnings := strings.Join(result.Warnings, "\n")
		if result.Errors != nil || len(result.Functions) != 2 || result.Functions[0].RetryQueue != "retries" || result.Functions[1].RetryQueue != "" ||
			strings.Join(triggers, " ") != test.triggers || (warnings == "") != (test.warning == "") || !strings.Contains(warnings, test.warning) {
			t.Errorf("%s: triggers %q, errors %v, warnings %q", name, triggers, result.Errors, warnings)
		}
	}
}

func TestRetryQueuesThatCannotWork(t *testing.T) {
	for want, test := range map[string]struct {
		environ string
		change  func([]app.Function)
	}{
		`add orders-retry/function.json with {"bindings": [{"type": "serviceBusTrigger", "direction": "in", "name": "message", "queueName": "other", "connection": "Bus"`: {
			"SBFUNC_ORDERS_RETRY_QUEUE=other", nil,
		},
		"no function listens":               {"", func(f []app.Function) { f[2].Connection.Namespace = "elsewhere" }},
		"belong to orders and order-audit":  {"SBFUNC_RETRY_QUEUE=retries", nil},
		"such as SBFUNC_ORDERS_RETRY_QUEUE": {"SBFUNC_RETRY_QUEUE=retries", func(f []app.Function) { f[1].Disabled = true }},
		"itself listens on":                 {"SBFUNC_ORDERS_RETRY_QUEUE=orders", nil},
		"is not the name":                   {"SBFUNC_ORDERS_RETRY_QUEUE=a/$DeadLetterQueue", nil},
		"also takes replies":                {"SBFUNC_ORDER_AUDIT_DEFAULT_REPLY_QUEUE=RETRIES", nil},
		"SBFUNC_REPLY_ALLOW":                {"SBFUNC_REPLY_ALLOW=retries", nil},
		"cannot be retried":                 {"SBFUNC_CONSUME_IMMEDIATELY=true", nil},
		"none of its own":                   {"SBFUNC_AGAIN_RETRY_QUEUE=orders", nil},
		"listens on a dead-letter queue":    {"", func(f []app.Function) { f[0].Entity.DeadLetters = true }},
		"has an EntityPath":                 {"", func(f []app.Function) { f[0].Connection.EntityPath = "orders" }},
		"both order-audit and again":        {"", func(f []app.Function) { f[1].Entity.Name = "retries" }},
		"a retry queue has no sessions":     {"", func(f []app.Function) { f[2].Sessions = true }},
		`set "dataType": "binary"`:          {"", func(f []app.Function) { f[2].Binary = false }},
		"would change orders's retries":     {"", func(f []app.Function) { f[0].Binary, f[0].Batch, f[2].Binary = false, true, false }},
		"again/function.json: autoCompl":    {"", func(f []app.Function) { f[2].AutoComplete = false }},
	} {
		a := withRetryFunction("SBFUNC_ORDERS_RETRY_QUEUE=retries " + test.environ)
		if test.change != nil {
			test.change(a.Functions)
		}
		if err := errors.Join(Load(a, always).Errors...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestThePlainSettingMeansTheOnlyOtherFunction(t *testing.T) {
	a := withRetryFunction("SBFUNC_RETRY_QUEUE=retries")
	a.Functions = slices.Delete(a.Functions, 1, 2)
	if result := Load(a, notAgain); result.Errors != nil || len(result.Functions) != 1 || result.Functions[0].RetryFunction.Name != "again" {
		t.Errorf("got %+v", result)
	}
}
