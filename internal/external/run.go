package external

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/sbfunc/sbfunc/internal/proctree"
)

// drainTime is how long to wait for the end of a dead program's output. Only a
// child that left the process tree can keep it open.
const drainTime = 2 * time.Second

// run runs cmd until it exits, ctx ends or its output floods. However it ends,
// every process that it started is killed.
func run(ctx context.Context, cmd *exec.Cmd, writeInput func(io.Writer), stdout, stderr io.Writer) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	out, err := newOutput("stdout", stdout, stop)
	if err != nil {
		return err
	}
	errOut, err := newOutput("stderr", stderr, stop)
	if err != nil {
		return errors.Join(err, out.drain())
	}
	cmd.Stdout, cmd.Stderr = out.writer, errOut.writer

	err = runTree(ctx, cmd, writeInput)
	if flood := cmp.Or(out.drain(), errOut.drain()); flood != nil {
		return flood
	}
	return err
}

func runTree(ctx context.Context, cmd *exec.Cmd, writeInput func(io.Writer)) error {
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	killTree, err := proctree.Start(cmd)
	if err != nil {
		return err
	}
	kill := sync.OnceFunc(killTree)
	defer kill()
	go func() {
		writeInput(stdin)
		_ = stdin.Close()
	}()

	cancelKill := context.AfterFunc(ctx, kill)
	err = cmd.Wait()
	if killed := !cancelKill(); killed && err != nil {
		return fmt.Errorf("killed: %w", context.Cause(ctx))
	}
	return err
}

// output carries one stream of a program. With exec's own pipes, Wait would also
// wait for every child that inherited them, or drop what is still unread.
type output struct {
	reader, writer *os.File
	done           chan error
}

func newOutput(name string, dst io.Writer, stop context.CancelCauseFunc) (*output, error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	o := &output{reader: reader, writer: writer, done: make(chan error, 1)}
	go func() {
		defer close(o.done)
		if err := copyBounded(dst, reader); err != nil && !errors.Is(err, os.ErrClosed) {
			err = fmt.Errorf("its %s: %w", name, err)
			stop(err)
			o.done <- err
		}
	}()
	return o, nil
}

// drain waits for the rest of the stream, once the program is dead.
func (o *output) drain() error {
	_ = o.writer.Close()
	defer o.reader.Close()
	defer time.AfterFunc(drainTime, func() { _ = o.reader.Close() }).Stop()
	return <-o.done
}
