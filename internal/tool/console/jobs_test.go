package console_test

import (
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sbfunc/sbfunc/internal/tool/console/consoletest"
	"github.com/sbfunc/sbfunc/internal/tool/messages"
	"github.com/sbfunc/sbfunc/reply"
)

func TestDeleteTakesAWholeGroupAndSavesIt(t *testing.T) {
	v := visit(t, false)
	v.Bury("orders", slices.Concat(
		consoletest.Letters(1, 1, "kept-%d", "Broken", "order %d is odd"),
		consoletest.Letters(60, 1, "dropped-%d", "Broken", "order %d timed out"),
		consoletest.Letters(1, 2, "kept-%d", "Other", "order %d timed out"),
	)...)
	group := v.await(v.await(ordersPage+"/dead", "All 62").link("order … timed out"), "All 60 dead letters in this group")
	folder, _ := messages.SaveFolder()
	job := v.await(v.post(ordersPage+"/delete", group.fields("whole")...).path, "Delete 60 dead letters?", "Namespace"+v.Bus.AMQPAddr(), folder)
	v.Bury("orders", consoletest.Letters(1, 3, "kept-%d", "Broken", "order %d timed out")...) // too late to be among the 60

	done := v.confirm(job, "Delete 60", "Deleted 60 of 60 dead letters Done")
	v.assertHolds(deadOrders, "kept-1", "kept-2", "kept-3")
	files, _ := filepath.Glob(filepath.Join(folder, "*"))
	if len(files) != 1 {
		t.Fatalf("saved to %q, want one file", files)
	}
	done.assert(http.StatusOK, files[0])
	if got, want := v.LastNote.Load(), "Delete: 60 of 60 dead letters of Orders on "+v.Bus.AMQPAddr()+", saved in "+files[0]; got != want {
		t.Errorf("the terminal got %q, want %q", got, want)
	}
	if saved, _ := os.ReadFile(files[0]); strings.Count(string(saved), `"dropped-`) != 60 {
		t.Errorf("the saved file lacks some of the 60:\n%s", saved)
	}
	v.await(done.link("Back to"), "1 dead letter in this group", "kept-3")
}

func TestAQuestionThatIsCancelledChangesNothing(t *testing.T) {
	v := visit(t, false)
	v.Bury("orders", consoletest.Letters(1, 1, "order-%d", "Broken", "fault %d")...)
	job := v.await(v.post(ordersPage+"/delete", "all", "1").path, "Delete 1 dead letter?")
	v.post(job.path + "/cancel")
	v.await(v.post(job.path+"/confirm").path, "Deleted 0 of 1", "Cancelled")
	v.assertHolds(deadOrders, "order-1")
}

func TestALongResubmitCanBeCancelledAndHoldsBackTheNext(t *testing.T) {
	v := visit(t, false)
	v.Bury("orders", consoletest.Letters(3, 1, "order-%d", "Broken", "fault %d")...)
	slow := v.await(v.post(ordersPage+"/resubmit", "all", "1").path, "Resubmit 3 dead letters?", "Toorders-retry")
	v.post(slow.path+"/confirm", "rate", "0.001")
	v.post(slow.path + "/confirm") // a second press must not run it again, or faster
	v.await(slow.path, "Resubmitting 3 dead letters", "1 of 3")
	next := v.confirm(v.post(ordersPage+"/delete", "seq", "3"), "Delete 1 dead letter?", "Waiting for another action")
	v.await("/jobs", "Activity 2 open", "1 done")

	v.await(v.post(slow.path+"/cancel").path, "Resubmitted 1 of 3", "The rest are still dead letters")
	v.await(next.path, "Deleted 1 of 1")
	v.assertHolds(deadOrders, "order-2")
	v.await(ordersPage+"/retrying", "order-1", "1–1 of 1")
}

