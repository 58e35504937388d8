// Package dev runs the local stack: the local bus, the local host, and the loop
// that rebuilds and restarts the handler on save.
package dev

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/sbfunc/sbfunc/internal/app"
	webconsole "github.com/sbfunc/sbfunc/internal/tool/console"
	"github.com/sbfunc/sbfunc/internal/tool/localhost"
)

// Options are the flags of sbfunc dev.
type Options struct {
	Dir           string
	Addresses     Addresses
	AdminAddr     string
	FunctionsAddr string // of the HTTP functions
	ConsoleAddr   string
	Standalone    bool // run the handler with no host
	NoBus         bool // use the app's connections as they are
}

// stack is one run of sbfunc dev.
type stack struct {
	Options
	log     *slog.Logger
	bus     *runningBus // nil if the app uses another
	host    atomic.Pointer[localhost.Host]
	watcher *watcher // nil if the app cannot be watched

	admin, functions server
	webConsole       *webconsole.Console
}

// Run keeps the app running until ctx ends. Only the first start can fail: after
// it the bus may hold messages, so a fault is logged and the next save tries again.
func Run(ctx context.Context, options Options, out io.Writer) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	s := &stack{Options: options, log: newLogger(out)}
	a, _, err := s.load()
	if err != nil {
		return err
	}
	if !options.NoBus && !usesOnlyRealNamespaces(a) {
		if s.bus, err = startBus(filepath.Join(s.Dir, topologyFile), options.Addresses, s.log); err != nil {
			return err
		}
		defer s.bus.Close()
		defer s.bus.record(s.log)()
	}
	if err := s.startConsole(); err != nil {
		return err
	}
	defer s.webConsole.Close()
	defer s.admin.close()
	defer s.functions.close()
	if !s.Standalone {
		if err := s.admin.start("--admin", s.AdminAddr, localhost.Admin(s.host.Load)); err != nil {
			return err
		}
	}

	// Watching comes first, so that a save during the first build is not missed.
	var changes <-chan change
	if s.watcher, err = watch(ctx, s.Dir, s.log); err != nil {
		s.log.Warn("dev: cannot watch the app, so saving will not restart the handler", "error", err)
	} else {
		changes = s.watcher.changes
	}
	defer s.stopHost()
	if a, err = s.restart(ctx); err != nil {
		if ctx.Err() != nil {
			return nil
		}
		return err
	}
	announce(out, s.rows(a))

	for {
		select {
		case <-ctx.Done():
			return nil
		case c := <-changes:
			s.reload(ctx, c)
		}
	}
}

// load reads the app afresh, with its loopback connections pointed at our bus.
func (s *stack) load() (*app.App, []string, error) {
	environ, err := app.LocalEnviron(s.Dir, os.Environ())
	if err != nil {
		return nil, nil, err
	}
	a, err := app.Load(s.Dir, app.NewEnv(environ))
	if err != nil || s.bus == nil {
		return a, environ, err
	}
	for _, c := range connections(a, a.Functions) { // an HTTP function may send through a disabled one's
		if c.IsLoopback() {
			environ = append(environ, c.Setting+"="+s.bus.ConnectionString())
		}
	}
	a, err = app.Load(s.Dir, app.NewEnv(environ))
	return a, environ, err
}

// restart replaces the host. If the app cannot be read or built, the old one runs on.
func (s *stack) restart(ctx context.Context) (*app.App, error) {
	a, environ, err := s.load()
	if err != nil {
		return nil, err
	}
	s.showInConsole(a)
	if err := s.serveFunctions(a); err != nil {
		return nil, err
	}
	if s.watcher != nil {
		if found, ok := findSources(ctx, s.Dir); ok {
			s.watcher.follow(found)
		}
	}
	if err := build(ctx, a, s.log); err != nil {
		return nil, err
	}
	s.stopHost()
	start := localhost.Start
	if s.Standalone {
		start = localhost.StartStandalone
	}
	host, err := start(ctx, a, environ, s.log)
	if err != nil {
		return nil, err
	}
	s.host.Store(host)
	go func() {
		if err := host.Wait(); ctx.Err() == nil && !errors.Is(err, context.Canceled) {
			s.host.CompareAndSwap(host, nil)
			s.log.Error("dev: the host has stopped; save a file to start it again", "cause", err)
		}
	}()
	return a, nil
}

// serveFunctions opens the host's own port, once the app has an HTTP function or a timer.
func (s *stack) serveFunctions(a *app.App) error {
	needed := len(a.EnabledHTTP()) > 0 || a.HasTimers()
	if !needed || s.Standalone || s.functions.url != "" {
		return nil
	}
	if err := s.functions.start("--functions-http", s.FunctionsAddr, localhost.Functions(s.host.Load)); err != nil {
		return err
	}
	s.log.Info("dev: serving HTTP functions and manual runs", "url", s.functions.url)
	return nil
}

func (s *stack) reload(ctx context.Context, c change) {
	if s.bus != nil {
		s.bus.reload()
	}
	if c.topologyOnly && s.host.Load() != nil {
		return // a restart would cut running work
	}
	s.log.Info("dev: reloading", "changed", c.path)
	switch _, err := s.restart(ctx); {
	case ctx.Err() != nil:
	case err == nil:
		s.log.Info("dev: restarted")
	default:
		for line := range strings.SplitSeq(err.Error(), "\n") {
			s.log.Error("dev: " + line)
		}
		s.log.Info("dev: waiting for the next save", "handlerRunning", s.host.Load() != nil)
	}
}

func (s *stack) stopHost() {
	if host := s.host.Swap(nil); host != nil {
		host.Stop()
	}
}
