package outcomes_test

import (
	"strings"
	"testing"

	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

const (
	secret = "c2VjcmV0LWtleQ"
	// unusedConnection is for a handler that never gets as far as dialling.
	unusedConnection = "Endpoint=sb://127.0.0.1:1;SharedAccessKeyName=k;SharedAccessKey=" + secret + ";UseDevelopmentEmulator=true"
)

func TestBadSettingsStopStartUp(t *testing.T) {
	t.Parallel()
	trigger := func(key string, value any) []stack.Function {
		return []stack.Function{{Name: "orders", Entity: "orders", Trigger: map[string]any{key: value}}}
	}
	for name, tc := range map[string]struct {
		app  stack.App
		want []string
	}{
		"every bad value": {
			stack.App{Settings: settings("MAX_CONCURRENT=0", "MAX_ATTEMPTS=five", "RETRY_DELAY=1s,soon", "LOCK_DURATION=60", "PROCESS_TIMEOUT=-1s",
				"REPLY_ERRORS=perhaps", "LOG_LEVEL=loud")},
			[]string{"SBFUNC_MAX_CONCURRENT", "SBFUNC_MAX_ATTEMPTS", "SBFUNC_RETRY_DELAY", "SBFUNC_LOCK_DURATION", "SBFUNC_PROCESS_TIMEOUT",
				"SBFUNC_REPLY_ERRORS", "SBFUNC_LOG_LEVEL"},
		},
		"bad values that hold keys": {
			stack.App{Settings: settings("URL=ftp://127.0.0.1/?code="+secret, "URL_HEADERS=x-key "+secret, "COMMAND=run '"+secret,
				"DEFAULT_REPLY_QUEUE="+unusedConnection)},
			[]string{"SBFUNC_URL:", "SBFUNC_URL_HEADERS", "SBFUNC_COMMAND", "SBFUNC_DEFAULT_REPLY_QUEUE"},
		},
		"broken connection string and a bad value": {
			stack.App{Settings: map[string]string{stack.Connection: "SharedAccessKey=" + secret, "SBFUNC_MAX_ATTEMPTS": "five"}},
			[]string{stack.Connection, "SBFUNC_MAX_ATTEMPTS"},
		},
		"connection string in function.json": {stack.App{Functions: trigger("connection", unusedConnection)}, []string{"function.json", "connection"}},
		"missing connection":                 {stack.App{Functions: trigger("connection", "Other")}, []string{"Other__fullyQualifiedNamespace"}},
		"missing queue name":                 {stack.App{Functions: trigger("queueName", "%OrdersQueue%")}, []string{"OrdersQueue"}},
		"no auto-complete":                   {stack.App{Functions: trigger("autoCompleteMessages", false)}, []string{"autoCompleteMessages"}},
		"batches":                            {stack.App{Functions: trigger("cardinality", "many")}, []string{"cardinality"}},
		"no process":                         {stack.App{Handler: stack.Stock}, []string{"has no process", "_COMMAND"}},
		"reply with no default":              {stack.App{Settings: settings("REPLY=true")}, []string{"SBFUNC_REPLY ", "SBFUNC_DEFAULT_REPLY_QUEUE"}},
		"consuming with retry": {
			stack.App{Settings: settings(consumeImmediately, "RETRY_ON_ERROR=true")},
			[]string{"SBFUNC_CONSUME_IMMEDIATELY", "SBFUNC_RETRY_ON_ERROR"},
		},
		"what sessions rule out": {
			stack.App{
				Functions: trigger("isSessionsEnabled", true),
				Host:      map[string]any{"extensions.serviceBus.prefetchCount": 5, lockRenewal: "00:05:00"},
				Settings:  settings(consumeImmediately),
			},
			[]string{"SBFUNC_CONSUME_IMMEDIATELY", "prefetchCount", "maxAutoLockRenewalDuration"},
		},
		"replies in a loop": {
			stack.App{
				Functions: []stack.Function{{Name: "ping", Entity: "pings"}, {Name: "pong", Entity: "pongs"}},
				Settings:  settings("REPLY=true", "PING_DEFAULT_REPLY_QUEUE=pongs", "PONG_DEFAULT_REPLY_QUEUE=Pings"),
			},
			[]string{"SBFUNC_PING_DEFAULT_REPLY_QUEUE", "SBFUNC_PONG_DEFAULT_REPLY_QUEUE", "loop"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := single
			if tc.app.Handler != "" {
				w.machine = stack.Real
			}
			w.run(t, func(t *testing.T, w way) {
				handler := w.machine.LaunchHandler(t, tc.app, w.write(t, tc.app), unusedConnection)
				equal(t, "the exit code", handler.Wait(), 1)
				contains(t, strings.Join(handler.Lines("level=ERROR"), "\n"), tc.want...)
				equal(t, "lines with the key", handler.Lines(secret), nil)
			})
		})
	}
}

func TestUnknownSettingIsOnlyAWarning(t *testing.T) {
	single.run(t, func(t *testing.T, w way) {
		h := w.startHandHost(t, stack.App{Settings: settings("RETRY_ON_EROR=" + secret)})
		h.AwaitLine("level=WARN", "SBFUNC_RETRY_ON_EROR", "SBFUNC_RETRY_ON_ERROR")
		equal(t, "lines with the value", h.Lines(secret), nil)
	})
}