func TestClosingTheConsoleStopsAJobAndUnlocksTheRest(t *testing.T) {
	v := visit(t, false)
	v.Bury("orders", consoletest.Letters(3, 1, "order-%d", "Broken", "fault %d")...)
	job := v.await(v.post(ordersPage+"/delete", "all", "1").path, "Delete 3 dead letters?")
	v.await(v.post(job.path+"/confirm", "rate", "0.001").path, "1 of 3")
	v.Close()
	v.assertHolds(deadOrders, "order-2", "order-3")

	target, err := messages.Open(messages.Where{Dir: v.Where.Dir, Connection: v.Where.Connection, Function: "Orders"})
	if err != nil {
		t.Fatal(err)
	}
	defer target.Close()
	plan, err := target.PlanDelete(t.Context(), messages.Filter{}, nil)
	if err == nil {
		_, err = plan.Run(t.Context(), messages.RunOptions{NoSave: true})
	}
	if err != nil {
		t.Errorf("a command cannot take the rest: %v", err)
	}
}

func TestResubmitNamesItsRisks(t *testing.T) {
	v := visit(t, false)
	v.Bury("events/Subscriptions/billing", consoletest.Letters(1, 1, "invoice-%d", "Broken", "fault %d")...)
	v.await(v.post("/functions/Billing/resubmit", "all", "1").path, "every subscriber gets them, not only billing", "I accept the risk")

	v.Bury("emails", consoletest.Letters(2, 1, "email-%d", reply.ReasonReplyFailed, "fault %d")...)
	v.await(v.post("/functions/Emails/resubmit", "all", "1").path, "Nothing was resubmitted", "choose the group ReplyFailed")
	group := v.await(v.await("/functions/Emails/dead", "All 2").link(reply.ReasonReplyFailed), "All 2 dead letters in this group")
	v.await(v.post("/functions/Emails/resubmit", group.fields("whole")...).path, "Resubmit 2 dead letters?")
}

func TestEditAndResubmit(t *testing.T) {
	const exact = "\ufeffone\r\ntwo\n"
	for name, c := range map[string]struct{ contentType, body, old, typed, want string }{
		"JSON":              {"application/json", "\n{\"sku\":\n\"gin\"}", "gin", "tea", "\n{\"sku\":\n\"tea\"}"},
		"Windows lines":     {"text/plain", "gin\r\nrum", "gin", "tea", "tea\r\nrum"},
		"binary":            {"", "\xff\x00", "/wA=", "/wE=", "\xff\x01"},
		"an untouched body": {"text/plain", exact, "", "", exact},
	} {
		t.Run(name, func(t *testing.T) {
			v := visit(t, false)
			v.Bury("emails", consoletest.Letter{
				ID: "email-1", Body: c.body, ContentType: c.contentType, Reason: "Broken", Properties: map[string]any{"size": int32(7), "region": "eu"},
			})
			form := v.get("/functions/Emails/dead/1/edit")
			body, properties := strings.Replace(form.textarea("body"), c.old, c.typed, 1), strings.Replace(form.textarea("properties"), `"eu"`, `"us"`, 1)
			v.confirm(v.post(form.path, "body", body, "properties", properties), "Resubmit 1 dead letter, with your changes?", "Resubmitted 1 of 1")

			v.assertHolds("emails/$DeadLetterQueue")
			if m := v.Peek("emails")[0]; string(m.Body) != c.want || m.ApplicationProperties["size"] != int32(7) || m.ApplicationProperties["region"] != "us" {
				t.Errorf("resubmitted %q with %#v, want %q", m.Body, m.ApplicationProperties, c.want)
			}
		})
	}
}

