package check

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sbfunc/sbfunc/internal/tool/infra"
)

const azure = infra.MainParameters

// deployedApp is wholeApp with a subscription, a reply queue and a template that agrees with them all.
var deployedApp = slices.Concat(wholeApp, []edit{
	{local, `"Bus"`, `"ReplyQueue": "sessions", "AzureWebJobsStorage": "UseDevelopmentStorage=true", "ServiceBusConnection"`},
	{function, `"Bus"`, `"ServiceBusConnection"`},
	{"billing/function.json", "", `{"bindings": [{"type": "serviceBusTrigger", "direction": "in", "name": "message",
		"topicName": "events", "subscriptionName": "billing", "connection": "ServiceBusConnection", "dataType": "binary"}]}`},
	{"api/api.go", `"in"`, `"sessions"`},
	{"infra/types.bicep", "", shipped("infra/types.bicep")},
	{"infra/main.bicep", "", shipped("infra/main.bicep")},
	{source, `"nightly"`, `"billing": bill, "nightly"`},
	{emulator, "", `{"UserConfig": {"Namespaces": [{
		"Queues": [
			{"Name": "in", "Properties": {"LockDuration": "PT2M", "DeadLetteringOnMessageExpiration": true}},
			{"Name": "sessions", "Properties": {"RequiresSession": true, "DefaultMessageTimeToLive": "PT1H",
				"RequiresDuplicateDetection": true, "DuplicateDetectionHistoryTimeWindow": "PT5M"}}],
		"Topics": [{"Name": "events", "Subscriptions": [{"Name": "billing", "Properties": {"DeadLetteringOnMessageExpiration": true}, "Rules": [
			{"Name": "large", "Properties": {"FilterType": "Sql", "SqlFilter": {"SqlExpression": "total > 100 AND region = 'eu'"}}},
			{"Name": "paid", "Properties": {"FilterType": "Correlation", "CorrelationFilter": {"Label": "paid"}}}]}]}]}]}}`},
	{azure, "", `{"parameters": {
		"existingNamespaceId": {"value": "${EXISTING_NAMESPACE_ID}"},
		"lockDuration": {"value": "PT1M"},
		"maxDeliveryCount": {"value": 100},
		"queues": {"value": [{"name": "in", "lockDuration": "PT2M"}]},
		"subscriptions": {"value": [{"topic": "events", "name": "billing", "rules": [
			{"name": "paid", "correlation": {"label": "paid"}},
			{"name": "large", "sql": "total > 100 AND region = 'eu'"}]}]},
		"replyEntities": {"value": [{"name": "sessions", "sessions": true}]},
		"sendsTo": {"value": []},
		"appSettings": {"value": {"Queue": "in", "SBFUNC_RETRY_ON_ERROR": "true"}}}}`},
})

// shipped returns a file of this repository's own app.
func shipped(name string) string {
	text, err := os.ReadFile(filepath.Join("../../..", name))
	if err != nil {
		panic(err)
	}
	return string(text)
}

// onQueue adds keys to the template's queue.
func onQueue(keys string) edit { return edit{azure, `"name": "in"`, `"name": "in", ` + keys} }

// setOnAzure adds settings to the template's.
func setOnAzure(settings string) edit { return edit{azure, `"Queue"`, settings + `, "Queue"`} }

