package tools_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	goamqp "github.com/Azure/go-amqp"
	"golang.org/x/text/encoding/unicode"

	"github.com/sbfunc/sbfunc/internal/format/amqp"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/servicebus/legible"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

func (d *desk) restore(args ...string) *run {
	return d.command(append([]string{"dlq", "restore"}, args...)...)
}

// undo gives the command that a removal printed to a shell, in another folder.
func (d *desk) undo(removal *run) *run {
	d.t.Helper()
	if runtime.GOOS == "windows" {
		d.t.Skip("it needs a POSIX shell")
	}
	printed := regexp.MustCompile(`again from there: sbfunc (.*)\n`).FindStringSubmatch(removal.stderr.String())
	if printed == nil {
		d.t.Fatalf("there is no command in:\n%s", &removal.stderr)
	}
	shell, err := exec.LookPath("sh")
	d.check(err)
	r := d.command()
	r.Path, r.Args, r.Dir = shell, []string{"sh", "-c", `"$0" ` + printed[1], r.Path}, d.t.TempDir()
	return r
}

func (d *desk) read(path string) string {
	text, err := os.ReadFile(path)
	d.check(err)
	return string(text)
}

func TestThePrintedCommandUndoesADeletionWithinTheDuplicateWindow(t *testing.T) {
	d := newShellDesk(t)
	d.addFunction("pay", "once")
	d.fail("once", "ProcessFailed", "earlier")
	d.delete("--function", "pay", "--id", "earlier", "--save", "it's saved.jsonl").succeeds()
	ids := numbered("m", 60)
	d.fail("once", "ProcessFailed", ids...)
	key := d.identity("once", d.Peek(stack.DeadLetters("once"))[0]).Key
	deletion := d.delete("--function", "pay", "--all", "--yes", "--save", "it's saved.jsonl")
	deletion.succeeds()

	d.command("send", "--jsonl", "it's saved.jsonl", "--function", "pay").succeeds(`Warning: "once" detects duplicates`, "dlq restore")
	d.AssertHolds("once")
	d.undo(deletion).succeeds("Restored 60 dead letters to once")
	d.wantBodies("once", ids...)
	if got := d.identity("once", d.Peek("once")[0]).Key; got != key {
		t.Errorf("the key has changed from %s to %s", key, got)
	}
}

func TestARestoreAfterAResubmitIsNoDuplicate(t *testing.T) {
	d := newShellDesk(t)
	d.addRetryQueue()
	for entity, destination := range map[string]string{orders: retries, "once": "once"} {
		d.fail(entity, "ProcessFailed", "gin")
		mistake := d.resubmit("--all", "-e", entity, "--transform", `sed s/body\":\"gin/body\":\"rum/`)
		mistake.succeeds()
		d.undo(mistake).succeeds("Restored 1")
		d.wantBodies(destination, "rum", "gin")
	}
}

// awkward has what JSON has no type for.
var awkward = map[string][]byte{
	"span":  []byte("\x00\xa3\x16com.microsoft:timespan\x81\x00\x00\x00\x00\x23\xc3\x46\x00"),
	"price": {0x94, 0x0c, 0x3c, 15: 0x04, 0xe2},
	"born":  amqp.Append(nil, time.Date(1960, 1, 2, 3, 4, 5, 0, time.UTC)),
	"id":    append([]byte{0x98}, bytes.Repeat([]byte{7}, 16)...),
	"small": {0x61, 0, 7},
}

func (d *desk) failAwkwardly(seal []byte) {
	properties := map[string]any{"seal": seal}
	for name, encoded := range awkward {
		properties[name] = legible.Verbatim(encoded)
	}
	d.SendAMQP(orders, &azservicebus.AMQPAnnotatedMessage{
		Body:                  azservicebus.AMQPAnnotatedMessageBody{Data: [][]byte{[]byte("Zoë")}},
		Properties:            &azservicebus.AMQPAnnotatedMessageProperties{MessageID: "1042", CorrelationID: goamqp.UUID{9}},
		ApplicationProperties: properties,
		Footer:                map[any]any{"x-took": properties["span"]},
	})
	d.bury(orders, 1, "ProcessFailed", "it failed")
}

// wantAwkward checks the bytes of the last message that an entity accepted.
func (d *desk) wantAwkward(entity string) {
	d.t.Helper()
	sent := d.happened(broker.Enqueued, entity)
	encoded := sent[len(sent)-1].Encoded
	for name, value := range awkward {
		if !bytes.Contains(encoded, append([]byte(name), value...)) {
			d.t.Errorf("in %s, the property %q is no longer %x", entity, name, value)
		}
	}
	if !bytes.Contains(encoded, append([]byte("x-took"), awkward["span"]...)) {
		d.t.Errorf("in %s, the footer has lost its time span", entity)
	}
}

