package check

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/sbfunc/sbfunc/internal/format/jsonc"
	"github.com/sbfunc/sbfunc/internal/format/spelling"
)

// object is a JSON object as it was typed. The host ignores the case of its keys.
type object map[string]any

// readObject returns nil for a file that cannot be read: loading the app reports that.
func readObject(path string) object {
	var o object
	text, err := jsonc.ReadFile(path)
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber() // a float would print a large number with an exponent
	if err != nil || decoder.Decode(&o) != nil {
		return nil
	}
	return o
}

// at returns the value at a dotted path, or nil.
func (o object) at(path string) any {
	first, rest, nested := strings.Cut(path, ".")
	for _, key := range slices.Sorted(maps.Keys(o)) {
		switch {
		case !strings.EqualFold(key, first):
		case nested:
			return asObject(o[key]).at(rest)
		default:
			return o[key]
		}
	}
	return nil
}

func (o object) text(path string) string {
	text, _ := o.at(path).(string)
	return strings.TrimSpace(text)
}

// isTrue reads a flag as the host does, to which "True" is true.
func (o object) isTrue(path string) bool { return strings.EqualFold(fmt.Sprint(o.at(path)), "true") }

func asObject(value any) object {
	o, _ := value.(map[string]any)
	return o
}

// schema is the keys that one kind of object may have.
type schema struct {
	keys string // separated by spaces
	// complete means that there are no others. Without it, only a near miss is reported.
	complete bool
	// advice is the fix for keys that people often put here.
	advice   map[string]string
	children map[string]schema
}

const useAutoCompleteMessages = `write "autoCompleteMessages", and keep it true`

var hostSchema = schema{
	keys: `version functionTimeout functions customHandler extensionBundle extensions logging aggregator concurrency
		healthMonitor managedDependency singleton telemetryMode watchDirectories watchFiles sbfunc`,
	advice: map[string]string{
		"serviceBus":                  `move it into "extensions"`,
		"enableForwardingHttpRequest": `move it into "customHandler"`,
		"enableProxyingHttpRequest":   `move it into "customHandler"`,
	},
	children: map[string]schema{
		"sbfunc":          {keys: "main", complete: true},
		"extensionBundle": {keys: "id version"},
		"customHandler": {
			keys:     "description port enableForwardingHttpRequest enableProxyingHttpRequest",
			children: map[string]schema{"description": {keys: "defaultExecutablePath defaultWorkerPath workerDirectory workingDirectory arguments"}},
		},
		"concurrency": {keys: "dynamicConcurrencyEnabled snapshotPersistenceEnabled maximumFunctionConcurrency"},
		"extensions":  {keys: "serviceBus", children: map[string]schema{"serviceBus": serviceBusSchema}},
		"logging": {
			keys: "applicationInsights console fileLoggingMode logLevel",
			children: map[string]schema{"applicationInsights": {
				keys:     "samplingSettings",
				children: map[string]schema{"samplingSettings": {keys: "isEnabled excludedTypes includedTypes maxTelemetryItemsPerSecond"}},
			}},
		},
	},
}

var serviceBusSchema = schema{
	keys: `autoCompleteMessages clientRetryOptions enableCrossEntityTransactions jsonSerializerSettings maxAutoLockRenewalDuration
		maxBatchWaitTime maxConcurrentCalls maxConcurrentCallsPerSession maxConcurrentSessions maxMessageBatchSize
		minMessageBatchSize prefetchCount sessionIdleTimeout transportType webProxy
		messageHandlerOptions sessionHandlerOptions batchOptions`, // the last three are bundle 2's, which loading the app refuses
	complete: true,
	advice: map[string]string{
		"autoComplete":         useAutoCompleteMessages,
		"maxAutoRenewDuration": `write "maxAutoLockRenewalDuration"`,
		"maxMessageCount":      `write "maxMessageBatchSize"`,
		"maxMessages":          `write "maxMessageBatchSize"`,
		"functionTimeout":      "move it to the top level",
	},
}

var functionSchema = schema{keys: "bindings disabled excluded scriptFile entryPoint"}

// bindingSchema is what a binding of any type has.
var bindingSchema = schema{keys: "type direction name"}

var triggerSchema = schema{
	keys: `type direction name queueName topicName subscriptionName connection dataType cardinality isSessionsEnabled
		autoCompleteMessages maxMessageBatchSize accessRights`,
	complete: true,
	advice:   map[string]string{"autoComplete": useAutoCompleteMessages},
}

var httpSchema = schema{keys: "type direction name authLevel methods route dataType webHookType"}

var timerSchema = schema{keys: "type direction name schedule runOnStartup useMonitor dataType"}

var localSettingsSchema = schema{keys: "IsEncrypted Values Host ConnectionStrings", complete: true}

// comment matches keys such as $schema, _comment and //, which nobody expects to be read.
var comment = regexp.MustCompile(`^[$_/#]`)

// checkKeys warns of the keys that the host would pass over in silence. prefix is the path to o.
func (r *Report) checkKeys(file, prefix string, o object, s schema) {
	for _, key := range slices.Sorted(maps.Keys(o)) {
		nearest, near := spelling.Nearest(key, strings.Fields(s.keys))
		if strings.EqualFold(key, nearest) {
			if child, ok := s.children[nearest]; ok {
				r.checkKeys(file, prefix+nearest+".", asObject(o[key]), child)
			}
			continue
		}
		var fix string
		switch familiar, _ := spelling.Nearest(key, slices.Sorted(maps.Keys(s.advice))); {
		case comment.MatchString(key):
			continue
		case familiar != "":
			fix = s.advice[familiar]
		case near:
			fix = `did you mean "` + nearest + `"?`
		case s.complete:
			fix = "remove it, or move it to where it belongs"
		default:
			continue
		}
		r.warn("%s: the host ignores %.100q: %s", file, prefix+key, fix)
	}
}
