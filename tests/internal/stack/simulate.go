package stack

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"os"
	"runtime/debug"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/program"
	"github.com/sbfunc/sbfunc/internal/tool/inprocess"
	"github.com/sbfunc/sbfunc/internal/tool/localhost"
	"github.com/sbfunc/sbfunc/internal/tool/localhost/worker"
	"github.com/sbfunc/sbfunc/tests/fixture/script"
)

// Simulate runs test on a machine inside this program, whose clock jumps ahead whenever everything
// waits. The bus, the SDK, the host and the handler are the real ones, and they talk through memory.
//
// The rules of [synctest.Test] apply, so the test has no subtests and no socket. Nothing
// can crash there, and nothing can be killed. The clock stands still while a goroutine waits for a mutex.
func Simulate(t *testing.T, test func(*testing.T, Machine)) {
	stalled := time.AfterFunc(2*Patience, func() {
		debug.SetTraceback("all")
		panic(t.Name() + ": the simulated clock has stopped: look below for a goroutine that waits for a mutex or a socket")
	})
	defer stalled.Stop()
	synctest.Test(t, func(t *testing.T) {
		// Calls whose callers have left run on until their deadlines, and the test must outlast them.
		t.Cleanup(func() { time.Sleep(time.Hour) })
		test(t, new(simulated))
	})
}

type simulated struct{ inprocess.Network }

func (*simulated) Write(t testing.TB, a App) string { return a.write(t, "unused") }

func (m *simulated) StartOn(t testing.TB, dir string, bus *Bus, standalone bool) *Stack {
	t.Helper()
	environ, err := app.LocalEnviron(dir, []string{Connection + "=" + bus.ConnectionString})
	check(t, err)
	a, err := app.Load(dir, app.NewEnv(environ))
	check(t, err)
	s := &Stack{Bus: bus, Dir: dir, t: t}
	handler := m.handler(t, dir)
	main := handler.Main
	var life atomic.Pointer[stopper]
	handler.Main = func(ctx context.Context, environ []string, stdout, stderr io.Writer) int {
		ctx, stop := context.WithCancel(ctx)
		life.Store(new(stopper(stop)))
		return main(ctx, environ, stdout, stderr)
	}
	s.handler = func() process { return life.Load() }

	admin, err := m.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	s.AdminURL = "http://" + admin.Addr().String() + "/admin/functions/"
	s.Program = simulate(t, "the host", func(ctx context.Context, out io.Writer) int {
		log := inprocess.HostLogger(out, slog.LevelInfo)
		host, err := localhost.InProcess{Handler: handler, Standalone: standalone}.Start(ctx, a, environ, log)
		if err != nil {
			log.Error("cannot start", "error", err)
			return 1
		}
		server := &http.Server{Handler: localhost.Admin(func() *localhost.Host { return host })}
		defer server.Close()
		go server.Serve(admin) //nolint:errcheck // it ends when it is closed
		log.Info("the host has stopped", "cause", host.Wait())
		return 0
	})
	s.AwaitLine("host: the handler is ready")
	return s
}

func (m *simulated) LaunchHandler(t testing.TB, a App, dir, connectionString string) *Program {
	t.Helper()
	handler := m.handler(t, dir)
	return simulate(t, "the handler", func(ctx context.Context, out io.Writer) int {
		return handler.Main(ctx, a.environ(connectionString), out, out)
	})
}

func (m *simulated) handler(t testing.TB, dir string) worker.InProcess {
	t.Helper()
	functions, err := script.Functions(t.Context(), dir)
	check(t, err)
	c := program.Config{Functions: program.Functions{}}
	for name, process := range functions {
		c.Functions[name] = process
	}
	return m.Handler(dir, c)
}

// simulate is Launch for a main function.
func simulate(t testing.TB, name string, main func(ctx context.Context, out io.Writer) (exitCode int)) *Program {
	ctx, stop := context.WithCancel(context.Background())
	p := &Program{t: t, name: name, process: stopper(stop), pid: os.Getpid(), exited: make(chan struct{})}
	go func() {
		p.exitCode = main(ctx, (*capture)(p))
		close(p.exited)
	}()
	t.Cleanup(p.cleanUp)
	return p
}

// stopper takes any signal for a request to stop.
type stopper context.CancelFunc

func (stop stopper) Signal(os.Signal) error { stop(); return nil }
func (stopper) Kill() error                 { panic("a simulated program cannot be killed") }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
