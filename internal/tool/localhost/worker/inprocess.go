package worker

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
)

// InProcess is a handler that runs inside this program, as a test's does.
type InProcess struct {
	// Main is one life of the handler. Nothing can kill it, so it must return when ctx ends.
	Main func(ctx context.Context, environ []string, stdout, stderr io.Writer) (exitCode int)
	// Port is where it is told to listen, on the network that Dial reaches.
	Port string
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

func (h *InProcess) reservePort(context.Context) (string, error) { return h.Port, nil }

func (h *InProcess) start(ctx context.Context, c Command, stdout, stderr io.Writer) (int, func() *exitError, error) {
	return os.Getpid(), func() *exitError {
		code := h.Main(ctx, c.Env, stdout, stderr)
		return &exitError{code: code, state: fmt.Sprint("exit status ", code)}
	}, nil
}
