package worker

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
)

// InProcess is a handler that runs inside this program, as a test's does.
type InProcess struct {
	// Main is one life of the handler. Nothing can kill it, so it must return when ctx ends.
	Main func(ctx context.Context, environ []string, stdout, stderr io.Writer) (exitCode int)
	// Port is where it is told to listen, on the network that Dial reaches.
	Port string
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
	// Busy, if it is set, is called at each request to the handler, and what it returns at the answer.
	Busy func() (done func())
}

func (h *InProcess) redirect(client *http.Client) {
	transport := client.Transport.(*http.Transport)
	transport.DialContext = h.Dial
	if h.Busy != nil {
		client.Transport = watched{transport, h.Busy}
	}
}

type watched struct {
	*http.Transport
	busy func() (done func())
}

func (w watched) RoundTrip(r *http.Request) (*http.Response, error) {
	defer w.busy()()
	return w.Transport.RoundTrip(r)
}

func (h *InProcess) reservePort(context.Context) (string, error) { return h.Port, nil }

func (h *InProcess) start(ctx context.Context, c Command, stdout, stderr io.Writer) (int, func() *exitError, error) {
	return os.Getpid(), func() *exitError {
		code := h.Main(ctx, c.Env, stdout, stderr)
		return &exitError{code: code, state: fmt.Sprint("exit status ", code)}
	}, nil
}