func TestABadEditKeepsTheDeadLetterAndWhatWasTyped(t *testing.T) {
	v := visit(t, false)
	v.Bury("orders", consoletest.Letters(1, 1, "order-%d", "Broken", "fault %d")...)
	form := v.get(ordersPage + "/dead/1/edit")
	for _, c := range []struct{ body, properties, want string }{
		{"{\r\n\"sku\": tea}", form.textarea("properties"), "on line 2"},
		{"{}", `{"region": }`, "the properties are not JSON"},
		{"{}", `{"BrokerProperties.Lable": "x"}`, "no such built-in property"},
	} {
		again := v.post(form.path, "body", c.body, "properties", c.properties).assert(http.StatusUnprocessableEntity, "Nothing was changed", c.want)
		if again.textarea("body") != c.body || again.textarea("properties") != c.properties {
			t.Errorf("the form lost %q or %q", c.body, c.properties)
		}
	}
	v.assertHolds(deadOrders, "order-1")
	v.assertHolds("orders-retry")
}

func TestSend(t *testing.T) {
	v := visit(t, false)
	v.post(ordersPage+"/send", "body", "typed", "properties", "size:int=big").assert(http.StatusUnprocessableEntity, "Nothing was sent", "not of type int", "typed")
	sent := v.post(ordersPage+"/send", "body", "{\r\n}", "properties", "size : int = 7\r\n\r\n region = eu \r\nrule=a = b", "BrokerProperties.MessageId", "order-1")
	sent = v.await(sent.path, "The message was sent")
	m := v.assertHolds("orders", "order-1")[0]
	if string(m.Body) != "{\n}" || *m.ContentType != "application/json" || !maps.Equal(m.ApplicationProperties, map[string]any{"size": int64(7), "region": "eu", "rule": "a = b"}) {
		t.Errorf("sent %q as %s with %#v", m.Body, *m.ContentType, m.ApplicationProperties)
	}
	v.get(sent.link("Send another")).assert(http.StatusOK, "size : int = 7")
}

func TestADoubleClickActsOnce(t *testing.T) {
	v := visit(t, false)
	v.Bury("emails", consoletest.Letters(1, 1, "email-%d", "Broken", "fault %d")...)
	doubleClick := func(path string, fields ...string) answer {
		var halves [2]answer
		var both sync.WaitGroup
		for i := range halves {
			both.Go(func() { halves[i] = v.post(path, fields...) })
		}
		if both.Wait(); halves[0].path != halves[1].path {
			t.Errorf("%s started both %s and %s", path, halves[0].path, halves[1].path)
		}
		return halves[1]
	}
	v.await(doubleClick(ordersPage+"/send", "visit", "first", "body", "tea", "send", "").path, "The message was sent")
	v.await(doubleClick(ordersPage+"/send", "visit", "first", "body", "rum", "send", "").path, "The message was sent")
	v.await(doubleClick(ordersPage+"/send", "visit", "second", "body", "tea", "send", "").path, "The message was sent")
	if sent := v.Peek("orders"); len(sent) != 3 {
		t.Errorf("three double clicks sent %d messages", len(sent))
	}
	doubleClick("/functions/Emails/send", "visit", "third", "call", "")
	doubleClick("/functions/Emails/delete", "visit", "fourth", "all", "1").assert(http.StatusOK, "Activity 2 open")
}

func TestCall(t *testing.T) {
	v := visit(t, false)
	call := func(timeout string) answer {
		return v.post(ordersPage+"/send", "body", "tea?", "call", "", "timeout", timeout)
	}
	call("soon").assert(http.StatusUnprocessableEntity, "a duration such as 30s")

	job := call("5m").assert(http.StatusOK, "Waiting for the reply")
	v.Answer("orders", `{"total":9}`, map[string]any{"currency": "EUR"})
	v.await(job.path, "The function replied in", `"total": 9`, "currencyEUR")

	job = call("5m")
	v.Answer("orders", `{"reason": "Rejected", "message": "no tea", "attempts": 2}`, map[string]any{reply.StatusProperty: reply.StatusError})
	v.await(job.path, "replied with an error", "Rejected, on attempt 2", "no tea")

	v.await(v.post(call("5m").path+"/cancel").path, "Stopped waiting", "may still run")
}
