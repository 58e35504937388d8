package localbus_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sbfunc/sbfunc/internal/tool/localbus"
)

func load(t *testing.T, text string) (localbus.Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "emulator.json")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return localbus.LoadConfig(path)
}

func namespace(entities string) string {
	return `{"UserConfig": {"Namespaces": [{"Name": "sbemulatorns", ` + entities + `}], "Logging": {"Type": "File"}}}`
}

func TestLoadConfig(t *testing.T) {
	got, err := load(t, "\ufeff// local entities\r\n"+namespace(`
		"Queues": [
			{"Name": "orders", "Properties": {
				"LockDuration": "PT5S", "MaxDeliveryCount": 3, "RequiresSession": true, "DefaultMessageTimeToLive": "PT1H",
				"DeadLetteringOnMessageExpiration": true, "RequiresDuplicateDetection": true,
				"DuplicateDetectionHistoryTimeWindow": "PT20S", "ForwardTo": "", "ForwardDeadLetteredMessagesTo": "",
			}},
			{"name": "typed", "properties": {"lockduration": "00:00:01", "maxDeliveryCount": "4", "requiresSession": "True", "forwardTo": null}},
			{"Name": "bare"},
		],
		"Topics": [{"Name": "events", "Properties": {"RequiresDuplicateDetection": true, "MaxSizeInMegabytes": 1024}, "Subscriptions": [
			{"Name": "some", "Properties": {"ForwardTo": "bare", "ForwardDeadLetteredMessagesTo": "typed", "DeadLetteringOnFilterEvaluationExceptions": false}, "Rules": [
				{"Name": "a", "Properties": {"FilterType": "Correlation", "CorrelationFilter": {
					"Label": "order", "CorrelationId": "c", "Properties": {"Region": "eu", "big": 9007199254740993}}}},
				{"Name": "b", "Properties": {"FilterType": "Sql", "SqlFilter": {"SqlExpression": "1 = 1"}, "Action": {"SqlExpression": "SET sys.To = 'x'"}}},
			]},
		]}]`))
	if err != nil {
		t.Fatal(err)
	}
	want := localbus.Config{
		Queues: []localbus.Queue{
			{
				Name: "orders", LockDuration: 5 * time.Second, MaxDeliveryCount: 3, RequiresSession: true, DefaultMessageTimeToLive: time.Hour,
				DeadLetteringOnMessageExpiration: true, RequiresDuplicateDetection: true, DuplicateDetectionHistoryTimeWindow: 20 * time.Second,
			},
			{Name: "typed", LockDuration: time.Second, MaxDeliveryCount: 4, RequiresSession: true},
			{Name: "bare"},
		},
		Topics: []localbus.Topic{{Name: "events", RequiresDuplicateDetection: true, MaxSizeInMegabytes: 1024, Subscriptions: []localbus.Subscription{{
			Name: "some", ForwardTo: "bare", ForwardDeadLetteredMessagesTo: "typed", DropOnRuleError: true,
			Rules: []localbus.Rule{
				{Name: "a", Correlation: localbus.CorrelationFilter{Label: "order", CorrelationID: "c", Properties: map[string]any{"Region": "eu", "big": int64(9007199254740993)}}},
				{Name: "b", SQLFilter: "1 = 1", Action: "SET sys.To = 'x'"},
			},
		}}}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if s, ok := got.Find("EVENTS/subscriptions/some"); !ok || s.LockDuration != time.Minute || s.MaxDeliveryCount != 10 {
		t.Errorf("Find gave %+v, %t; want the subscription with Azure's defaults", s, ok)
	}
}

func TestLoadConfigWarnsOfWhatItIgnores(t *testing.T) {
	got, err := load(t, namespace(`
		"Queues": [{"Name": "q", "Properties": {"enableExpress": true, "AutoDeleteOnIdle": "P1D"}}],
		"Topics": [{"Name": "t", "Subscriptions": [{"Name": "s", "Rules": [{"Name": "r", "Properties": {
			"FilterType": "Sql", "SqlFilter": {"SqlExpression": "1=1", "CompatibilityLevel": 20}, "Acton": {}}}]}]}]`))
	if err != nil {
		t.Fatal(err)
	}
	want := []string{
		`queue "q": AutoDeleteOnIdle has no effect on the local bus`,
		`queue "q": EnableExpress has no effect on the local bus`,
		`topic "t": subscription "s": rule "r": "Acton" is not a key that the local bus knows: did you mean "Action"?`,
	}
	if diff := cmp.Diff(want, got.Warnings); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestLoadConfigNamesTheEntityAndKey(t *testing.T) {
	queue := func(properties string) string {
		return namespace(`"Queues": [{"Name": "q", "Properties": {` + properties + `}}]`)
	}
	rule := func(properties string) string {
		return namespace(`"Topics": [{"Name": "t", "Subscriptions": [{"Name": "s", "Rules": [{"Name": "r", "Properties": {` + properties + `}}]}]}]`)
	}
	const inRule = `topic "t": subscription "s": rule "r": `
	for _, c := range []struct{ text, want string }{
		{`{}`, "UserConfig.Namespaces must list one namespace"},
		{`[]`, "must be an object"},
		{namespace(`"Queues": {}`), "Queues must be a list"},
		{namespace(`"Queue": []`), `"Queue" is not a key`},
		{namespace(`"Queues": [{}]`), `queue "": Name must`},
		{namespace(`"Queues": [{"Name": "q"}], "Topics": [{"Name": "Q"}]`), `topic "Q": Name is used twice`},
		{namespace(`"Queues": [{"Name": "q", "LockDuration": "PT5S"}]`), `queue "q": "LockDuration" is not a key here: move it into "Properties"`},
		{namespace(`"Topics": [{"Name": "t", "Properties": {"RequiresSession": true}}]`), "move them to its subscriptions"},
		{queue(`"LockDuration": 30`), `queue "q": LockDuration: "30" is not a duration`},
		{queue(`"LockDuration": "PT0.5S"`), `queue "q": LockDuration is 500ms`},
		{queue(`"LockDuration": "PT0S"`), `queue "q": LockDuration is "PT0S"`},
		{queue(`"LockDuration": "PT6M"`), `queue "q": LockDuration is 6m0s`},
		{queue(`"MaxDeliveryCount": 0`), `queue "q": MaxDeliveryCount is "0"`},
		{queue(`"RequiresSession": "yes"`), `queue "q": RequiresSession is "yes"`},
		{queue(`"RequiresSessions": true`), `queue "q": "RequiresSessions" is not a key`},
		{queue(`"ForwardTo": "nowhere"`), `queue "q": ForwardTo is "nowhere"`},
		{queue(`"ForwardTo": "q"`), `queue "q": ForwardTo leads in a circle`},
		{queue(`"ForwardDeadLetteredMessagesTo": "q"`), `queue "q": ForwardDeadLetteredMessagesTo leads in a circle`},
		{queue(`"ForwardDeadLetteredMessagesTo": "nowhere"`), `queue "q": ForwardDeadLetteredMessagesTo is "nowhere"`},
		{queue(`"EnablePartioning": true`), `did you mean "EnablePartitioning"?`},
		{rule(`"FilterType": "Sql"`), inRule + "SqlFilter must have a SqlExpression"},
		{rule(`"FilterType": "Sql", "SqlFilter": {"SqlExpression": "a > > 1"}`), inRule + "SqlFilter: at character 5"},
		{rule(`"FilterType": "Sql", "SqlFilter": {"SqlExpression": "1=1"}, "Action": {"SqlExpression": "SET a 1"}`), inRule + "Action: at character 7"},
		{rule(`"FilterType": "Correlation"`), inRule + "CorrelationFilter must set"},
		{rule(`"FilterType": "Correlation", "CorrelationFilter": {"Lable": "x"}`), inRule + `"Lable" is not a key`},
		{rule(``), inRule + "FilterType must be"},
	} {
		if _, err := load(t, c.text); err == nil || !strings.Contains(err.Error(), c.want) || !strings.Contains(err.Error(), "emulator.json") {
			t.Errorf("%s\ngot error %v\nwant one with %s", c.text, err, c.want)
		}
	}
}
