package external_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sbfunc/sbfunc/internal/external"
	"github.com/sbfunc/sbfunc/internal/format/redact"
	"github.com/sbfunc/sbfunc/reply"
	"github.com/sbfunc/sbfunc/trigger"
)

var self, _ = os.Executable()

// TestMain lets the test binary stand in for a user's program.
func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == "act" {
		act(os.Args[2], os.Args[3])
		os.Exit(0)
	}
	os.Setenv("GORACE", "atexit_sleep_ms=0") // or each program idles for a second
	os.Exit(m.Run())
}

func program(role, arg string) []string { return []string{self, "act", role, arg} }

func act(role, arg string) {
	switch role {
	case "echo":
		_, _ = io.Copy(os.Stdout, os.Stdin)
	case "print":
		text, _ := strconv.Unquote(arg)
		fmt.Print(text)
	case "where":
		_, err := os.Stat("marker")
		fmt.Printf("%s|%s|%v", os.Getenv("TRACEPARENT"), os.Getenv("TRACESTATE"), err)
	case "send":
		var data trigger.Data
		_ = json.NewDecoder(os.Stdin).Decode(&data)
		_ = os.WriteFile(os.Getenv("SEND_FILE"), []byte(data.Body), 0o600)
		fmt.Print(os.Getenv("SEND_FILE"))
		code, _ := strconv.Atoi(arg)
		os.Exit(code)
	case "key":
		fmt.Print(os.Getenv("IDEMPOTENCY_KEY"))
	case "complain": // in small writes, so that a secret arrives in pieces
		var data trigger.Data
		_ = json.NewDecoder(os.Stdin).Decode(&data)
		for piece := range slices.Chunk([]byte(data.Body), 7) {
			_, _ = os.Stderr.Write(piece)
		}
		os.Exit(1)
	case "exit":
		fmt.Fprint(os.Stderr, "no stock\r\n\n", strings.Repeat("x", 10_000), "\nlast")
		code, _ := strconv.Atoi(arg)
		os.Exit(code)
	case "child": // lives as long as its connection to the test
		conn, err := net.Dial("tcp", arg)
		if err == nil {
			_, _ = io.Copy(io.Discard, conn)
		}
	case "handler":
		_, _ = external.Command(program("hang", arg), ".", nil)(context.Background(), &trigger.Data{})
	default:
		actAsParent(role, arg)
	}
}

// actAsParent starts a child that shares its output, and waits for the test's word.
func actAsParent(role, address string) {
	child := exec.Command(self, "act", "child", address)
	child.Stdout, child.Stderr = os.Stdout, os.Stderr
	_, _ = io.Copy(io.Discard, os.Stdin) // input comes only once the handler has tied the tree to itself
	conn, err := net.Dial("tcp", address)
	if err != nil || child.Start() != nil {
		os.Exit(2)
	}
	_, _ = conn.Read(make([]byte, 1))
	switch role {
	case "hang":
		_, _ = io.Copy(io.Discard, conn)
	case "stdout", "stderr":
		stream := map[string]*os.File{"stdout": os.Stdout, "stderr": os.Stderr}[role]
		for range 1000 {
			fmt.Fprint(stream, strings.Repeat(strings.Repeat("flood ", 100)+"\n", 200))
		}
		_, _ = io.Copy(io.Discard, conn)
	}
}

// family watches a program and its child, each of which holds a connection while it lives.
type family struct {
	t        *testing.T
	listener *net.TCPListener
	members  []net.Conn
}

func newFamily(t *testing.T) *family {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	_ = listener.SetDeadline(time.Now().Add(patience))
	return &family{t: t, listener: listener}
}

func (f *family) awaitBoth() {
	for range 2 {
		conn, err := f.listener.Accept()
		if err != nil {
			f.t.Fatal(err)
		}
		f.t.Cleanup(func() { conn.Close() })
		f.members = append(f.members, conn)
	}
	for _, conn := range f.members {
		_, _ = conn.Write([]byte{1})
	}
}

