package cases

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"syscall"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/tool/localhost"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

// An instance is a local host, or a standalone handler's supervisor. One that
// gives up at the third crash is started again, as Azure or Kubernetes would do.
type instance struct {
	trial *trial
	log   logBuffer
	stop  func()
}

func (tr *trial) startInstance() *instance {
	in := &instance{trial: tr}
	tr.instances = append(tr.instances, in)
	in.start()
	return in
}

func (in *instance) start() {
	tr, before := in.trial, in.handlers()
	a, _ := tr.load(tr.hostConnection)
	_, environ := tr.load(tr.handlerConnection)
	start := localhost.Start
	if tr.standalone {
		start = localhost.StartStandalone
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for ctx.Err() == nil {
			host, err := start(ctx, a, environ, slog.New(slog.NewTextHandler(&in.log, nil)))
			if err != nil {
				if !errors.Is(err, context.Canceled) {
					tr.t.Error(err)
				}
				return
			}
			_ = host.Wait() // the runs tell of each crash
		}
	})
	in.stop = func() { cancel(); running.Wait() }
	in.awaitHandlerAfter(before)
}

// load returns the app, and the environment of its handler.
func (tr *trial) load(connection string) (*app.App, []string) {
	environ, err := app.LocalEnviron(tr.dir, append(slices.Clone(tr.environ), stack.Connection+"="+connection))
	must(tr.t, err)
	a, err := app.Load(tr.dir, app.NewEnv(environ))
	must(tr.t, err)
	return a, environ
}

// restart is a deployment. The host kills its handler, and a supervisor sends SIGTERM.
func (in *instance) restart() {
	in.stop()
	in.start()
}

func (in *instance) terminate() { in.signal(syscall.SIGTERM) }

// signal returns once another handler has started.
func (in *instance) signal(s os.Signal) {
	before := in.handlers()
	handler, err := os.FindProcess(in.pid())
	must(in.trial.t, err)
	must(in.trial.t, handler.Signal(s))
	in.awaitHandlerAfter(before)
}

func (in *instance) awaitHandlerAfter(before []int) {
	in.trial.await("a handler to start", func() bool { return len(in.handlers()) > len(before) })
}

var handlerReady = regexp.MustCompile(`host: the handler is ready" pid=(\d+)`)

// handlers returns the process id of each handler that has started.
func (in *instance) handlers() (pids []int) {
	for _, match := range handlerReady.FindAllSubmatch(in.log.bytes(), -1) {
		pid, _ := strconv.Atoi(string(match[1])) // they are digits
		pids = append(pids, pid)
	}
	return pids
}

func (in *instance) pid() int {
	pids := in.handlers()
	return pids[len(pids)-1]
}

// logBuffer has the lines of a host and of its handlers.
type logBuffer struct {
	mu   sync.Mutex
	text []byte
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.text = append(b.text, p...)
	return len(p), nil
}

func (b *logBuffer) bytes() []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text
}

// lines returns those that have all the parts.
func (b *logBuffer) lines(parts ...string) (found []byte) {
	for line := range bytes.Lines(b.bytes()) {
		if !slices.ContainsFunc(parts, func(part string) bool { return !bytes.Contains(line, []byte(part)) }) {
			found = append(found, line...)
		}
	}
	return found
}
