package stack

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// Patience is how long any wait lasts before it fails the test. It suits a loaded machine.
const Patience = 90 * time.Second

const maxDumpedLines = 300

// Program is a running sbfunc command or handler.
type Program struct {
	t        testing.TB
	name     string
	process  process
	pid      int
	exited   chan struct{}
	exitCode int // set before exited is closed

	mu      sync.Mutex
	lines   []string
	partial string
}

// process is an [os.Process], or what stands for one inside the test.
type process interface {
	Signal(os.Signal) error
	Kill() error
}

// Command returns sbfunc with arguments, and without the developer's own app
// settings, which would win over the test's and could name a real namespace.
// Go gets the flags that pack gives it, so that each package is compiled once for all the tests.
func Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(Build(t, Tool), args...)
	cmd.Env = append(slices.DeleteFunc(os.Environ(), appSetting.MatchString), "GORACE=atexit_sleep_ms=0", "CGO_ENABLED=0", "GOFLAGS=-trimpath")
	return cmd
}

// ClearAppSettings does to this program's environment what [Command] does to a command's.
func ClearAppSettings() {
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); appSetting.MatchString(name) {
			_ = os.Unsetenv(name) // the name is valid
		}
	}
}

var appSetting = regexp.MustCompile(`(?i)^(SBFUNC_|Azure|ServiceBus|ConnectionStrings|FUNCTIONS_|WEBSITE_)`)

// A shell has its background jobs ignore Ctrl-C. Their children do too, unless the job handles it.
var letChildrenHearInterrupts = sync.OnceFunc(func() {
	if signal.Ignored(os.Interrupt) {
		signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	}
})

// Launch starts cmd and captures its stdout and stderr as one log. Cleanup stops
// it, fails the test if it reported a data race, and shows the log after a failure.
func Launch(t testing.TB, cmd *exec.Cmd) *Program {
	t.Helper()
	p := &Program{t: t, name: cmd.String(), exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = (*capture)(p), (*capture)(p)
	cmd.WaitDelay = time.Second
	dieWithTest(cmd)
	letChildrenHearInterrupts()
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // dieWithTest watches the starting thread
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // Wait reports the exit code
			p.exitCode = cmd.ProcessState.ExitCode()
			close(p.exited)
		}
	}()
	if err := <-started; err != nil {
		t.Fatal(err)
	}
	p.process, p.pid = cmd.Process, cmd.Process.Pid
	t.Cleanup(p.cleanUp)
	return p
}

func (p *Program) cleanUp() {
	p.Stop()
	if len(p.Lines("WARNING: DATA RACE")) > 0 {
		p.t.Errorf("%s reported a data race", p.name)
	}
	if lines := p.Lines(); p.t.Failed() {
		p.t.Logf("the log of %s ends:\n%s", p.name, strings.Join(lines[max(0, len(lines)-maxDumpedLines):], "\n"))
	}
}

type capture Program

func (c *capture) Write(b []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	lines := strings.Split(c.partial+string(b), "\n")
	c.lines, c.partial = append(c.lines, lines[:len(lines)-1]...), lines[len(lines)-1]
	return len(b), nil
}

// Lines returns the log lines so far that contain all the parts.
func (p *Program) Lines(parts ...string) []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	var found []string
	for _, line := range p.lines {
		if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) }) {
			found = append(found, line)
		}
	}
	return found
}

// AwaitLine returns the first log line that contains all the parts.
func (p *Program) AwaitLine(parts ...string) string {
	p.t.Helper()
	return p.AwaitLines(1, parts...)[0]
}

// AwaitLines returns the log lines that contain all the parts, once there are at least n.
func (p *Program) AwaitLines(n int, parts ...string) []string {
	p.t.Helper()
	var found []string
	var ended, sawBuild bool
	over := func() bool {
		sawBuild = sawBuild || p.isBuilding()
		ended = p.hasExited()
		found = p.Lines(parts...)
		return len(found) >= n || ended
	}
	// A build does not use up the patience: with an empty cache on a busy machine, it takes minutes.
	for !eventually(over) && sawBuild {
		sawBuild = false
	}
	if len(found) < n {
		p.t.Fatalf("the log has %d lines with %q, want %d (program ended: %t)", len(found), parts, n, ended)
	}
	return found
}

func (p *Program) isBuilding() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.lines) > 0 && strings.Contains(p.lines[len(p.lines)-1], "dev: building")
}

// PID returns the program's process id.
func (p *Program) PID() int { return p.pid }

// Wait returns the exit code once the program has ended.
func (p *Program) Wait() int {
	p.t.Helper()
	if !eventually(p.hasExited) {
		p.t.Errorf("%s did not end", p.name)
		p.Kill()
	}
	return p.exitCode
}

// Stop presses Ctrl-C, and returns the exit code. Windows cannot, so there it kills.
func (p *Program) Stop() int {
	p.t.Helper()
	if err := p.process.Signal(os.Interrupt); err != nil && !errors.Is(err, os.ErrProcessDone) {
		p.Kill()
	}
	return p.Wait()
}

// Kill ends the program with no warning.
func (p *Program) Kill() {
	_ = p.process.Kill() // fails only if it has ended
	<-p.exited
}

func (p *Program) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Await fails the test unless the condition comes true within Patience.
func Await(t testing.TB, what string, condition func() bool) {
	t.Helper()
	if !eventually(condition) {
		t.Fatalf("gave up waiting for %s", what)
	}
}

func eventually(condition func() bool) bool {
	deadline := time.Now().Add(Patience)
	for pause := time.Millisecond; !condition(); pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}
