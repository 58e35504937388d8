package tools_test

import (
	"bufio"
	"encoding/json"
	"io"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/tool/messages"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

// withoutManage returns the flags that lead to the bus through a relay, which refuses the administration API.
func (d *desk) withoutManage() []string {
	return d.serve(func(client net.Conn) {
		in := bufio.NewReader(client)
		if start, _ := in.Peek(4); string(start) != "AMQP" {
			_, _ = io.WriteString(client, "HTTP/1.1 401 Unauthorized\r\nContent-Length: 0\r\n\r\n")
			return
		}
		d.relay(in, client)
	})
}

func TestStatus(t *testing.T) {
	d := newShellDesk(t)
	d.addFunction("ship", "other")
	d.fail(orders, "InvalidBody", "a")
	d.fail(orders, "Rejected", "b")
	d.fail(orders, "REJECTED", "c")
	d.Send(orders, withIDs("d")[0], &azservicebus.Message{ScheduledEnqueueTime: new(time.Now().Add(time.Hour))})

	for _, flags := range [][]string{nil, d.withoutManage()} {
		wantMatch(t, d.command(append([]string{"status", "--max-dead", "3"}, flags...)...).succeeds(),
			`^FUNCTION +ENTITY +WAITING +OLDEST +SCHEDULED +RETRYING +DEAD +OLDEST DEAD\nquote +orders +1 +\d+[sm] +1 +- +3 +\d+[sm]\nship +other +0 +- +0 +- +0 +-\n`+
				`\nFUNCTION +REASON +DEAD\nquote +Rejected +2\nquote +InvalidBody +1\n$`)
	}
	above := d.command("status", "--max-dead", "2", "--json", "--function", "quote")
	above.fails("is 3, above --max-dead 2")
	var status messages.Status
	d.check(json.Unmarshal([]byte(above.stdout.String()), &status))
	if status.Function != "quote" || status.Dead != (messages.Count{N: 3}) || len(status.Reasons) != 2 || status.OldestDead.IsZero() {
		t.Errorf("got %+v", status)
	}
	d.command("status", "--watch", "--max-dead", "0").fails("above --max-dead 0")

	d.addFunction("ship", "missing")
	broken := d.command("status")
	broken.fails(`has no "missing"`)
	wantMatch(t, broken.stdout.String(), `quote +orders +1`)
}

func TestStatusWarnsWhereTheEntityDisagrees(t *testing.T) {
	d := newDesk(t)
	d.addFunction("quote", "fragile-sessions")
	d.setSettings("SBFUNC_LOCK_DURATION=30s")
	d.command("status").succeeds(`"isSessionsEnabled": true in quote/function.json`, "for 1m0s, but SBFUNC_LOCK_DURATION is 30s", "MaxDeliveryCount of 1")
}

func TestStatusSaysWhenItMayHaveMissedSome(t *testing.T) {
	simulate(t, func(t *testing.T, d *desk) {
		d.addFunction("quote", "sessions", `"isSessionsEnabled": true`)
		d.Send("sessions", &azservicebus.Message{SessionID: new("free")})
		d.Send("sessions", &azservicebus.Message{SessionID: new("held")})
		_, err := d.Client.AcceptSessionForQueue(d.context(), "sessions", "held", nil)
		d.check(err)
		wantMatch(t, d.command("status").succeeds(), `quote +sessions +2 `)
		wantMatch(t, d.command(append([]string{"status"}, d.withoutManage()...)...).succeeds(), `quote +sessions +at least 1 `)
	})
}

func TestFind(t *testing.T) {
	d := newDesk(t)
	d.addFunction("ship", "other")
	d.addFunction("bury", deadOrders)
	d.setSettings("SBFUNC_REPLY=true", "SBFUNC_DEFAULT_REPLY_QUEUE=once", "ReplyQueue=missing")
	d.fail(orders, "ProcessFailed", "1042", "1043")
	d.Send("other", &azservicebus.Message{MessageID: new("parcel"), CorrelationID: new("1042")}, withIDs("10420")[0])
	d.Send("once", &azservicebus.Message{MessageID: new("answer"), CorrelationID: new("1042")})
	d.Send(orders, &azservicebus.Message{MessageID: new("copy"), ApplicationProperties: map[string]any{"OriginalMessageId": "1042"}})

	table := d.command("find", "1042").succeeds()
	if got := column(table, 1); !slices.Equal(got, []string{"1042", "copy", "parcel", "answer"}) {
		t.Errorf("found %v", got)
	}
	if got := column(table, 6); !slices.Equal(got, []string{deadOrders, orders, "other", "once"}) {
		t.Errorf("found them in %v", got)
	}
	d.command("find", "1043", "--json").succeeds(`"body":"1043"`, "at 2 in "+deadOrders)
	d.command("find", "104").fails(`no message has the id "104"`, "log")
	d.command("find").fails("give one id")
}

func TestChoosingMessages(t *testing.T) {
	d := newDesk(t)
	messages := withIDs("a", "b", "c", "d")
	messages[0].Body, messages[1].ApplicationProperties = []byte("two SAFFRON"), map[string]any{"region": "eu"}
	d.Send(orders, messages...)
	d.bury(orders, 3, "ProcessFailed", "timed out")
	d.bury(orders, 1, "Rejected", "no saffron today")
	stack.WriteFile(t, d.dir, "emulator.json", "not JSON, which must not matter")

	for want, flags := range map[string][]string{
		"ad":   {"--match", "Saffron"},
		"b":    {"--match", "region=eu"},
		"acd":  {"--seq", "1,3-9"},
		"c":    {"--seq", "2-4", "--seq", "1", "--match", "timed", "--id", "c"},
		"abcd": {"--since", "1d", "--until", "2100-01-02 03:04"},
		"":     {"--until", "1h"},
	} {
		for _, command := range [][]string{{"dlq", "list"}, {"dlq", "resubmit", "--dry-run"}} {
			got := ""
			for _, id := range column(d.command(slices.Concat(command, flags)...).succeeds(), 1) {
				if id != "resubmit" { // of the summary
					got += id
				}
			}
			if got != want {
				t.Errorf("%v %v chose %q, want %q", command, flags, got, want)
			}
		}
	}
	d.command("peek", "--seq", "9-1").fails("--seq", "10-20")
	d.command("peek", "--since", "yesterday").fails("--since", "2d")
	d.command("peek", "--since", "1h", "--until", "2h").fails("swap them")
}
