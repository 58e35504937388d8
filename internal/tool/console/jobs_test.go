package console_test

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/internal/servicebus"
	"github.com/sbfunc/sbfunc/internal/tool/console/consoletest"
	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/internal/tool/messages"
	"github.com/sbfunc/sbfunc/internal/tool/terminal"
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
	undo := fmt.Sprintf("sbfunc dlq restore %s --dir %s --connection %s", files[0], v.Where.Dir, v.Bus.AMQPAddr())
	done.assert(http.StatusOK, "To undo"+undo, "Deleted dropped-1, dropped-2,", "dropped-60")
	v.get("/jobs").assert(http.StatusOK, "dropped-1, dropped-2, dropped-3, dropped-4, dropped-5 and 55 more").assertLacks("kept")
	if got, want := v.LastNote.Load(), "Delete: 60 of 60 dead letters of Orders on "+v.Bus.AMQPAddr()+", saved in "+files[0]+". To send them again: "+undo; got != want {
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
	simulate(t, func(_ *testing.T, v *visitor) {
		v.Bury("orders", consoletest.Letters(3, 1, "order-%d", "Broken", "fault %d")...)
		slow := v.await(v.post(ordersPage+"/resubmit", "all", "1").path, "Resubmit 3 dead letters?", "Toorders-retry")
		v.post(slow.path+"/confirm", "rate", "0.001")
		v.post(slow.path + "/confirm") // a second press must not run it again, or faster
		v.await(slow.path, "Resubmitting 3 dead letters", "1 of 3")
		next := v.confirm(v.post(ordersPage+"/delete", "ref", "3:order-3"), "Delete 1 dead letter?", "Waiting for another action")
		v.await("/jobs", "Activity 2 open", "1 done")

		v.await(v.post(slow.path+"/cancel").path, "Resubmitted 1 of 3", "The rest are still dead letters")
		v.await(next.path, "Deleted 1 of 1")
		v.assertHolds(deadOrders, "order-2")
		v.await(ordersPage+"/retrying", "order-1", "1–1 of 1")
	})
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
}

func TestFinishedWorkIsRepeatedOnlyByNameAndWithAWarning(t *testing.T) {
	const warning = "The process succeeded, and only what it had to send failed"
	for _, reason := range []string{reply.ReasonReplyFailed, reply.ReasonSendFailed} {
		v := visit(t, false)
		v.Bury("emails", consoletest.Letters(2, 1, "email-%d", reason, "fault %d")...)
		resubmit := func(fields ...string) string { return v.post("/functions/Emails/resubmit", fields...).path }
		v.await(resubmit("all", "1"), "Nothing was resubmitted", "choose the group "+reason)
		v.await(resubmit("ref", "1:email-1"), "Nothing was resubmitted", "choose the group "+reason)

		group := v.await(v.await("/functions/Emails/dead", "All 2").link(reason), "All 2 dead letters in this group")
		v.await(resubmit(group.fields("whole")...), "Resubmit 2 dead letters?", warning, "I accept the risk")
		own := v.await(group.link("email-1"), warning)
		v.await(resubmit(own.fields("actions")...), "Resubmit 1 dead letter?", warning, "I accept the risk")
		form := v.get(own.link("Edit")).assert(http.StatusOK, warning)
		v.await(v.post(form.path, "body", "{}", "properties", form.textarea("properties")).path, "with your changes?", warning, "I accept the risk")
	}
}

func TestSkipLetsASessionGoOn(t *testing.T) {
	v := visit(t, false)
	v.Bury("emails", consoletest.Letter{ID: "email-1", Reason: "Broken"})
	v.await(v.await("/functions/Emails/dead", "email-1").assertLacks("Skip…").link("email-1"), "Resubmit…").assertLacks("Skip…")

	v.AddFunction("Steps", localbus.Queue{Name: "steps", RequiresSession: true})
	v.BuryInSession("steps", consoletest.Letter{ID: "pay", Session: "order-1", Reason: "Declined"}, consoletest.Letter{ID: "ship", Session: "order-1", Reason: "SessionHalted"})
	own := v.await(v.await("/functions/Steps/dead", "All 2", "Skip…").link("pay"), "Skip…")
	job := v.await(v.post("/functions/Steps/skip", own.fields("actions")...).path, "The process will never run", "I accept the risk")
	v.confirm(job, "Skip 1 dead letter?", "Skipped 1 of 1")

	v.assertHolds("steps/$DeadLetterQueue", "ship")
	session, err := v.Client.AcceptSessionForQueue(t.Context(), "steps", "order-1", nil)
	if err != nil {
		t.Fatal(err)
	}
	copies, err := session.PeekMessages(t.Context(), 2, nil)
	if err != nil || len(copies) != 1 {
		t.Fatalf("the session has %d messages (error %v), want 1", len(copies), err)
	}
	if id, _ := servicebus.FromSDK(copies[0]).CarriedIdentity("steps"); !id.Skip {
		t.Errorf("the copy would run: %+v", copies[0].ApplicationProperties)
	}
}

