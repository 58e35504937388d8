package stack

import (
	"cmp"
	"os/exec"
	"testing"
)

// Handler is an app's handler with no host, for a test that plays that part itself.
type Handler struct {
	*Stack
	URL string // add a function's name for an invocation
}

// LaunchHandler starts the handler of the app that was written to dir, on a free port.
func LaunchHandler(t testing.TB, a App, dir, connectionString string) *Program {
	t.Helper()
	cmd := exec.Command(Build(t, cmp.Or(a.Handler, Fixture)))
	cmd.Dir, cmd.Env = dir, Command(t).Env
	cmd.Env = append(cmd.Env, "FUNCTIONS_CUSTOMHANDLER_PORT=0", Connection+"="+connectionString)
	for name, value := range a.Settings { // only a host reads local.settings.json
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return Launch(t, cmd)
}

// StartHandler runs the app's bus and its handler, and returns once both listen.
func StartHandler(t testing.TB, a App) *Handler {
	t.Helper()
	dir := a.Write(t)
	_, bus := StartBus(t, dir)
	p := LaunchHandler(t, a, dir, bus.ConnectionString)
	address := ParseFields(p.AwaitLine("msg=listening"))["address"]
	return &Handler{&Stack{Program: p, Bus: bus, Dir: dir, t: t}, "http://" + address + "/"}
}
