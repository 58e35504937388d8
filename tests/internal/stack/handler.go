package stack

import (
	"cmp"
	"os/exec"
	"slices"
	"testing"
)

// LaunchHandler starts the handler of the app that was written to dir, on a free port.
func LaunchHandler(t testing.TB, a App, dir, connectionString string) *Program {
	t.Helper()
	cmd := exec.Command(Build(t, cmp.Or(a.Handler, Fixture)))
	cmd.Dir, cmd.Env = dir, slices.Concat(Command(t).Env, a.environ(connectionString))
	return Launch(t, cmd)
}

// environ is what a host would give the handler, since only a host reads local.settings.json.
func (a App) environ(connectionString string) []string {
	environ := []string{"FUNCTIONS_CUSTOMHANDLER_PORT=0", Connection + "=" + connectionString}
	for name, value := range a.Settings {
		environ = append(environ, name+"="+value)
	}
	return environ
}

// NewStack joins a handler that has no host to its bus, for a test that plays the host itself.
func NewStack(t testing.TB, handler *Program, bus *Bus, dir string) *Stack {
	return &Stack{Program: handler, Bus: bus, Dir: dir, t: t}
}
