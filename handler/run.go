package handler

import (
	"context"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/isolate"
	"github.com/sbfunc/sbfunc/internal/program"
	"github.com/sbfunc/sbfunc/internal/settings"
)

// exitRestart is the exit code with which a handler asks the host to start it again.
const exitRestart = 200

// Start is [Run] for a main function, and stops at an interrupt or SIGTERM. If it
// cannot start, it logs why and exits with 1.
//
// Under a host it never returns, so deferred calls do not run: use [WithCleanup].
// With SBFUNC_STANDALONE it returns after a stop, and exits with 1 after any error.
//
// Unlike Run, Start keeps a message that crashes the program from harming the others. It
// runs such a message in a child: a second copy of the program, in which main runs
// again, and Start runs that one process and exits. SBFUNC_ISOLATE=false turns this off.
func Start(functions Functions, options ...Option) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	p := newProgram(functions, options)
	if isolate.IsChild() {
		exit(p, p.RunAsChild(context.Background())) // a signal is the parent's to act on
	}
	p.AllowChildren()
	if err := p.Run(ctx); err != nil || p.ServedHost() {
		exit(p, err)
	}
	stop()
}

// Run serves the host's invocations on loopback until ctx ends. It then cancels the
// running processes, gives them a few seconds to return, and runs the clean-ups. It
// stops in the same way, but with an error, when processes that ignore their
// deadline hold half of a function's slots.
//
// If a Functions host started the program, Run then exits with status 200, which asks
// for a restart. After any other end, the host could go on receiving with no handler,
// and dead-letter hundreds of healthy messages in seconds. So give what must happen
// last to [WithCleanup]. Anywhere else, such as in a test, Run returns.
//
// If the app's files or settings are at fault, Run serves nothing, and returns an
// error that names every fault. Nothing depends on an orderly stop: the host usually
// kills the handler without a signal, and the broker then redelivers.
//
// With SBFUNC_STANDALONE, Run receives from the broker itself. When ctx ends, the
// messages that it has taken get SBFUNC_DRAIN to finish before they are cancelled.
func Run(ctx context.Context, functions Functions, options ...Option) error {
	p := newProgram(functions, options)
	defer p.Close()
	err := p.Run(ctx)
	if p.ServedHost() && p.Env.Get(settings.WorkerIDSetting) != "" {
		exit(p, err)
	}
	return err
}

// exit ends the program. If it has served the host, it asks for a restart, with the port still open.
func exit(p *program.Program, cause error) {
	status := 0
	if cause != nil {
		p.LogFailure(cause)
		status = 1
	}
	if p.ServedHost() {
		status = exitRestart
	}
	os.Exit(status)
}

func newProgram(functions Functions, options []Option) *program.Program {
	c := program.Config{Functions: program.Functions{}, Env: app.NewEnv(os.Environ()), Stdout: os.Stdout, Stderr: os.Stderr, Listen: net.Listen}
	for name, process := range functions {
		c.Functions[name] = process
	}
	for _, option := range options {
		option(&c.Options)
	}
	return program.New(c)
}