func (f *family) checkGone() {
	for i, conn := range f.members {
		_ = conn.SetDeadline(time.Now().Add(patience))
		if _, err := conn.Read(make([]byte, 1)); errors.Is(err, os.ErrDeadlineExceeded) {
			f.t.Errorf("process %d of the family still runs", i)
		}
	}
}

func output(ctx context.Context, t *testing.T, argv []string, dir string, data *trigger.Data) (body, contentType string) {
	t.Helper()
	result, err := external.Command(argv, dir, nil)(ctx, data)
	if err != nil {
		t.Fatal(err)
	}
	m := result.(reply.Message)
	return string(m.Body.([]byte)), m.ContentType
}

func TestProgramReadsTriggerData(t *testing.T) {
	t.Parallel()
	want := trigger.Data{
		Body:       "$(id) \xff" + strings.Repeat("larger than a pipe ", 20_000),
		Properties: map[string]any{trigger.MessageID: "m1", "whole": 3.0, "lines": "a\nb"},
	}
	body, _ := output(t.Context(), t, program("echo", ""), ".", &want)
	var got trigger.Data
	if err := json.Unmarshal([]byte(body), &got); err != nil || !cmp.Equal(want, got) {
		t.Errorf("the program read %.200s (%v)", body, err)
	}
}

func TestStdoutIsTheReplyUnchanged(t *testing.T) {
	t.Parallel()
	const text = "text/plain; charset=utf-8"
	unread := &trigger.Data{Body: strings.Repeat("x", 1<<20)}
	for stdout, want := range map[string]string{
		"\n{\"a\": 1}\r\n": "application/json", "[1]": "application/json",
		"42\n": text, "{é": text, "": text, "[\"\xff\"]": "application/octet-stream",
	} {
		body, contentType := output(t.Context(), t, program("print", strconv.Quote(stdout)), ".", unread)
		if body != stdout || contentType != want {
			t.Errorf("stdout %q gave %q as %s, want %s", stdout, body, contentType, want)
		}
	}
}

