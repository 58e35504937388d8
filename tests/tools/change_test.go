//go:build !windows

package tools_test

import (
	"bytes"
	"os"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/go-amqp"
	"github.com/google/go-cmp/cmp"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

func (d *desk) edit(editor string, args ...string) *run {
	r := d.resubmit(append(args, "--edit")...)
	r.Env = append(r.Env, "EDITOR="+editor)
	return r
}

func TestTransformChangesOnlyWhatItChanges(t *testing.T) {
	d := newShellDesk(t)
	custom := map[string]any{"small": int16(7), "id": amqp.UUID{1}, "at": time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC), "drink": "gin", "stale": true}
	d.Send(orders, &azservicebus.Message{
		MessageID: new("1042"), Body: []byte(`{"sku": "gin", "for": "Zoë $(touch pwned)"}`), Subject: new("gin"), TimeToLive: new(time.Hour), ApplicationProperties: custom,
	})
	d.bury(orders, 1, "UnknownSKU", "")

	r := d.resubmit("--all", "--transform", `sed s/gin/tea/g | sed 's/"stale":true/"fresh":1/'`)
	r.succeeds("Resubmitted 1")
	d.wantSaved(r.savedFile(), `{"sku": "gin", "for": "Zoë $(touch pwned)"}`)
	d.wantBodies(orders, `{"sku": "tea", "for": "Zoë $(touch pwned)"}`)
	copied := d.Peek(orders)[0]
	delete(custom, "stale")
	custom["drink"], custom["fresh"], custom["OriginalMessageId"] = "tea", int64(1), "1042"
	delete(copied.ApplicationProperties, message.KeyProperty)
	if diff := cmp.Diff(custom, copied.ApplicationProperties); diff != "" || *copied.Subject != "tea" || *copied.CorrelationID != "1042" || copied.MessageID == "1042" {
		t.Errorf("the copy is %+v\n%s", copied, diff)
	}
}

func TestAFailedChangeLeavesItsDeadLetter(t *testing.T) {
	d := newShellDesk(t)
	d.fail(orders, "ProcessFailed", "a", "b")
	for transform, want := range map[string]string{
		"echo oops >&2; exit 3":       "(exit status 3): oops",
		"cat >/dev/null":              "wrote nothing",
		"cut -c 1-20":                 "not one whole JSON object",
		"cat - ; echo '{}'":           "not one whole JSON object",
		`echo '{"body": null}'`:       `"body" is null`,
		`echo '{"sku": "tea"}'`:       `unknown field "sku"`,
		"head -c 18000000 </dev/zero": "wrote over 16 MB",
	} {
		r := d.resubmit("--id", "a", "--transform", transform)
		r.fails("resubmitted 0 of 1")
		r.mentions(r.stderr.String(), []string{"Left a: ", want})
	}
	d.edit("false", "--all").fails("resubmitted 0 of 2", "interrupted")
	d.edit("true", "--id", "a").fails("resubmitted 0 of 1")

	broken := d.edit("echo '{\"body\": hard work' >", "--id", "a")
	broken.fails("resubmitted 0 of 1")
	kept := regexp.MustCompile(`your edit is in (.*)\n`).FindStringSubmatch(broken.stderr.String())
	if text, err := os.ReadFile(kept[1]); err != nil || !bytes.Contains(text, []byte("hard work")) {
		t.Errorf("the edit is now %q, %v", text, err)
	}
	d.AssertHolds(orders)

	// One that fails does not stop the next.
	d.resubmit("--all", "--transform", `grep '"body":"b"'`).fails("resubmitted 1 of 2")
	d.AssertHolds(deadOrders, "a")
	d.wantBodies(orders, "b")
}

func TestAChangedIDLosesNoMessage(t *testing.T) {
	const rename = `sed 's/MessageId":"[a-z]"/MessageId":"same"/'`
	d := newDesk(t)
	d.fail("once", "ProcessFailed", "a", "b")
	unsaved := d.resubmit("-e", "once", "--id", "a", "--transform", rename, "--no-save")
	unsaved.fails("resubmitted 0 of 1")
	unsaved.mentions(unsaved.stderr.String(), []string{"Left a: duplicate detection may drop"})

	r := d.resubmit("-e", "once", "--all", "--transform", rename)
	r.fails("resubmitted 1 of 2")
	r.mentions(r.stderr.String(), []string{`Warning: The copy of a has the MessageId "same"`, `Left b: the change gave it the MessageId "same"`})
	d.AssertHolds("once", "same")
	d.AssertHolds("once/$DeadLetterQueue", "b")

	// A retry's copy has an id of its own.
	d.addRetryQueue()
	d.fail(orders, "ProcessFailed", "c")
	d.resubmit("--all", "--transform", rename, "--no-save").succeeds()
	if got := d.bookkeeping(d.Peek(retries)[0]); got.MessageID != "same" {
		t.Errorf("the copy stands for %q", got.MessageID)
	}
}

func TestAFullDiskLeavesAFileThatCanBeSent(t *testing.T) {
	d := newShellDesk(t)
	d.Send(orders, withIDs("small")[0], &azservicebus.Message{MessageID: new("large"), Body: make([]byte, 8<<10)})
	d.bury(orders, 2, "ProcessFailed", "")
	d.resubmit("--id", "small", "--save", "saved.jsonl").succeeds()
	r := d.resubmit("--all", "--save", "saved.jsonl")
	r.Path, r.Args = "/bin/sh", slices.Concat([]string{"sh", "-c", `ulimit -f 4; exec "$@"`, "sh", r.Path}, r.Args[1:])
	r.fails("resubmitted 0 of 1", "cannot save")
	d.wantBodies(orders, "small")
	d.AssertHolds(deadOrders, "large")
	d.wantSaved(d.dir+"/saved.jsonl", "small")
}

func TestEditAsEditorsSave(t *testing.T) {
	d := newShellDesk(t)
	d.addRetryQueue()
	d.fail(orders, "ProcessFailed", "a")
	stack.WriteFile(t, d.dir, "my edit", "\ufeff{\r\n  // fixed\r\n  \"body\": {\"sku\": \"thé\"},\r\n}\r\n")
	d.edit(`cp "my edit"`, "--id", "a").succeeds("Resubmitted 1 dead letter to retries")
	d.wantBodies(retries, `{"sku": "thé"}`)
	if got := d.bookkeeping(d.Peek(retries)[0]); got.MessageID != "a" {
		t.Errorf("the copy stands for %q", got.MessageID)
	}
}