func TestEntitiesAreCompared(t *testing.T) {
	differs := func(part string) []string { return []string{`warning: "…` + part} }
	notForAzd := []string{"warning: " + azure + ": azd reads only plain JSON…"}
	cases{
		"nothing wrong":          {},
		"saved on Windows":       {edits: []edit{{azure, `{"parameters": {`, "\r\n{\"Parameters\": {"}}},
		"names in other case":    {edits: []edit{{azure, `"name": "in"`, `"name": "IN"`}, {azure, `"events"`, `"Events"`}}},
		"another template":       {edits: []edit{{azure, "", `{"parameters": {"location": {"value": 1}}}`}}},
		"no emulator.json":       {edits: []edit{{file: emulator}}},
		"past the emulator's 10": {edits: []edit{onQueue(`"maxDeliveryCount": 20`)}},
		"someone else's queue":   {edits: []edit{onQueue(`"create": false, "timeToLive": "PT1M"`)}},
		"a name that azd fills":  {edits: []edit{{azure, `"name": "in"`, `"name": "${QUEUE}"`}, {azure, `"Queue": "in"`, `"Queue": "${QUEUE}"`}}},

		"only local":    {[]edit{{emulator, `{"Name": "in"`, `{"Name": "audit"}, {"Name": "in"`}}, []string{`warning: ` + azure + ` has no queue "audit"…`}},
		"only on Azure": {[]edit{{azure, `"value": []`, `"value": [{"name": "audit", "duplicateDetection": true}]`}}, []string{`warning: emulator.json has no queue "audit"…`}},
		"a trigger's, only local": {
			[]edit{{azure, `{"name": "in", "lockDuration": "PT2M"}`, ""}}, []string{`warning: ` + azure + ` has no "in", which orders listens on…`},
		},
		"another kind": {
			[]edit{{azure, `"sessions": true`, `"kind": "topic"`}}, []string{`warning: "sessions" is a queue in emulator.json, but a topic…`},
		},
		"sessions":     {[]edit{onQueue(`"sessions": true`)}, differs("RequiresSession is false in emulator.json, but sessions is true")},
		"duplicates":   {[]edit{onQueue(`"duplicateDetection": true`)}, differs("duplicateDetection is true")},
		"their window": {[]edit{{emulator, "PT5M", "PT20S"}}, differs("duplicateWindow is 10m0s")},
		"a topic's duplicates": {
			[]edit{{emulator, `"events",`, `"events", "Properties": {"RequiresDuplicateDetection": true},`}}, differs("duplicateDetection is false"),
		},
		"lock":         {[]edit{{azure, "PT2M", "PT30S"}}, differs("lockDuration is 30s")},
		"deliveries":   {[]edit{onQueue(`"maxDeliveryCount": 11`), {emulator, `"PT2M"`, `"PT2M", "MaxDeliveryCount": 12`}}, differs("MaxDeliveryCount is 12")},
		"time to live": {[]edit{onQueue(`"timeToLive": "P1D"`)}, differs("DefaultMessageTimeToLive is unlimited")},
		"expiry":       {[]edit{onQueue(`"deadLetterOnExpiry": false`)}, differs("deadLetterOnExpiry is false")},
		"forwarding":   {[]edit{onQueue(`"forwardDeadLettersTo": "events"`)}, differs(`forwardDeadLettersTo is "events"`)},

		"a filter's spelling":  {edits: []edit{{azure, "total > 100 AND", "user.Total>100  and"}}},
		"a correlation in SQL": {edits: []edit{{azure, `"correlation": {"label": "paid"}`, `"sql": "sys.Label='paid'"`}}},
		"a filter's string":    {[]edit{{azure, "'eu'", "'EU'"}}, differs("REGION = 'EU'")},
		"a correlation":        {[]edit{{azure, `"label"`, `"to"`}}, differs("SYS.TO = 'paid'")},
		"an action":            {[]edit{{azure, `"sql"`, `"action": "SET seen = 1", "sql"`}}, differs("THEN SET SEEN = 1")},
		"no rules on Azure":    {[]edit{{azure, `"rules"`, `"notes"`}, {"infra/types.bicep", "  rules:", "  notes: array?\n  rules:"}}, differs(`rules is ["1 = 1"]`)},

		"not JSON":            {[]edit{{azure, `100},`, `100}`}}, []string{"warning: " + azure + " is not compared with the app: not valid JSON at line 5…"}},
		"a wrong type":        {[]edit{onQueue(`"sessions": "true"`)}, []string{"warning: …: queues.sessions has a JSON string where the template takes true or false"}},
		"Go's duration":       {[]edit{{azure, "PT2M", "2m"}}, []string{`warning: …"2m" is not a duration in ISO 8601`}},
		"an unknown key":      {[]edit{onQueue(`"colour": "red"`)}, []string{`warning: …refuses "colour" in queues`}},
		"Azure's rule":        {[]edit{{azure, `"name": "large"`, `"name": "$default"`}}, []string{`error: …a rule named "$default", but Azure can remove`}},
		"the template's rule": {[]edit{{azure, `"name": "large"`, `"name": "accept-all"`}}, []string{`error: …the template overwrites`}},
		"a name with a slash": {edits: []edit{{azure, `"events"`, `"Shop/Placed"`}, {emulator, `"events"`, `"Shop/Placed"`}, {"billing/function.json", "events", "Shop/Placed"}}},
		"no name":             {[]edit{{azure, `"queues": {"value": [`, `"queues": {"value": [{}, `}}, []string{`warning: …entry 1 of queues has no "name"`}},
		"another type's key":  {[]edit{onQueue(`"kind": "queue"`)}, []string{`warning: …refuses "kind" in queues: the type requestQueue`}},
		"a key in a rule":     {[]edit{{azure, `"label": "paid"`, `"label": "paid", "subject": "paid"`}}, []string{`warning: …refuses "subject" in subscriptions: the type correlationFilter`}},
		"a parameter's slip":  {[]edit{{azure, `"sendsTo"`, `"sendTo"`}}, []string{`warning: …azd ignores the parameter "sendTo": did you mean "sendsTo"?`}},
		"a parameter's case":  {[]edit{{azure, `"sendsTo"`, `"SendsTo"`}}, []string{`warning: …azd ignores the parameter "SendsTo"`}},
		"a byte order mark":   {[]edit{{azure, `{"parameters"`, "\ufeff{\"parameters\""}}, notForAzd},
		"a comment":           {[]edit{{azure, `100},`, `100}, // for restarts`}}, notForAzd},
		"a trailing comma":    {[]edit{{azure, `"true"}`, `"true",}`}}, notForAzd},
		"a number in quotes":  {[]edit{{azure, `100},`, `"100"},`}}, []string{"warning: …: maxDeliveryCount has a JSON string where the template takes a whole number"}},
		"a slip":              {[]edit{onQueue(`"session": false`)}, []string{`warning: …refuses "session" in queues: did you mean "sessions"?`}},

		"no emulator.json, and a queue that does not suit": {
			[]edit{{file: emulator}, onQueue(`"sessions": true`)}, []string{"warning: " + azure + `: sessions of "in" is true, but isSessionsEnabled…`},
		},
	}.run(t, deployedApp...)
}

