// Package localhost stands in for the Azure Functions host on a developer's
// machine, quirks included. It starts the app's real executable, receives through
// the SDK, posts the host's payload, renews locks, and settles by the answer.
// It also runs timers, and passes on the requests of HTTP functions.
package localhost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/settings"
	"github.com/sbfunc/sbfunc/internal/tool/localhost/schedule"
	"github.com/sbfunc/sbfunc/internal/tool/localhost/worker"
)

// Host runs one app.
type Host struct {
	config    app.Host
	log       *slog.Logger
	listeners map[string]listener // enabled ones, by lower-case name
	router    app.Router
	handler   *worker.Worker

	stop    context.CancelCauseFunc
	stopped chan struct{}
	err     error // set before stopped is closed
}

// listener is a Service Bus function or a timer.
type listener interface {
	listen(ctx context.Context)
	runManually(input string) error
}

// invoker posts a request to a function, and returns nil for a success.
type invoker func(function string, request []byte) error

// Start returns once the handler is ready, which gets environ as its environment.
// The host then runs until Stop, the end of ctx, or the handler's third crash.
func Start(ctx context.Context, a *app.App, environ []string, log *slog.Logger) (*Host, error) {
	command, err := handlerCommand(a, environ)
	if err != nil {
		return nil, err
	}
	return start(ctx, a, command, log)
}

func start(ctx context.Context, a *app.App, command worker.Command, log *slog.Logger) (_ *Host, err error) {
	h := &Host{config: a.Host, log: log, listeners: map[string]listener{}}
	for _, config := range a.Enabled() {
		if h.listeners[strings.ToLower(config.Name)], err = newFunction(config, a.Host, h.invoke, log); err != nil {
			return nil, err
		}
	}
	h.addTimersAndRoutes(a)
	command.SendLength = a.Env.Get(settings.CoreToolsSetting) != ""
	if err := h.run(ctx, command); err != nil {
		return nil, err
	}
	return h, nil
}

// addTimersAndRoutes leaves out a function that has a fault, and the others run.
func (h *Host) addTimersAndRoutes(a *app.App) {
	usable := func(name string, disabled bool, err error) bool {
		if err != nil && !disabled {
			h.log.Error("host: the function will not run", "function", name, "cause", err)
		}
		return err == nil && !disabled
	}
	zone, err := schedule.Zone(a.Env)
	if err != nil && a.HasTimers() {
		h.log.Warn("host: " + err.Error())
	}
	for _, config := range a.Timers {
		if t, err := newTimer(config, zone, h.invoke, h.log); usable(config.Name, config.Disabled, err) {
			h.listeners[strings.ToLower(config.Name)] = t
		}
	}
	for _, config := range a.HTTP {
		_, err := a.Host.Template(config.Route)
		usable(config.Name, config.Disabled, cmp.Or(config.Err, err))
	}
	h.router = a.Router()
}

// run starts the handler, and then the listeners.
func (h *Host) run(ctx context.Context, command worker.Command) (err error) {
	ctx, h.stop = context.WithCancelCause(ctx)
	if h.handler, err = worker.Start(ctx, command, h.log, h.stop); err != nil {
		h.stop(err)
		return err
	}
	var running sync.WaitGroup
	running.Go(h.handler.Wait)
	for _, l := range h.listeners {
		running.Go(func() { l.listen(ctx) })
	}
	h.stopped = make(chan struct{})
	go func() {
		running.Wait()
		h.err = context.Cause(ctx)
		close(h.stopped)
	}()
	return nil
}

func (h *Host) invoke(function string, request []byte) error {
	return h.handler.Invoke(function, request, h.config.FunctionTimeout)
}

// Runs reports whether a function is enabled and has no fault.
func (h *Host) Runs(function string) bool {
	return h.listeners[strings.ToLower(function)] != nil || h.router.Has(function)
}

// Stop kills the handler, gives its messages back to the broker, and waits for both.
func (h *Host) Stop() {
	h.stop(nil)
	<-h.stopped
}

// Wait returns when the host has stopped: with context.Canceled if it was told
// to, else with the reason.
func (h *Host) Wait() error {
	<-h.stopped
	return h.err
}

// ExecutablePath returns the file that host.json names, which need not exist. As in
// the host, the path starts at the app's root, whatever the workingDirectory.
func ExecutablePath(a *app.App) (string, error) {
	if a.Host.ExecutablePath == "" {
		return "", errors.New("host.json names no handler: set customHandler.description.defaultExecutablePath")
	}
	return resolve(a.Dir, a.Host.ExecutablePath)
}

func handlerCommand(a *app.App, environ []string) (worker.Command, error) {
	named, namedErr := ExecutablePath(a)
	root, rootErr := filepath.Abs(a.Dir)
	dir, dirErr := resolve(a.Dir, a.Host.WorkingDirectory)
	if err := cmp.Or(namedErr, rootErr, dirErr); err != nil {
		return worker.Command{}, err
	}
	// LookPath adds .exe on Windows. A bare name, such as node, may be on the PATH.
	path, err := exec.LookPath(named)
	if name := a.Host.ExecutablePath; err != nil && name == filepath.Base(name) {
		path, err = exec.LookPath(name)
	}
	if err != nil {
		return worker.Command{}, fmt.Errorf("cannot run the handler %s (%w): build it, or correct defaultExecutablePath in host.json", named, errors.Unwrap(err))
	}
	return worker.Command{
		Path: path,
		Args: a.Host.Arguments,
		Dir:  dir,
		Env:  append(slices.Clone(environ), "FUNCTIONS_APP_ROOT_PATH="+root),
	}, nil
}

func resolve(dir, path string) (string, error) {
	if filepath.IsAbs(path) {
		return path, nil
	}
	return filepath.Abs(filepath.Join(dir, path))
}
