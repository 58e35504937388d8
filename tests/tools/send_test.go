package tools_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/go-amqp"
	"github.com/google/go-cmp/cmp"

	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

func TestSendTakesABodyFromAnywhere(t *testing.T) {
	d := newShellDesk(t)
	stack.WriteFile(t, d.dir, "body.bin", "\xff\x00\r\n")
	d.command("send", "argument", "--message-id", "1041").succeeds("Sent 1041 to orders")
	d.command("send", "--file", "body.bin").succeeds()
	d.command("send").input("piped\n").succeeds()
	d.command("send", "").succeeds()

	d.command("send").fails("no body")
	d.command("send", "{a:", "1}").fails("put it in quotes")
	d.command("send", "a", "--file", "body.bin").fails("not both")
	d.command("send", "--file", "missing.json").fails("missing.json")
	d.command("send", "a", "-p", "n:int=x").fails("like 42")
	d.command("send").input(strings.Repeat("x", 300<<10)).fails("too large")
	d.command("send", "a", "-e", "sessions").fails("SessionId")
	d.command("send", "a", "-e", deadOrders).fails("nothing can be sent")
	d.command("send", "a", "-e", "/").fails("names no entity")
	d.wantBodies(orders, "argument", "\xff\x00\r\n", "piped\n", "")
}

func TestSendSetsProperties(t *testing.T) {
	d := newDesk(t)
	d.command("send", `{"a": 1}`, "--message-id", "m", "--correlation-id", "c", "--session-id", "s", "--partition-key", "s",
		"--label", "l", "--to", "t", "--reply-to", "r", "--reply-to-session-id", "rs", "--ttl", "01:00:00", "--schedule", "2100-01-02T03:04:05Z",
		"-p", "text=007,8", "-p", "n:int=7", "-p", "f:float=3", "-p", "b:bool=true", "-p", "at:time=2030-01-02T03:04:05+02:00",
		"-p", "id:uuid=01000000-0000-0000-0000-000000000000").succeeds()
	want := &azservicebus.Message{
		Body: []byte(`{"a": 1}`), ContentType: new("application/json"), MessageID: new("m"), CorrelationID: new("c"),
		SessionID: new("s"), PartitionKey: new("s"), Subject: new("l"), To: new("t"), ReplyTo: new("r"), ReplyToSessionID: new("rs"),
		TimeToLive: new(time.Hour), ScheduledEnqueueTime: new(time.Date(2100, 1, 2, 3, 4, 5, 0, time.UTC)),
		ApplicationProperties: map[string]any{
			"text": "007,8", "n": int64(7), "f": 3.0, "b": true, "at": time.Date(2030, 1, 2, 1, 4, 5, 0, time.UTC), "id": amqp.UUID{1},
		},
	}
	if diff := cmp.Diff(want, d.Peek(orders)[0].Message()); diff != "" {
		t.Error(diff)
	}
	d.command("peek").succeeds("scheduled")
}

func jsonLines(bodies ...string) string {
	var lines strings.Builder
	for _, body := range bodies {
		fmt.Fprintf(&lines, "{\"body\": %q}\n", body)
	}
	return lines.String()
}

func TestSendManyLinesInOrder(t *testing.T) {
	d := newDesk(t)
	large := strings.Repeat("x", 100<<10)
	bodies := append(numbered("m", 450), large, large, large)
	d.command("send", "--jsonl", "-", "-p", "run=7").input(jsonLines(bodies...)).succeeds("Sent 100 of 453", "Sent 453 messages to orders")
	d.wantBodies(orders, bodies...)
	if got := d.Peek(orders)[449].ApplicationProperties["run"]; got != "7" {
		t.Errorf("the flag's property is %v", got)
	}
}

func TestABadLineStopsAllSending(t *testing.T) {
	d := newDesk(t)
	good := jsonLines(numbered("m", 150)...)
	d.command("send", "--jsonl", "-").input(good+"\n"+`{"sku": "tea"}`).fails("nothing was sent", "line 152", `{"body": `)
	d.command("send", "--jsonl", "-").input(good+jsonLines(strings.Repeat("x", 300<<10))).fails("nothing was sent", "line 151", "too large")
	d.command("send", "--jsonl", "-", "--message-id", "a").input(good).fails("its own body and id")
	d.AssertHolds(orders)
}

func TestSendSaysWhereItStopped(t *testing.T) {
	d := newDesk(t)
	lines := `{"body": 1, "properties": {"BrokerProperties.SessionId": "a"}}` + "\n\n" + jsonLines("no session")
	d.command("send", "--jsonl", "-", "-e", "sessions").input(lines).fails("stopped at line 3, with 1 of 2 sent", "SessionId")
}
