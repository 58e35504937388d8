// Package program puts an app together: its settings, a pipeline for each function, and
// a way in. It takes all that it knows of the world from its [Config], so a test can run several.
package program

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/customhandler"
	"github.com/sbfunc/sbfunc/internal/format/redact"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/servicebus"
	"github.com/sbfunc/sbfunc/internal/settings"
)

// Options are what a user's code sets through handler.Option.
type Options struct {
	// Logger replaces the log on the console, if it is set.
	Logger       *slog.Logger
	Providers    pipeline.Providers
	HTTP         http.Handler
	Middleware   []Middleware
	Cleanups     []func(context.Context) error
	FinalFailure pipeline.FinalFailure
}

// Config is what a program is made of.
type Config struct {
	Options
	Functions Functions
	// Env has the app's settings, and its folder as FUNCTIONS_APP_ROOT_PATH.
	Env            app.Env
	Stdout, Stderr io.Writer
	// Listen opens the host's port and the health address.
	Listen func(network, address string) (net.Listener, error)
	// Dial, if it is set, opens every connection to Service Bus.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Clock, if it is set, times the waits between attempts.
	Clock pipeline.Clock
}

// Program is one life of an app's handler.
type Program struct {
	Config

	app      *app.App
	settings settings.Result
	secrets  []string // of the app's settings
	log      *slog.Logger
	stdout   lineBuffer

	stopping  context.Context
	restart   context.CancelCauseFunc
	sidePaths map[string]*servicebus.SidePath // by function
	// quarantine is nil unless the program may start children.
	quarantine *pipeline.Quarantine
	// server is nil until the host can reach it.
	server *customhandler.Server
}

// New returns a program that has read nothing yet.
func New(c Config) *Program {
	return &Program{Config: c, stdout: lineBuffer{out: c.Stdout}, sidePaths: map[string]*servicebus.SidePath{}}
}

// ServedHost reports whether the host could reach the program. From then on, only a restart is a safe end.
func (p *Program) ServedHost() bool { return p.server != nil }

// Close closes the host's port, which Run leaves open.
func (p *Program) Close() {
	if p.server != nil {
		p.server.Close()
	}
}

// LogFailure logs the error of Run in one line, because after a crash the host quotes only the last three.
func (p *Program) LogFailure(err error) {
	p.logger(slog.LevelError).Error("handler stopped", "error", strings.ReplaceAll(err.Error(), "\n", "; "))
}

// Run serves until ctx ends, or until the program needs a restart.
func (p *Program) Run(ctx context.Context) error {
	p.stopping, p.restart = context.WithCancelCause(ctx)
	defer p.restart(nil)
	defer p.stdout.flush()
	defer p.cleanUp(ctx)

	err := p.load()
	if p.logStart(ctx); err != nil {
		return err
	}
	p.stopping = pipeline.WithLogger(p.stopping, p.log)
	serve := p.serveHost
	if p.settings.Standalone {
		serve = p.serveStandalone
	}
	if err := serve(); err != nil || ctx.Err() != nil {
		return err
	}
	return context.Cause(p.stopping)
}

func (p *Program) logger(level slog.Level) *slog.Logger {
	if p.Logger != nil {
		return p.Logger
	}
	return newConsoleLogger(&p.stdout, p.Stderr, level, p.settings.LogFormat)
}

// load reads the app, and returns all that is wrong with it.
func (p *Program) load() error {
	var appErr error
	p.app, appErr = app.Load(cmp.Or(p.Env.Get("FUNCTIONS_APP_ROOT_PATH"), "."), p.Env)
	p.settings = settings.Load(p.app, func(name string) bool { return p.Functions.find(name) != nil })
	p.secrets = redact.Secrets(p.Env)
	p.log = p.logger(p.settings.LogLevel)
	return errors.Join(appErr, errors.Join(p.settings.Errors...), p.checkHost(), p.checkHTTP())
}

func (p *Program) logStart(ctx context.Context) {
	p.log.InfoContext(ctx, "starting", buildAttrs()...)
	for _, warning := range slices.Concat(p.settings.Warnings, p.Functions.unused(p.app, p.settings), p.httpWarnings()) {
		p.log.WarnContext(ctx, warning)
	}
}

// sidePath returns the one connection on which the handler sends and settles for f.
func (p *Program) sidePath(f app.Function) (*servicebus.SidePath, error) {
	if side := p.sidePaths[f.Name]; side != nil {
		return side, nil
	}
	f.Connection.Dial = p.Dial
	side, err := servicebus.NewSidePath(f.Connection, f.Entity, pipeline.Logger)
	if err == nil {
		p.sidePaths[f.Name] = side
	}
	return side, err
}

// sender gathers the messages of f's deliveries if many of them end at once.
func (p *Program) sender(f settings.Function, side *servicebus.SidePath) pipeline.Sender {
	if p.settings.Standalone || f.Batch || f.RetryFunction.Batch {
		return servicebus.NewGatherer(side)
	}
	return side
}

// destination returns where Send sends for f. It has a connection of its own, so that
// a process's large or stalled messages delay no reply and no dead letter.
func (p *Program) destination(f settings.Function) (pipeline.Destination, error) {
	c := f.SendConnection
	if c.Setting == "" {
		return pipeline.Destination{}, nil
	}
	side, err := p.sidePath(app.Function{Name: "send/" + c.Setting, Connection: c}) // no folder has such a name
	return pipeline.Destination{Namespace: c.Namespace, Sender: p.sender(f, side)}, err
}

// newPipeline returns a pipeline whose processes are cancelled when stopping ends.
func (p *Program) newPipeline(stopping context.Context, f settings.Function) (*pipeline.Pipeline, error) {
	c := pipeline.Config{
		Function:     f,
		Log:          p.logger(f.LogLevel),
		Providers:    p.Providers,
		FinalFailure: p.FinalFailure,
		Quarantine:   p.quarantineOf(f),
		Secrets:      redact.New(append(redact.URL(f.URL, f.URLHeaders), p.secrets...)),
		Clock:        p.Clock,
		Stopping:     stopping,
		Restart:      p.restart,
	}
	c.Process = Chain(p.Functions.processOf(f, p.app.Dir, c.Secrets), p.Middleware)
	if f.ConsumeImmediately && !f.Timer && pipeline.LedgerOf(c.Process) != nil {
		return nil, fmt.Errorf("%s: %w", f.File(), pipeline.ErrConsumedFirst)
	}

	var sideErr, sendErr error
	if !f.Timer {
		var side *servicebus.SidePath
		side, sideErr = p.sidePath(f.Function)
		c.Sender = p.sender(f, side)
	}
	c.Destination, sendErr = p.destination(f)
	if err := cmp.Or(sideErr, sendErr); err != nil {
		return nil, fmt.Errorf("%s: %w", f.File(), err)
	}
	return pipeline.New(c), nil
}