func TestSettingsAreCompared(t *testing.T) {
	const identity = `"SBFUNC_ISOLATE": "false", "SBFUNC_ORDERS_IDENTIFY_BY": "BrokerProperties.MessageId"`
	cases{
		"only local":             {[]edit{set(`"Database": "` + secret + `"`)}, []string{"warning: Database is set only locally…"}},
		"a standalone run's":     {edits: []edit{{file: web}, {file: timer}, set(`"SBFUNC_STANDALONE": true, "SBFUNC_DRAIN": "1m"`)}},
		"a drain on Azure":       {[]edit{setOnAzure(`"SBFUNC_DRAIN": "1m"`)}, []string{"warning: " + azure + ": SBFUNC_DRAIN has no effect…"}},
		"another log":            {edits: []edit{set(`"SBFUNC_ORDERS_LOG_LEVEL": "debug"`), setOnAzure(`"SBFUNC_LOG_FORMAT": "json"`)}},
		"isolation and identity": {edits: []edit{set(identity), setOnAzure(identity)}},
		"identity only locally":  {[]edit{set(identity)}, []string{"warning: SBFUNC_ISOLATE is set only…", "warning: SBFUNC_ORDERS_IDENTIFY_BY is set only…"}},
		"a trigger's, too":       {[]edit{{azure, `"Queue": "in", `, ""}}, []string{"warning: Queue is set only locally…"}},
		"from a vault":           {edits: []edit{set(`"SBFUNC_URL": "http://127.0.0.1:1"`), setOnAzure(`"SBFUNC_URL": "@Microsoft.KeyVault(SecretUri=a)"`)}},
		"from main.bicep":        {edits: []edit{set(`"Database": "a"`), {"infra/main.bicep", "", "{\n  Database: db.outputs.url\n}"}}},
		"a connection's other":   {edits: []edit{set(`"Other": "a"`), setOnAzure(`"Other__fullyQualifiedNamespace": "example.invalid"`)}},
		"one that is derived":    {edits: []edit{set(`"SBFUNC_LOCK_DURATION": "2m", "SBFUNC_REPLY_ALLOW": "sessions"`), {file: "billing/function.json"}, {azure, `"name": "billing"`, `"name": "billing", "listen": false`}}},
		"only on Azure":          {[]edit{setOnAzure(`"SBFUNC_TIMEOUT": "1m"`)}, []string{"warning: SBFUNC_TIMEOUT is set only in…"}},
		"another value":          {[]edit{{azure, `ERROR": "true"`, `ERROR": "false"`}}, []string{"warning: SBFUNC_RETRY_ON_ERROR has one value locally…"}},
		"another spelling":       {edits: []edit{set(`"SBFUNC_RETRY_DELAY": "60s, 2m"`), setOnAzure(`"sbfunc_retry_delay": "00:01:00,PT2M"`)}},
		"another endpoint":       {edits: []edit{set(`"SBFUNC_URL": "http://127.0.0.1:1"`), setOnAzure(`"SBFUNC_URL": "https://example.invalid"`)}},
		"a bad one on Azure": {
			[]edit{set(`"SBFUNC_URL": "http://127.0.0.1:1"`), setOnAzure(`"SBFUNC_URL": "` + secret + `"`)}, []string{"warning: …does not start on Azure: SBFUNC_URL"},
		},
		"another queue": {
			[]edit{{azure, `"Queue": "in"`, `"Queue": "sessions"`}, {azure, `"sessions": true`, `"sessions": true, "maxDeliveryCount": 20`}},
			[]string{`warning: orders listens on "in" locally…`, `warning: …no role to receive from "sessions"`, `warning: …no function listens on "in"`},
		},
	}.run(t, deployedApp...)
}

