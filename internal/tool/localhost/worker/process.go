package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
)

const (
	readyTimeout = time.Minute
	readyPoll    = 10 * time.Millisecond
	// outputGrace bounds the wait for output that a child of the handler keeps open.
	outputGrace = 500 * time.Millisecond

	// receivingLine is what a standalone handler logs once it has started.
	receivingLine = "function ready"
	// quietStart is how long to wait for that line, which a log level can hide.
	quietStart = 10 * time.Second
	// drainTimeout is how long a standalone handler has between SIGTERM and the kill.
	drainTimeout = 30 * time.Second
)

// process is one run of the handler's executable.
type process struct {
	url    string
	pid    int
	client *http.Client
	// kill ends the process at once, as the host does: there is no signal first.
	// Only a standalone handler is asked to stop.
	kill   context.CancelCauseFunc
	exited chan struct{}
	err    error // why it ended; set before exited is closed
	// receiving is closed when a standalone handler logs receivingLine.
	receiving chan struct{}
	// refusing says that the process has closed its port and lives on.
	refusing atomic.Bool
}

// exitedWith is false for the nil of a failed launch. Call it once exited is closed.
func (p *process) exitedWith(code int) bool {
	if p == nil {
		return false
	}
	exit, ok := errors.AsType[*exitError](p.err)
	return ok && exit.code == code
}

// exitError is an end that the handler chose, or that came from outside.
type exitError struct {
	code       int
	state      string
	lastErrors []string
}

func (e *exitError) Error() string {
	if len(e.lastErrors) == 0 {
		return fmt.Sprintf("the handler ended (%s)", e.state)
	}
	return fmt.Sprintf("the handler ended (%s); its last errors: %s", e.state, strings.Join(e.lastErrors, " | "))
}

// launch starts the executable and returns once it answers. It lives until ctx ends.
func launch(ctx context.Context, c Command, log *slog.Logger) (*process, error) {
	ctx, kill := context.WithCancelCause(ctx)
	p := &process{client: newClient(), kill: kill, exited: make(chan struct{}), receiving: make(chan struct{})}
	start, reserve, await := startExecutable, reservePort, p.awaitReceiving
	if c.InProcess != nil {
		start, reserve = c.InProcess.start, c.InProcess.reservePort
		c.InProcess.redirect(p.client)
	}
	if !c.Standalone {
		port, err := reserve(ctx)
		if err != nil {
			kill(err)
			return nil, err
		}
		p.url, await = "http://127.0.0.1:"+port, p.awaitReady
		c.Env = append(slices.Clone(c.Env), "FUNCTIONS_CUSTOMHANDLER_PORT="+port, "FUNCTIONS_CUSTOMHANDLER_WORKER_ID="+uuid.NewString())
	}

	started := make(chan error)
	go p.run(ctx, start, c, log, started)
	if err := <-started; err != nil {
		return nil, fmt.Errorf("cannot start the handler: %w", err)
	}
	if err := await(ctx); err != nil {
		kill(err)
		<-p.exited
		return nil, p.err
	}
	return p, nil
}

// newClient leaves redirects and compression to the handler and its caller.
func newClient() *http.Client {
	return &http.Client{
		Transport:     &http.Transport{MaxIdleConnsPerHost: 1024, DisableCompression: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func (p *process) run(ctx context.Context, start starter, c Command, log *slog.Logger, started chan<- error) {
	// Linux sends the parent-death signal when the starting thread ends, so keep it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer p.kill(nil)

	stdout, stderr := &output{log: log}, &output{log: log, isStderr: true}
	if c.Standalone {
		stdout.await, stdout.found = receivingLine, p.receiving
	}
	pid, wait, err := start(ctx, c, stdout, stderr)
	if err != nil {
		started <- err
		return
	}
	p.pid = pid
	started <- nil

	exit := wait()
	stdout.end()
	exit.lastErrors = stderr.end()
	p.client.CloseIdleConnections()
	if p.err = context.Cause(ctx); p.err == nil {
		p.err = exit
	}
	close(p.exited)
}

// A starter starts a handler that lives until ctx ends.
type starter func(ctx context.Context, c Command, stdout, stderr io.Writer) (pid int, wait func() *exitError, err error)

func startExecutable(ctx context.Context, c Command, stdout, stderr io.Writer) (int, func() *exitError, error) {
	cmd := exec.CommandContext(ctx, c.Path, c.Args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = c.Dir, c.Env, stdout, stderr, outputGrace
	if c.Standalone {
		cmd.WaitDelay = drainTimeout
	}
	killChildren, err := startTied(cmd, c.Standalone)
	if err != nil {
		return 0, nil, err
	}
	return cmd.Process.Pid, func() *exitError {
		_ = cmd.Wait() // ProcessState says more
		killChildren()
		return &exitError{code: cmd.ProcessState.ExitCode(), state: cmd.ProcessState.String()}
	}, nil
}

// awaitReady polls GET /. Any status counts.
func (p *process) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.url, nil)
	if err != nil {
		return err
	}
	for {
		if response, err := p.client.Transport.RoundTrip(request); err == nil {
			return response.Body.Close()
		}
		select {
		case <-time.After(readyPoll):
		case <-ctx.Done():
			return errors.New("the handler did not answer within a minute: it must listen on the port in FUNCTIONS_CUSTOMHANDLER_PORT")
		}
	}
}

// awaitReceiving is awaitReady for a standalone handler, which has no port.
func (p *process) awaitReceiving(ctx context.Context) error {
	select {
	case <-p.receiving:
	case <-time.After(quietStart):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
