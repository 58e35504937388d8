package check

import (
	"slices"
	"testing"
)

// option adds keys to extensions.serviceBus in host.json.
func option(keys string) edit { return edit{host, `"prefetchCount"`, keys + `, "prefetchCount"`} }

var (
	withSessions        = edit{function, `"name"`, `"isSessionsEnabled": true, "name"`}
	briskSessionOptions = option(`"sessionIdleTimeout": "00:00:01"`)
)

func TestSessionsThatWaitForASlot(t *testing.T) {
	cases{
		"the defaults": {want: []string{"warning: host.json: …keeps its slot for 1m0s, so at most 8 sessions start"}},
		"a short wait": {edits: []edit{briskSessionOptions}},
		"many slots":   {edits: []edit{option(`"maxConcurrentSessions": 2000`)}},
		"no end":       {[]edit{option(`"sessionIdleTimeout": "-00:00:00.001"`)}, []string{"warning: …only 8 sessions ever run"}},
	}.run(t, withSessions, edit{local, `"in"`, `"sessions"`})
}

func TestAnAppWithNoServiceBusTriggerGetsNoAdviceOnOne(t *testing.T) {
	cases{"": {edits: []edit{
		{file: function}, {"api/api.go", "sb.Send", "print"}, {timer, `{"bindings"`, `{"retry": {}, "bindings"`},
		{host, "extensionBundle", "_bundle"}, {host, `"maxAutoLockRenewalDuration": "-00:00:00.001", "prefetchCount": 0`, `"prefetchCount": 5`},
	}}}.run(t, wholeApp...)
}

func TestServiceBusOptions(t *testing.T) {
	cases{
		"dynamic concurrency": {
			[]edit{{host, `"$schema": ""`, `"concurrency": {"DynamicConcurrencyEnabled": "True"}`}}, []string{"warning: …dynamicConcurrencyEnabled"},
		},
		"dynamic concurrency by a setting": {
			[]edit{set(`"AzureFunctionsJobHost__concurrency__dynamicConcurrencyEnabled": true`)}, []string{"warning: …dynamicConcurrencyEnabled"},
		},
		"dynamic concurrency off": {edits: []edit{{host, `"$schema": ""`, `"concurrency": {"dynamicConcurrencyEnabled": false}`}}},

		"bundle 2's keys": {
			[]edit{option(`"messageHandlerOptions": {"maxConcurrentCalls": 1}, "batchOptions": {"maxMessageCount": 5}`)}, []string{`error: …extension bundle 2`},
		},

		"batch keys":           {edits: []edit{option(`"maxMessageBatchSize": 100, "minMessageBatchSize": 10, "maxBatchWaitTime": "00:02:30"`)}},
		"a long wait":          {[]edit{option(`"maxBatchWaitTime": "00:03:00"`)}, []string{`error: …more than "00:02:30"`}},
		"a wait in Go's form":  {[]edit{option(`"maxBatchWaitTime": "10s"`)}, []string{`error: …write "00:00:10"`}},
		"a negative wait":      {[]edit{option(`"maxBatchWaitTime": "-00:00:01"`)}, []string{`error: …must not be negative`}},
		"least over most":      {[]edit{option(`"maxMessageBatchSize": 5, "minMessageBatchSize": 10`)}, []string{"error: …minMessageBatchSize"}},
		"bundle 2's batch key": {[]edit{option(`"maxMessageCount": 5`)}, []string{`warning: …write "maxMessageBatchSize"`}},
	}.run(t)
}

func TestBatches(t *testing.T) {
	hundred := option(`"maxMessageBatchSize": 100`)
	cases{
		"nothing wrong":         {edits: []edit{hundred}},
		"retries one at a time": {[]edit{hundred, {retryFunction, `"cardinality": "many", `, ""}}, []string{"warning: " + retryFunction + ": …one at a time"}},
		"the default":           {want: []string{"warning: host.json: …is 1000, so a full batch is refused if its bodies are over 122 KB"}},
		"one delivery":          {[]edit{hundred, {emulator, "10", "1"}}, []string{"warning: …raise it to 7"}},
		"no retry queue":        {[]edit{hundred, {local, `"SBFUNC_ORDERS_RETRY_QUEUE": "in-retry", "SBFUNC_RETRY_DELAY": "10s,2h", "SBFUNC_MAX_ATTEMPTS": "30", `, ""}, {file: retryFunction}}, []string{"error: …needs a retry queue"}},
		"the largest":           {[]edit{option(`"maxMessageBatchSize": 10000`)}, []string{"warning: …over 11 KB on average"}},
		"too large":             {[]edit{option(`"maxMessageBatchSize": 10001`)}, []string{"error: host.json: …more than 10000 messages"}},
		"too large for one function": {
			[]edit{hundred, {function, `"name"`, `"maxMessageBatchSize": 10001, "name"`}}, []string{"error: orders/function.json: …more than 10000 messages"},
		},
		"too large for the host": {
			[]edit{hundred, {function, `"name"`, `"maxMessageBatchSize": 100000000000000000, "name"`}}, []string{"error: orders/function.json: …is too large"},
		},
		"the function's own size": {edits: []edit{{function, `"name"`, `"maxMessageBatchSize": "100", "name"`}, {retryFunction, `"name"`, `"maxMessageBatchSize": 100, "name"`}}},
		"its own size is none":    {[]edit{hundred, {function, `"name"`, `"maxMessageBatchSize": 0, "name"`}}, []string{"error: orders/function.json: …maxMessageBatchSize"}},
		"least over most":         {[]edit{option(`"maxMessageBatchSize": 5, "minMessageBatchSize": 10`)}, []string{"error: …minMessageBatchSize"}},
		"a wait that outlasts the lock": {
			[]edit{hundred, option(`"minMessageBatchSize": 10, "maxBatchWaitTime": "00:01:30"`)}, []string{"warning: …over half of the lock (2m0s)"},
		},
		"a wait that is never used": {edits: []edit{hundred, option(`"maxBatchWaitTime": "00:01:30"`)}},
		"with no host": {edits: []edit{
			set(`"SBFUNC_STANDALONE": true`), option(`"maxMessageBatchSize": 10001, "minMessageBatchSize": 10002, "maxBatchWaitTime": "00:03:00"`),
			{host, `"prefetchCount": 0`, `"prefetchCount": 10`},
		}},
	}.run(t, slices.Concat(withRetryQueue, []edit{{function, `"dataType"`, `"cardinality": "many", "dataType"`}, {retryFunction, `"dataType"`, `"cardinality": "many", "dataType"`}})...)
}