func TestASettingForOneRunIsJudgedOnlyLocally(t *testing.T) {
	t.Setenv("SBFUNC_ORDERS_TIMEOUT", "1h")
	t.Setenv("SBFUNC_MAX_ATTEMPTS", "2") // which would fit in ten deliveries
	cases{"": {
		[]edit{onQueue(`"maxDeliveryCount": 10`)},
		[]string{"warning: " + azure + `: maxDeliveryCount of "in" is 10…raise it to 11`, "warning: orders: SBFUNC_TIMEOUT (1h0m0s) is never reached…"},
	}}.run(t, deployedApp...)
}

func TestATimeZoneThatThePlanIgnores(t *testing.T) {
	const zone = `"WEBSITE_TIME_ZONE": "Europe/Paris"`
	ignored := []string{"warning: WEBSITE_TIME_ZONE is not supported on Flex Consumption…"}
	cases{
		"here":          {[]edit{set(zone)}, ignored},
		"on Azure":      {[]edit{setOnAzure(`"TZ": "Europe/Paris"`)}, []string{"warning: TZ is not supported…"}},
		"in both":       {[]edit{set(zone), setOnAzure(zone)}, ignored},
		"UTC":           {edits: []edit{set(`"TZ": "UTC"`), setOnAzure(`"WEBSITE_TIME_ZONE": "Etc/UTC"`)}},
		"with no timer": {edits: []edit{set(zone), {file: timer}}},
	}.run(t, deployedApp...)
}

func TestDeliveryCountsOnAzure(t *testing.T) {
	const attempts = `"SBFUNC_MAX_ATTEMPTS": "10"`
	inSessions := []edit{withSessions, briskSessionOptions, onQueue(`"sessions": true`), {emulator, `"PT2M"`, `"PT2M", "RequiresSession": true`}}
	cases{
		"room for six restarts": {edits: []edit{onQueue(`"maxDeliveryCount": 11`)}},
		"room for five":         {[]edit{onQueue(`"maxDeliveryCount": 10`)}, []string{"warning: …may dead-letter a healthy message: raise it to 11"}},
		"more attempts":         {edits: []edit{set(attempts), setOnAzure(attempts)}},
		"someone else's count":  {edits: []edit{onQueue(`"maxDeliveryCount": 1, "create": false`)}},
		"a session that waits":  {inSessions, []string{"warning: …holds up its session for that many deliveries: lower it to 30"}},
		"one that moves on":     {edits: append(inSessions, onQueue(`"maxDeliveryCount": 20`))},
	}.run(t, deployedApp...)
}

func TestRoles(t *testing.T) {
	const (
		api     = "api/api.go"
		replies = `"SBFUNC_REPLY": "true", "SBFUNC_DEFAULT_REPLY_QUEUE": "audit"`
	)
	noRole := []string{`warning: …no role to send to "events", which api/api.go:11 sends to: add it to sendsTo`}
	cases{
		"a topic":            {[]edit{{api, `"sessions"`, `"events"`}}, noRole},
		"by a constant":      {[]edit{{api, `"sessions"`, `Orders`}, {api, `"orders"`, `"events"`}}, noRole},
		"by a setting":       {[]edit{{api, `"sessions"`, `os.Getenv("Out")`}, set(`"Out": "sessions"`), setOnAzure(`"Out": "events"`)}, noRole},
		"by a computed name": {edits: []edit{{api, `"sessions"`, `name()`}}},
		"granted":            {edits: []edit{{api, `"sessions"`, `"events"`}, {azure, `"value": []`, `"value": [{"name": "events"}]`}}},
		"replies": {
			[]edit{set(replies), setOnAzure(replies), {emulator, `{"Name": "in"`, `{"Name": "audit"}, {"Name": "in"`}},
			[]string{`warning: …no role to send to "audit", which billing replies to: add it to replyEntities`},
		},
		"not listened on": {[]edit{onQueue(`"listen": false`)}, []string{`warning: …no role to receive from "in"`}},
		"no function":     {[]edit{{file: "billing/function.json"}}, []string{`warning: …no function listens on "events/Subscriptions/billing"`}},
	}.run(t, append(deployedApp, edit{azure, `"sendsTo"`, `"topics": {"value": [{"name": "events", "duplicateDetection": false}]}, "sendsTo"`})...)
}