func TestAnActionChecksTheIDAtItsPosition(t *testing.T) {
	v := visit(t, false)
	v.Bury("emails", consoletest.Letter{ID: "before", Reason: "Broken"})
	own := v.await(v.await("/functions/Emails/dead", "before").link("before"), "Delete…")
	planned := v.await(v.post("/functions/Emails/delete", own.fields("actions")...).path, "Delete 1 dead letter?")
	_ = v.Bus.Close()
	v.StartBusAgain()
	v.Bury("emails", consoletest.Letter{ID: "after", Reason: "Broken"})
	v.await("/functions/Emails/dead", "after")

	v.confirm(planned, "Delete 1", "after, which is there now, is left alone")
	for _, action := range []string{"delete", "resubmit"} {
		v.await(v.post("/functions/Emails/"+action, own.fields("actions")...).path, "Nothing was", `with the id "before" at 1`)
	}
	v.get(own.link("Edit")).assert(http.StatusNotFound, "there is another now")
	v.post(own.link("Edit"), "body", "typed", "properties", "{}").assert(http.StatusNotFound, "Nothing was changed", "typed")
	v.post("/functions/Emails/dead/1/body?id=before").assert(http.StatusNotFound)
	v.post("/functions/Emails/download", own.fields("actions")...).assert(http.StatusNotFound)
	v.await(own.path, "The message was not found").assertLacks("after")
	v.assertHolds("emails/$DeadLetterQueue", "after")
}

func TestAnyIDCanBeOpenedAndDeleted(t *testing.T) {
	v := visit(t, false)
	ids := []string{"..", "a/b?c=d&e#f", "12:30 +1", "two\nlines", "Müller%20"}
	for _, id := range ids {
		v.Bury("emails", consoletest.Letter{ID: id, Reason: "Broken"})
	}
	for _, id := range ids {
		own := v.await(v.await("/functions/Emails/dead", terminal.Line(id)).link(terminal.Line(id)), "Delete…").assertLacks("has moved")
		v.confirm(v.post("/functions/Emails/delete", own.fields("actions")...), "Delete 1", "Deleted 1 of 1")
	}
	v.assertHolds("emails/$DeadLetterQueue")
}

func TestADownloadCanBeRestored(t *testing.T) {
	v := visit(t, false)
	placed := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	v.Bury("emails", consoletest.Letter{ID: "email-1", Body: "tea", Reason: "Broken", Properties: map[string]any{"placed": placed}})
	v.await("/functions/Emails/dead", "email-1", "sbfunc dlq restore Emails-dead-letters.jsonl --dir "+v.Where.Dir)
	file := v.post("/functions/Emails/download", "all", "1")
	v.confirm(v.post("/functions/Emails/delete", "all", "1"), "Delete 1", "Deleted 1 of 1")

	backups, err := messages.ReadSaved(strings.NewReader(file.body), "", nil)
	if err != nil || len(backups) != 1 {
		t.Fatalf("the download has %d backups (error %v): %s", len(backups), err, file.body)
	}
	target, err := backups[0].Open(v.Where)
	if err != nil {
		t.Fatal(err)
	}
	defer target.Close()
	plan, err := target.PlanRestore(t.Context(), backups[0], messages.Resubmission{}, nil)
	if err == nil {
		_, err = plan.Run(t.Context(), messages.RunOptions{NoSave: true})
	}
	restored := v.Peek("emails")
	if err != nil || len(restored) != 1 {
		t.Fatalf("restored %d messages (error %v), want 1", len(restored), err)
	}
	if at, _ := restored[0].ApplicationProperties["placed"].(time.Time); !at.Equal(placed) || string(restored[0].Body) != "tea" {
		t.Errorf("restored %q with %#v", restored[0].Body, restored[0].ApplicationProperties)
	}
}

func TestSendWarnsWhereATypedIDMayBeDropped(t *testing.T) {
	const warning = "is accepted and dropped"
	v := visit(t, false)
	v.AddFunction("Payments", localbus.Queue{Name: "payments", RequiresDuplicateDetection: true})
	send := func(function, id string) answer {
		return v.await(v.post("/functions/"+function+"/send", "BrokerProperties.MessageId", id).path, "The message was sent")
	}
	send("Payments", "payment-1").assert(http.StatusOK, warning)
	send("Payments", "").assertLacks(warning)
	send("Emails", "email-1").assertLacks(warning)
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
	simulate(t, func(_ *testing.T, v *visitor) {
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
	})
}
