package tools_test

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"golang.org/x/sys/unix"

	"github.com/sbfunc/sbfunc/reply"
)

const (
	hostile = "a\x1b]0;title\x07\u009b2J\x7f\r\u202e\u2066z"
	spelled = `a\x1b]0;title\a\u009b2J\x7f\r\u202e\u2066z`
)

// onTerminal starts a command on a pseudo-terminal. The function waits for an exit
// code, and checks that the screen shows a text and nothing that drives it.
func (d *desk) onTerminal(args ...string) func(exitCode int, want string) {
	d.t.Helper()
	return d.typing("", args...)
}

// typing is onTerminal with keys that the user types.
func (d *desk) typing(keys string, args ...string) func(exitCode int, want string) {
	d.t.Helper()
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	d.check(err)
	d.t.Cleanup(func() { _ = screen.Close() })
	d.check(unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetInt(int(screen.Fd()), unix.TIOCGPTN)
	d.check(err)
	device, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0)
	d.check(err)
	defer device.Close()

	r := d.command(args...)
	r.Stdin, r.Stdout, r.Stderr = device, device, device
	r.start()
	_, err = screen.WriteString(keys)
	d.check(err)
	output := make(chan []byte, 1)
	go func() {
		all, _ := io.ReadAll(screen) // ends with an error when the command does
		output <- all
	}()
	return func(exitCode int, want string) {
		d.t.Helper()
		r.exits(exitCode)
		shown := strings.ReplaceAll(string(<-output), "\r\n", "\n")
		drives := func(r rune) bool { return r != '\n' && unicode.In(r, unicode.Cc, unicode.Cf) }
		if !utf8.ValidString(shown) || strings.ContainsFunc(shown, drives) || !strings.Contains(shown, want) {
			d.t.Errorf("%q shows %q, want %q and no control character", args, shown, want)
		}
	}
}

func TestMessagesCannotDriveTheTerminal(t *testing.T) {
	d := newShellDesk(t)
	m := &azservicebus.Message{
		MessageID: new(hostile), SessionID: new(hostile), Body: []byte(hostile + "\x9b\n\t"), ApplicationProperties: map[string]any{hostile: hostile},
	}
	d.Send(orders, m, m)
	d.bury(orders, 1, hostile, hostile+"\n2  forged  row")

	d.onTerminal("peek")(0, spelled+`\x9b\n\t`)
	d.onTerminal("peek", "--json")(0, `\u009b2J\u007f\r\u202e`)
	d.onTerminal("dlq", "list")(0, spelled+`\n2  forged`)
	d.onTerminal("status")(0, `a\x1b]0;title`)
	d.onTerminal("find", hostile)(0, spelled)
	d.onTerminal("dlq", "resubmit", "--all", "--transform", `printf '\033[2J' >&2; false`)(1, `Left `+spelled+`: the transform failed (exit status 1): \x1b[2J`)
	d.onTerminal("dlq", "resubmit", "--all", "--dry-run")(0, spelled)
	d.onTerminal("dlq", "resubmit", "--id", spelled, "--to", "other")(0, "Resubmitted 1 dead letter")
	d.onTerminal("send", "a", "--message-id", hostile)(0, spelled)
	d.onTerminal("send")(1, "no body")
}

func TestDeleteAsksOnATerminal(t *testing.T) {
	d := newShellDesk(t)
	d.fail(orders, "ProcessFailed", "a")
	d.typing("\n", "dlq", "delete", "--all")(1, "Delete 1 dead letter from "+deadOrders+" on "+d.local.AMQPAddr()+"? [y/N]")
	d.AssertHolds(deadOrders, "a")
	d.typing("Y\n", "dlq", "delete", "--all")(0, "Deleted 1 dead letter")
	d.AssertHolds(deadOrders)
}

func TestRepliesCannotDriveTheTerminal(t *testing.T) {
	d := newShellDesk(t)
	shows := d.onTerminal("call", "tea", "--timeout", "90s")
	d.answer(d.Receive(orders), reply.StatusOK, "first\n"+hostile)
	shows(0, "first\n"+spelled+"\n")

	failure, err := json.Marshal(reply.Error{Reason: hostile, Message: hostile + "\nsecond", Attempts: 1})
	d.check(err)
	shows = d.onTerminal("call", "tea", "--timeout", "90s")
	d.answer(d.Receive(orders), reply.StatusError, string(failure))
	shows(1, spelled+`\nsecond`)
}
