package check

import "testing"

const retryFunction = "orders_retry/function.json"

// withRetryQueue gives plainApp's function a retry queue, and waits that no hold could outlast.
var withRetryQueue = []edit{
	{retryFunction, "", `{"bindings": [{"type": "serviceBusTrigger", "direction": "in", "name": "message",
		"queueName": "in-retry", "connection": "Bus", "dataType": "binary"}]}`},
	set(`"SBFUNC_ORDERS_RETRY_QUEUE": "in-retry", "SBFUNC_RETRY_DELAY": "10s,2h", "SBFUNC_MAX_ATTEMPTS": "30"`),
	{emulator, `{"Name": "sessions"`, `{"Name": "in-retry", "Properties": {"RequiresDuplicateDetection": true}}, {"Name": "sessions"`},
}

func TestRetryQueue(t *testing.T) {
	const detects = `{"RequiresDuplicateDetection": true`
	also := func(property string) []edit { return []edit{{emulator, detects, detects + ", " + property}} }
	cases{
		"nothing wrong": {},
		"missing":       {[]edit{{emulator, "in-retry", "other"}}, []string{`warning: emulator.json has no "in-retry"…`}},
		"no listener":   {[]edit{{file: retryFunction}}, []string{`error: …in-retry`}},
		"sessions":      {also(`"RequiresSession": true`), []string{"warning: …RequiresSession must be false"}},
		"duplicates":    {[]edit{{emulator, detects, "{"}}, []string{"warning: …RequiresDuplicateDetection should be true"}},
		"expiry":        {also(`"DefaultMessageTimeToLive": "P14D"`), []string{"warning: …DefaultMessageTimeToLive should be left out"}},
		"never expires": {edits: also(`"DefaultMessageTimeToLive": "P10675199DT2H48M5.4775807S"`)},
		"forwarding":    {also(`"ForwardTo": "in"`), []string{"warning: …ForwardTo must be left out"}},
		"another lock":  {[]edit{set(`"SBFUNC_LOCK_DURATION": "2m"`)}, []string{`warning: …LockDuration of "in-retry" is 1m0s`}},
		"one delivery":  {[]edit{{emulator, "10", "1"}}, []string{"warning: …healthy message: raise it to 7"}},
		"a session's retries still hold": {
			[]edit{{local, `"in"`, `"sessions"`}, withSessions, briskSessionOptions},
			[]string{"warning: …too short for a hold of 2h0m0s", "warning: …below SBFUNC_MAX_ATTEMPTS (30)"},
		},
	}.run(t, withRetryQueue...)
}

func TestEntitiesThatDeliverNothing(t *testing.T) {
	cases{
		"a queue that forwards": {[]edit{{emulator, `"LockDuration"`, `"ForwardTo": "sessions", "LockDuration"`}}, []string{"warning: …receives none"}},
		"a topic": {
			[]edit{{local, `"in"`, `"events"`}, {emulator, `"Queues"`, `"Topics": [{"Name": "events"}], "Queues"`}}, []string{`warning: …"events" is a topic`},
		},
		"no parent of the dead letters": {[]edit{{local, `"in"`, `"gone/$DeadLetterQueue"`}}, []string{`warning: emulator.json has no "gone/…`}},
		"no destination":                {[]edit{{"api/api.go", `"in"`, `"out"`}}, []string{`warning: emulator.json has no "out", which api/api.go:11 uses…`}},
	}.run(t, wholeApp...)
}
