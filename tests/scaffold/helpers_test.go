// Package scaffold tests sbfunc init and sbfunc add as a user runs them, outside the checkout.
package scaffold

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(content)
}

// shell is a user's terminal on a machine with no network.
type shell struct {
	t    *testing.T
	dir  string
	env  []string
	tool string // what "sbfunc" runs
}

func newShell(t *testing.T) *shell {
	t.Helper()
	s := &shell{t: t, env: stack.Command(t).Env, tool: stack.Build(t, stack.Tool)}
	// A new app needs more modules, and more go.mod files, than a build of the tool has fetched.
	s.in(stack.Root(t)).run("go", "mod", "download")
	s.in(stack.Root(t)).run("go", "mod", "graph")
	return s.in(t.TempDir(), "GOPROXY=off", "GOSUMDB=off", "GOPRIVATE=", "GONOPROXY=", "GOWORK=off", "GIT_ALLOW_PROTOCOL=file")
}

// in returns a terminal in another folder, with more in its environment.
func (s *shell) in(dir string, env ...string) *shell {
	return &shell{s.t, dir, slices.Concat(s.env, env), s.tool}
}

// of returns the same terminal for a subtest.
func (s *shell) of(t *testing.T) *shell { return &shell{t, s.dir, s.env, s.tool} }

func (s *shell) command(args ...string) *exec.Cmd {
	program := args[0]
	if program == "sbfunc" {
		program = s.tool
	}
	cmd := exec.Command(program, args[1:]...)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

// run returns the output of a command that must succeed.
func (s *shell) run(args ...string) string {
	s.t.Helper()
	output, err := s.command(args...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("%s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return strings.TrimSpace(string(output))
}

// dev starts the app on free ports, and returns a second terminal whose commands use its bus.
func (s *shell) dev() (*stack.Program, *shell) {
	s.t.Helper()
	dev := stack.Launch(s.t, s.command(slices.Concat([]string{"sbfunc", "dev", "--functions-http", "127.0.0.1:0"}, stack.FreePorts)...))
	dev.AwaitLine("Ready.")
	_, endpoint, _ := strings.Cut(dev.AwaitLine("Endpoint=sb://127.0.0.1:"), "Endpoint=")
	return dev, s.in(s.dir, "ServiceBusConnection=Endpoint="+strings.TrimSpace(endpoint))
}
