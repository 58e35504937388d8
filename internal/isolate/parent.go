package isolate

import (
	"context"
	"encoding/gob"
	"io"
	"net"
	"os"
	"strings"

	"github.com/sbfunc/sbfunc/internal/pipeline"
)

// parent is taken out of the environment before main runs, so that no program which a child starts takes itself for one.
var parent = func() string {
	defer os.Unsetenv(parentVariable)
	return os.Getenv(parentVariable)
}()

// IsChild reports whether this program was started to run one job.
func IsChild() bool { return parent != "" }

// Serve is the child's side. It ends the program if the parent goes first.
func Serve(ctx context.Context, run func(ctx context.Context, job []byte) (answer []byte, err error)) error {
	address, token, _ := strings.Cut(parent, " ")
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return err
	}
	if _, err := io.WriteString(conn, token); err != nil {
		return err
	}
	requests := gob.NewDecoder(conn)
	var first request
	if err := requests.Decode(&first); err != nil {
		return err
	}

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for requests.Decode(new(request)) == nil {
			cancel(pipeline.ErrShutdown)
		}
		os.Exit(1)
	}()
	answer, err := run(ctx, first.Job)
	if err != nil {
		return err
	}
	return gob.NewEncoder(conn).Encode(answer)
}