func TestTypesOutlastEveryWayBack(t *testing.T) {
	d := newDesk(t)
	seal := bytes.Repeat([]byte{0xff}, 25<<10)
	d.failAwkwardly(seal)
	d.addRetryQueue()
	saved := d.resubmit("--all", "--transform", "sed s/Zo/Chlo/")
	saved.succeeds()
	d.wantAwkward(retries)
	d.bury(retries, 1, "ProcessFailed", "")
	d.resubmit("--all", "--to", "other").succeeds()
	d.wantAwkward("other")

	d.restore(saved.savedFile(), "--to", orders).succeeds("Restored 1")
	d.wantAwkward(orders)
	got := d.Peek(orders)[0]
	if sealed, _ := got.ApplicationProperties["seal"].([]byte); !bytes.Equal(sealed, seal) || string(got.Body) != "Zoë" || got.RawAMQPMessage.Properties.CorrelationID != (goamqp.UUID{9}) {
		t.Errorf("the copy is %.500v", got)
	}
}

func fixture(t *testing.T, name string) string {
	path, err := filepath.Abs(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// Both files are stored data, and must never change.
func TestSavedFilesOfEachVersionOpen(t *testing.T) {
	d := newShellDesk(t)
	d.restore(fixture(t, "saved-v1.jsonl")).succeeds("does not say where 2 dead letters came from", "Restored 2")
	d.wantBodies(orders, `{"sku": "thé"}`, "\xff\x00")
	original := message.Message{MessageID: "1041", SequenceNumber: 7, EnqueuedTime: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)}
	got := d.Peek(orders)[0]
	if d.identity(orders, got).Key != original.Key(d.local.AMQPAddr(), orders) || got.ApplicationProperties["priority"] != int64(2) ||
		*got.ReplyTo != "answers" || *got.CorrelationID != "1041" || got.DeadLetterReason != nil {
		t.Errorf("the copy is %+v", got)
	}

	reformatted := strings.ReplaceAll(strings.Replace(d.read(fixture(t, "saved-v2.jsonl")), `"seal"`, `"se\u0061l"`, 1), `":`, `": `)
	d.restore("-", "--connection", d.ConnectionString).input(reformatted).succeeds("Restored 1")
	d.wantAwkward(orders)
	d.restore(fixture(t, "saved-v2.jsonl"), "--connection", d.ConnectionString).succeeds("Restored 1")
	d.wantAwkward(orders)
	if key := d.identity(orders, d.Peek(orders)[2]).Key; key != "a9cd523f6d99d7f338c6c8cfa3c3912e509856c9410e7f9313f2d5c1eee412db" {
		t.Errorf("the key is %s", key)
	}
}

func TestARestoreRefusesWhatItWasNotMeantFor(t *testing.T) {
	d := newShellDesk(t)
	saved := fixture(t, "saved-v2.jsonl")
	here := strings.Replace(d.read(saved), "shop.example", d.local.AMQPAddr(), 1)

	d.restore("-").input(here+d.read(saved)).fails("nothing was restored", "from shop.example", "--connection")
	d.restore("-", "--function", "refund").input(here).fails("are from quote on", "--to")
	d.restore("-", "--id", "typo").input(here).fails("choose no dead letter")
	d.restore("-", "--run", "typo").input(here).fails(`the run "typo"`)
	d.restore("-").input(here+`{"sku": "tea"}`).fails("line 2", "not a saved message")
	d.restore("-").input(`{"body": "tea"}`).fails("send --jsonl")
	d.restore("-").input(strings.Replace(here, `"version":2`, `"version":3`, 1)).fails("use a newer sbfunc")
	d.restore("-").input(strings.Replace(here, `"amqp":"`, `"amqp":"////`, 1)).fails("damaged")
	d.restore("-").input("["+strings.TrimSpace(here)+"]").fails("JSON array", "jq -c")
	d.restore("-").input(`{"body": "", "properties": {"BrokerProperties.SequenceNumber": 7}}`).fails("EnqueuedTimeUtc")
	d.restore("-").fails("no dead letter")
	d.restore("-", "--dry-run").input(here).succeeds("1042", "Would restore 1")
	d.AssertHolds(orders)
}

func TestASavedFileAsKillsAndPeopleLeaveIt(t *testing.T) {
	d := newShellDesk(t)
	d.fail(orders, "ProcessFailed", "a", "b", "c")
	lines := strings.SplitAfter(d.command("dlq", "list", "--json").succeeds(), "\n")

	// A killed run leaves half a line, and the next one saves that dead letter and another again.
	stack.WriteFile(t, d.dir, "cut.jsonl", lines[0]+lines[1][:len(lines[1])/2])
	d.delete("--all", "--yes", "--save", "cut.jsonl").succeeds()
	d.restore("cut.jsonl").succeeds("Line 2 is cut short", "Restored 3")

	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("// for Monday\r\n" + strings.ReplaceAll(lines[0], "\n", ",\r\n\r\n"))
	d.check(err)
	d.restore("-").input(wide).succeeds("Restored 1")
	d.restore("-").input(strings.Replace(lines[1], `"body":"b"`, `"body":"corrected"`, 1)).succeeds("Restored 1")
	d.wantBodies(orders, "a", "b", "c", "a", "corrected")
	copies := d.Peek(orders)
	if plain, reformatted, edited := d.identity(orders, copies[0]), d.identity(orders, copies[3]), d.identity(orders, copies[4]); plain != reformatted || edited.Revision == "" {
		t.Errorf("the identities are %+v, %+v and %+v", plain, reformatted, edited)
	}
}
