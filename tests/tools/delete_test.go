package tools_test

import (
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/handler/handlertest"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

func (d *desk) delete(args ...string) *run {
	return d.command(append([]string{"dlq", "delete"}, args...)...)
}

// savedFile returns the file that a command said it saved to, or "".
func (r *run) savedFile() string {
	if match := regexp.MustCompile(`Saving the dead letters to (.*)\n`).FindStringSubmatch(r.stderr.String()); match != nil {
		return match[1]
	}
	return ""
}

// wantSaved checks that a file is private, and holds these bodies as handlertest reads it.
func (d *desk) wantSaved(path string, want ...string) {
	d.t.Helper()
	saved, err := handlertest.Load(path)
	d.check(err)
	var got []string
	for _, data := range saved {
		got = append(got, data.Body)
	}
	if !slices.Equal(got, want) {
		d.t.Errorf("%s holds %.100q, want %.100q", path, got, want)
	}
	if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		d.t.Errorf("%s has the mode %s", path, info.Mode())
	}
}

func TestDeleteSavesWhatCanBeSentAgain(t *testing.T) {
	d := newShellDesk(t)
	bodies := append(numbered("m", 120), "Zoë 🚚", "\xff\x00")
	for _, body := range bodies {
		d.Send(orders, &azservicebus.Message{Body: []byte(body)})
	}
	d.bury(orders, len(bodies), "ReplyFailed", "")

	d.delete().fails("--id", "--all")
	d.delete("--all").fails("nothing was changed", "122 dead letters", d.local.AMQPAddr(), "--yes")
	d.delete("--all").input("y\n").fails("--yes")
	d.delete("--reason", "ReplyFailed", "--match", "", "--yes").fails("--match is empty")
	for _, flag := range []string{"--seq", "--entity", "--function", "--connection", "--dir"} {
		d.delete("--reason", "ReplyFailed", flag, "", "--yes").fails(flag + " is empty")
	}
	d.delete("--seq", "1,999", "--yes").fails("999", "nothing was deleted")
	d.delete("--all", "--dry-run").succeeds("ReplyFailed", "Would delete 122 dead letters")
	if locked := d.happened(broker.Delivered, deadOrders); len(locked) > 0 {
		t.Errorf("%d dead letters were locked before any had to go", len(locked))
	}

	r := d.delete("--all", "--yes")
	r.succeeds("Deleted 100 of 122", "Deleted 122 dead letters from "+deadOrders)
	d.AssertHolds(deadOrders)
	d.wantSaved(r.savedFile(), bodies...)
	if text, _ := os.ReadFile(r.savedFile()); strings.ContainsFunc(string(text), func(r rune) bool { return r > '~' }) {
		t.Error("the file is not ASCII")
	}
	d.command("send", "--jsonl", r.savedFile()).succeeds()
	d.wantBodies(orders, bodies...)
}

func TestWhatExpiredAtOnceCanBeSentAgain(t *testing.T) {
	d := newDesk(t)
	d.command("send", "hasty", "-e", "other", "--ttl", "1ms", "--message-id", "a").succeeds()
	d.AwaitDeadLetter("other", "a")
	r := d.delete("--id", "a", "-e", "other")
	r.succeeds()
	d.command("send", "--jsonl", r.savedFile()).succeeds("Sent 1 message")
}

func TestNothingIsRemovedUnsaved(t *testing.T) {
	d := newShellDesk(t)
	d.fail(orders, "ProcessFailed", "a", "b", "c", "d")
	stack.WriteFile(t, d.dir, "utf16.jsonl", "\xff\xfe{\x00")
	for _, path := range []string{"no/such/folder.jsonl", ".", "utf16.jsonl", "local.settings.json"} {
		d.delete("--id", "a", "--save", path).fails("deleted 0 of 1", "cannot save", "--no-save")
	}
	d.resubmit("--all", "--save", ".").fails("resubmitted 0 of 4", "cannot save")
	d.AssertHolds(orders)
	d.AssertHolds(deadOrders, "a", "b", "c", "d")

	// A file keeps what it has, even without a last line break.
	stack.WriteFile(t, d.dir, "kept.jsonl", `{"body": "earlier"}`)
	d.delete("--id", "b", "--save", "kept.jsonl").succeeds("Saving the dead letters to kept.jsonl")
	d.resubmit("--id", "c", "--save", "kept.jsonl").succeeds()
	d.wantSaved(filepath.Join(d.dir, "kept.jsonl"), "earlier", "b", "c")

	unsaved := d.delete("--id", "a", "--no-save")
	if unsaved.succeeds("Deleted 1"); unsaved.savedFile() != "" {
		t.Error("--no-save saved")
	}
	d.AssertHolds(deadOrders, "d")
}
