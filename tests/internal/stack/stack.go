// Package stack runs the built programs for the end-to-end tests: it writes a
// temporary app, starts sbfunc dev on free ports, and looks at the result through
// the SDK and the log.
//
//	s := stack.Start(t, stack.App{Settings: map[string]string{"SBFUNC_RETRY_ON_ERROR": "true"}})
//	s.Send(stack.Requests, script.Script{Fail: script.Error, Times: 1}.Message("m1"))
//	s.AwaitRuns("m1", 2)
//	s.AwaitHolds(stack.Requests) // nothing is left
//
// [Simulate] runs the same app inside the test, where a wait takes no time.
//
// A helper that fails ends the test, so call them from the test's own goroutine.
package stack

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/sbfunc/sbfunc/tests/fixture/script"
)

// Stack is a running app.
type Stack struct {
	*Program // sbfunc dev
	*Bus
	Dir      string
	AdminURL string // add a function's name for a manual run; empty with --standalone
	HTTPURL  string // empty unless the app has an HTTP function or a timer

	t       testing.TB
	handler func() process // the one that started last
}

// FreePorts are the flags that let sbfunc dev and sbfunc bus run side by side.
var FreePorts = []string{"--amqp", "127.0.0.1:0", "--http", "127.0.0.1:0"}

// Start writes the app and runs it with a bus of its own, until the test ends.
func Start(t testing.TB, a App) *Stack {
	t.Helper()
	return StartIn(t, a.Write(t))
}

// StartIn is Start for an app that is already written, with further flags such as --standalone.
func StartIn(t testing.TB, dir string, flags ...string) *Stack {
	t.Helper()
	p := Launch(t, devCommand(t, dir, slices.Concat(FreePorts, flags)))
	return p.stack(dir, p.bus())
}

func devCommand(t testing.TB, dir string, flags []string) *exec.Cmd {
	t.Helper()
	return Command(t, append([]string{"dev", "--dir", dir, "--functions-http", "127.0.0.1:0"}, flags...)...)
}

func (p *Program) stack(dir string, bus *Bus) *Stack {
	p.t.Helper()
	adminURL := strings.TrimSuffix(p.announced("Manual run"), "NAME")
	handler := func() process {
		found, err := os.FindProcess(p.HandlerPID())
		check(p.t, err)
		return found
	}
	return &Stack{Program: p, Bus: bus, Dir: dir, AdminURL: adminURL, HTTPURL: p.announced("HTTP"), t: p.t, handler: handler}
}

// StartBus runs sbfunc bus with the entities of the app in dir. Further flags win over FreePorts.
func StartBus(t testing.TB, dir string, flags ...string) (*Program, *Bus) {
	t.Helper()
	cmd := Command(t, slices.Concat([]string{"bus"}, FreePorts, flags)...)
	cmd.Dir = dir
	p := Launch(t, cmd)
	return p, p.bus()
}

// StartOn runs the app in dir against a bus that is already there, with sbfunc dev --no-bus.
func StartOn(t testing.TB, dir string, bus *Bus, flags ...string) *Stack {
	t.Helper()
	cmd := devCommand(t, dir, append([]string{"--no-bus"}, flags...))
	cmd.Env = append(cmd.Env, Connection+"="+bus.ConnectionString)
	return Launch(t, cmd).stack(dir, bus)
}

func (p *Program) bus() *Bus {
	p.t.Helper()
	bus := Connect(p.t, p.announced("Connection"))
	bus.RESTURL = p.announced("REST")
	return bus
}

// announced returns a value from what the command prints once it is ready, or "".
func (p *Program) announced(label string) string {
	p.t.Helper()
	p.AwaitLine("Ready.")
	for _, line := range p.Lines(label) {
		if value, ok := strings.CutPrefix(line, "  "+label+" "); ok {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

var handlerPID = regexp.MustCompile(`pid=(\d+)`)

// HandlerPID returns the process id of the handler that started last.
func (p *Program) HandlerPID() int {
	p.t.Helper()
	starts := p.AwaitLines(1, "host: the handler is ready")
	pid, err := strconv.Atoi(handlerPID.FindStringSubmatch(starts[len(starts)-1])[1])
	if err != nil {
		p.t.Fatal(err)
	}
	return pid
}

// StopHandler asks the handler to stop, and leaves its host running. On Windows it must be a simulated one.
func (s *Stack) StopHandler() {
	s.t.Helper()
	check(s.t, s.handler().Signal(syscall.SIGTERM))
}

// KillHandler ends the handler with no warning, and leaves its host running.
func (s *Stack) KillHandler() {
	s.t.Helper()
	check(s.t, s.handler().Kill())
}

// Runs returns the fixture's runs of a message so far, oldest first. The id "" gives those of all.
func (s *Stack) Runs(messageID string) []script.Run {
	s.t.Helper()
	runs, err := script.Runs(s.Dir)
	if err != nil {
		s.t.Fatal(err)
	}
	return slices.DeleteFunc(runs, func(run script.Run) bool { return messageID != "" && run.MessageID != messageID })
}

// AwaitRuns returns Runs once at least n have started.
func (s *Stack) AwaitRuns(messageID string, n int) []script.Run {
	s.t.Helper()
	var runs []script.Run
	if !eventually(func() bool { runs = s.Runs(messageID); return len(runs) >= n }) {
		s.t.Fatalf("%q ran %d times, want %d", messageID, len(runs), n)
	}
	return runs
}

// OpenGate lets the runs whose script names the gate go on, now and from now on.
func (s *Stack) OpenGate(gate string) {
	s.t.Helper()
	WriteFile(s.t, "", script.GateFile(s.Dir, gate), "")
}