func TestProgramRunsInTheAppWithTheTrace(t *testing.T) {
	t.Setenv("TRACEPARENT", "inherited")
	dir := t.TempDir()
	binary, err := os.ReadFile(self)
	if err != nil {
		t.Fatal(err)
	}
	for name, content := range map[string][]byte{"my program.exe": binary, "marker": nil} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o755); err != nil {
			t.Fatal(err)
		}
	}
	traced, _ := newAttempt(t)
	for ctx, want := range map[context.Context]string{traced: traceparent + "|a=b|<nil>", t.Context(): "||<nil>"} {
		if got, _ := output(ctx, t, []string{"./my program.exe", "act", "where", ""}, dir, &trigger.Data{}); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestExitCodeDecides(t *testing.T) {
	t.Parallel()
	ctx, log := newAttempt(t)
	_, err := external.Command(program("exit", "3"), ".", nil)(ctx, &trigger.Data{})
	checkFailure(t, err, retried, "exit status 3: no stock")
	if got := log.String(); strings.Count(got, "\n") != 3 || len(got) > 5000 ||
		!strings.Contains(got, `stderr="no stock"`) || !strings.Contains(got, "stderr=last") {
		t.Errorf("log: %s", got)
	}
	_, err = external.Command(program("exit", "65"), ".", nil)(ctx, &trigger.Data{})
	checkFailure(t, err, rejected, "exit status 65: no stock")
}

func TestProgramGetsItsIdempotencyKey(t *testing.T) {
	t.Setenv("IDEMPOTENCY_KEY", "inherited")
	ctx, _ := newAttempt(t)
	if got, _ := output(ctx, t, program("key", ""), ".", &trigger.Data{}); got != "key-1" {
		t.Errorf("got %q", got)
	}
}

func TestFailureQuotesBothEndsOfStderr(t *testing.T) {
	t.Parallel()
	whole := strings.Repeat("0123456789\n", 90) + "done"
	for stderr, want := range map[string][]string{
		"starting\n" + strings.Repeat("  at a frame\n", 2000) + "KeyError: 'sku'\n": {"starting", " […] ", "KeyError: 'sku'"},
		whole: {whole},
	} {
		ctx, _ := newAttempt(t)
		_, err := external.Command(program("complain", ""), ".", nil)(ctx, &trigger.Data{Body: stderr})
		checkFailure(t, err, retried, want...)
	}
}

func TestNoPartOfASecretLeavesStderr(t *testing.T) {
	t.Parallel()
	const secret, lines = "QQQQQQQQQQQQQQQQQQQQ", "QQQQ-first\r\nQQQQ-second"
	secrets := redact.New([]string{secret, lines})
	dots := func(n int) string { return strings.Repeat(".", n) }
	for where, stderr := range map[string]string{
		"where the start is cut":  dots(502) + secret + dots(2000),
		"where the end is cut":    dots(2000) + secret + dots(502),
		"where a log line is cut": dots(4086) + secret + "\n",
		"over two lines":          "key: " + lines + "\n",
	} {
		ctx, log := newAttempt(t)
		_, err := external.Command(program("complain", ""), ".", secrets)(ctx, &trigger.Data{Body: stderr})
		if text := fmt.Sprint(err, log); strings.Contains(text, "QQ") || !strings.Contains(text, "[secret]") {
			t.Errorf("%s: %s", where, strings.ReplaceAll(text, ".", ""))
		}
	}
}

func TestProgramThatCannotStart(t *testing.T) {
	dir := t.TempDir()
	hints := map[string]string{"no-such-program": "install it"}
	if runtime.GOOS != "windows" {
		hints["./missing"], hints["./plain"], hints["./foreign"] = "check its path", "chmod +x", "build it for this system"
	}
	for name, mode := range map[string]os.FileMode{"plain": 0o644, "foreign": 0o755} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte("MZ"), mode); err != nil {
			t.Fatal(err)
		}
	}
	for name, hint := range hints {
		_, err := external.Command([]string{name, "--key=hunter2"}, dir, nil)(t.Context(), &trigger.Data{})
		checkFailure(t, err, retried, name+" cannot be started", hint)
		if strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q quotes an argument", err)
		}
	}
}

func TestNoChildIsLeftBehind(t *testing.T) {
	t.Parallel()
	for role, want := range map[string]string{
		"clean exit": "", "hang": "killed: out of time",
		"stdout": "its stdout: more than 16 MiB", "stderr": "its stderr: more than 16 MiB",
	} {
		t.Run(role, func(t *testing.T) {
			t.Parallel()
			ctx, log := newAttempt(t)
			ctx, cancel := context.WithCancelCause(ctx)
			defer cancel(nil)
			family := newFamily(t)
			done := make(chan error, 1)
			go func() {
				_, err := external.Command(program(role, family.listener.Addr().String()), ".", nil)(ctx, &trigger.Data{})
				done <- err
			}()
			family.awaitBoth()
			if role == "hang" {
				cancel(errors.New("out of time"))
			}
			if err := <-done; want != "" {
				checkFailure(t, err, retried, want)
			} else if err != nil {
				t.Error(err)
			}
			family.checkGone()
			if lines := strings.Count(log.String(), "\n"); lines > 1001 {
				t.Errorf("logged %d lines", lines)
			}
		})
	}
}

func TestChildrenDieWithTheHandler(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only on Linux")
	}
	t.Parallel()
	family := newFamily(t)
	handler := exec.CommandContext(t.Context(), self, "act", "handler", family.listener.Addr().String())
	if err := handler.Start(); err != nil {
		t.Fatal(err)
	}
	family.awaitBoth()
	_ = handler.Process.Kill()
	_ = handler.Wait()
	family.checkGone()
}