func TestADestinationShouldDetectDuplicates(t *testing.T) {
	const identity = `"SBFUNC_IDENTIFY_BY": "BrokerProperties.MessageId"`
	sendsIn := edit{"api/api.go", `"sessions"`, `"in"`}
	cases{
		"its own, by id": {edits: []edit{sendsIn, set(identity), setOnAzure(identity)}},
		"a topic that others may read": {
			[]edit{{azure, `"value": []`, `"value": [{"name": "events"}]`}, set(identity), setOnAzure(identity)}, []string{`warning: …"events", which keeps duplicates`},
		},
		"in the source":  {[]edit{sendsIn}, []string{"warning: " + azure + `: the app sends to "in", which keeps duplicates…cannot be turned on later`}},
		"in sendsTo":     {[]edit{{azure, `"value": []`, `"value": [{"name": "events"}]`}}, []string{`warning: …sends to "events", which keeps duplicates`}},
		"no template":    {[]edit{sendsIn, {file: azure}}, []string{`warning: emulator.json: …set RequiresDuplicateDetection to true`}},
		"by choice":      {edits: []edit{sendsIn, onQueue(`"duplicateDetection": false`)}},
		"someone else's": {edits: []edit{sendsIn, onQueue(`"create": false`)}},
	}.run(t, deployedApp...)
}

func TestAFunctionThatCannotBeReadIsOneFinding(t *testing.T) {
	const own = `"SBFUNC_ORDERS_TIMEOUT": "1m"`
	cases{
		"not JSON":       {[]edit{{function, `"in",`, `"in"`}}, []string{"error: …function.json: not valid JSON"}},
		"empty":          {[]edit{{function, "", "\n"}}, []string{"error: …function.json: the file is empty"}},
		"no bindings":    {[]edit{{function, "bindings", "Bindings"}}, []string{`error: …write "bindings"`}},
		"a slip in type": {[]edit{{function, "BusTrigger", "BusTriger"}}, []string{`error: …did you mean "serviceBusTrigger"?`}},
	}.run(t, append(deployedApp, set(own), setOnAzure(own))...)
}

func TestAnotherEnvironmentsParameters(t *testing.T) {
	dir := writeApp(t, deployedApp)
	own, _ := os.ReadFile(filepath.Join(dir, azure))
	t.Chdir(dir)
	for text, want := range map[string]string{
		strings.Replace(string(own), `"PT2M"`, `"PT5M"`, 1): `warning: "in" differs…lockDuration is 5m0s in prod.json`,
		`{"parameters": {}}`: "error: prod.json is not compared…another template",
		`{"parameters": `:    "error: prod.json is not compared…not valid JSON",
	} {
		if err := os.WriteFile("prod.json", []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		wantFindings(t, Against(dir, "prod.json"), want)
	}
	wantFindings(t, Against(dir, "gone.json"), "error: gone.json is not compared…")
}

func TestARetryQueueIsCompared(t *testing.T) {
	const settings = `"SBFUNC_ORDERS_RETRY_QUEUE": "in-retry"`
	cases{
		"nothing wrong": {edits: []edit{onQueue(`"retryQueue": {"name": "in-retry"}`)}},
		"only local":    {want: []string{"warning: " + azure + ` has no "in-retry", which orders_retry listens on…`}},
	}.run(t, slices.Concat(deployedApp, []edit{
		withRetryQueue[0], {retryFunction, `"Bus"`, `"ServiceBusConnection"`}, set(settings), setOnAzure(settings),
		{emulator, `{"Name": "sessions"`, `{"Name": "in-retry", "Properties": {"LockDuration": "PT2M",
			"RequiresDuplicateDetection": true, "DeadLetteringOnMessageExpiration": true}}, {"Name": "sessions"`},
	})...)
}
