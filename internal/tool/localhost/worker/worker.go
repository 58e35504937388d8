// Package worker runs a custom handler's executable as the Functions host does:
// it starts it, posts invocations to it, kills it on a timeout and restarts it.
package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"
)

// The host gives up after maxCrashes, each within crashWindow of the last.
const (
	maxCrashes  = 3
	crashWindow = 30 * time.Minute
)

// The exit codes that are not crashes.
const (
	codeDone    = 0 // the host neither restarts the handler nor stops receiving
	codeRestart = 200
)

// Command says how to start the handler.
type Command struct {
	Path string
	Args []string
	Dir  string
	Env  []string
	// Standalone says that the handler receives for itself. It gets no port, is
	// stopped with SIGTERM, and is restarted after exit code 0 too.
	Standalone bool
	// InProcess, if it is set, runs in place of Path.
	InProcess *InProcess
	// SendLength frames invocations as the host does under Core Tools. Elsewhere they go in chunks.
	SendLength bool
}

// Worker keeps one handler process running.
type Worker struct {
	command Command
	log     *slog.Logger
	done    chan struct{}
	err     error // set before done is closed

	mu       sync.Mutex
	current  *process
	replaced chan struct{} // closed when current changes
}

// Start returns once the handler is ready. The end of ctx kills it. When the host
// gives up on it, stop is called with the reason, before any invocation hears of it.
func Start(ctx context.Context, command Command, log *slog.Logger, stop func(error)) (*Worker, error) {
	w := &Worker{command: command, log: log, done: make(chan struct{}), replaced: make(chan struct{})}
	first, err := w.launch(ctx)
	if err != nil {
		return nil, err
	}
	go func() {
		w.err = w.supervise(ctx, first)
		stop(w.err)
		close(w.done)
	}()
	return w, nil
}

// Wait returns when ctx has ended or the host has given up, and the handler is gone.
func (w *Worker) Wait() { <-w.done }

func (w *Worker) launch(ctx context.Context) (*process, error) {
	p, err := launch(ctx, w.command, w.log)
	if err != nil {
		return nil, err
	}
	w.log.Info("host: the handler is ready", "pid", p.pid)
	w.mu.Lock()
	defer w.mu.Unlock()
	close(w.replaced)
	w.current, w.replaced = p, make(chan struct{})
	return p, nil
}

func (w *Worker) supervise(ctx context.Context, p *process) error {
	var crashes crashCount
	var err error
	for {
		if err == nil {
			<-p.exited
			err = p.err
		}
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case p.exitedWith(codeDone) && w.command.Standalone:
			w.log.Info("host: restarting the handler, which has stopped")
		case p.exitedWith(codeDone):
			w.log.Error("host: the handler exited with code 0, so it is not restarted, and every delivery now fails at once: exit with 200 to be restarted")
			<-ctx.Done()
			return context.Cause(ctx)
		case p.exitedWith(codeRestart):
			w.log.Info("host: restarting the handler, which asked for it with exit code 200")
		case !errors.Is(err, errTimeout) && crashes.add(time.Now()) == maxCrashes:
			return fmt.Errorf("the host gives up after %d crashes: %w", maxCrashes, err)
		default:
			w.log.Error("host: restarting the handler", "cause", err)
		}
		p, err = w.launch(ctx)
	}
}

// ready returns the running process, and waits for one during a restart.
func (w *Worker) ready() (*process, error) {
	for {
		w.mu.Lock()
		p, replaced := w.current, w.replaced
		w.mu.Unlock()
		select {
		case <-p.exited:
		default:
			return p, nil
		}
		if p.exitedWith(codeDone) {
			return nil, p.err
		}
		select {
		case <-replaced:
		case <-w.done:
			return nil, w.err
		}
	}
}

// crashCount counts the crashes that followed each other within crashWindow.
type crashCount struct {
	n    int
	last time.Time
}

func (c *crashCount) add(now time.Time) int {
	if now.Sub(c.last) > crashWindow {
		c.n = 0
	}
	c.n, c.last = c.n+1, now
	return c.n
}
