package handler

import (
	"context"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/program"
)

// exitRestart is the exit code with which a handler asks the host to start it again.
const exitRestart = 200

// Start is [Run] for a main function. After an interrupt or SIGTERM it stops as Run
// does, and exits with status 200, which asks the host for a restart. So deferred
// calls do not run: use [WithCleanup]. If it cannot start, it logs why and exits with 1.
//
// With SBFUNC_STANDALONE there is no host to ask, so Start returns after a stop, and
// exits with 1 after any error.
func Start(functions Functions, options ...Option) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	p := newProgram(functions, options)
	err := p.Run(ctx)
	if err != nil {
		p.LogFailure(err)
	}
	switch {
	case p.ServedHost():
		os.Exit(exitRestart) // with the port still open
	case err != nil:
		os.Exit(1)
	}
	stop()
}

// Run serves the host's invocations on loopback until ctx ends. It then cancels the
// running processes, gives them a few seconds to return, runs the clean-ups, and
// returns nil. It stops in the same way, but with an error, when processes that
// ignore their deadline hold half of a function's slots.
//
// Once Run has served, exit at once with status 200, as [Start] does. The host never
// restarts a handler that exits with 0, and while the port is closed it goes on
// receiving: it dead-letters hundreds of healthy messages in seconds.
//
// If the app's files or settings are at fault, Run serves nothing, and its error
// names every fault. Nothing depends on Run returning: the host usually kills the
// handler without a signal, and the broker then redelivers.
//
// With SBFUNC_STANDALONE, Run receives from the broker itself. When ctx ends, the
// messages that it has taken get 15 seconds to finish before they are cancelled.
func Run(ctx context.Context, functions Functions, options ...Option) error {
	p := newProgram(functions, options)
	defer p.Close()
	return p.Run(ctx)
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
