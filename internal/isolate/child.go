// Package isolate runs one job in a second copy of this program, so that a crash harms nothing else.
//
// The two talk over loopback, since main may use the standard streams, and a container may have no
// folder to write in. The child proves itself with a token from its environment.
package isolate

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/proctree"
)

const (
	// parentVariable has the parent's address and the token.
	parentVariable = "ISOLATED_BY_SBFUNC"
	// startPatience is how long main has to reach handler.Start.
	startPatience = 30 * time.Second
	// exitPatience is for the clean-ups of a child that has answered.
	exitPatience = 10 * time.Second
)

// request is what a parent sends: first the job, and then perhaps its cancellation.
type request struct {
	Job    []byte
	Cancel bool
}

// Launcher starts children, whose output goes where the parent's does.
type Launcher struct{ Stdout, Stderr io.Writer }

type child struct {
	conn   net.Conn
	kill   func()
	stderr traceCatcher

	exited   chan struct{}
	status   string
	answered chan struct{}
}

// Start returns a child once it has reached handler.Start.
func (l Launcher) Start(ctx context.Context) (pipeline.Child, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	token := rand.Text()
	c, err := l.launch(listener.Addr().String() + " " + token)
	if err != nil {
		return nil, err
	}

	connected := make(chan net.Conn, 1)
	go accept(listener, token, connected)
	select {
	case c.conn = <-connected:
		return c, nil
	case <-c.exited:
		return nil, fmt.Errorf("it ended with %s: %s", c.status, c.stderr.lastWords())
	case <-time.After(startPatience):
		err = errors.New("it was still starting after " + startPatience.String())
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	c.kill()
	<-c.exited
	return nil, err
}

func (l Launcher) launch(parent string) (*child, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	c := &child{stderr: traceCatcher{out: l.Stderr}, exited: make(chan struct{}), answered: make(chan struct{})}
	cmd := &exec.Cmd{
		Path: program, Args: os.Args, Dir: startDir, Env: append(os.Environ(), parentVariable+"="+parent),
		Stdout: l.Stdout, Stderr: &c.stderr,
		WaitDelay: time.Second, // a program that the child started may keep its stderr open
	}
	kill, err := proctree.Start(cmd)
	if err != nil {
		return nil, err
	}
	c.kill = sync.OnceFunc(kill)
	go func() {
		_ = cmd.Wait() // the state says more
		c.kill()
		c.status = cmd.ProcessState.String()
		close(c.exited)
	}()
	return c, nil
}

// startDir is where main began, and so where it must begin again, if it changes its folder.
var startDir, _ = os.Getwd()

func accept(listener net.Listener, token string, connected chan<- net.Conn) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			got := make([]byte, len(token))
			_ = conn.SetReadDeadline(time.Now().Add(startPatience))
			if _, err := io.ReadFull(conn, got); err != nil || subtle.ConstantTimeCompare(got, []byte(token)) != 1 {
				_ = conn.Close()
				return
			}
			_ = conn.SetReadDeadline(time.Time{})
			connected <- conn
		}()
	}
}

func (c *child) Run(ctx context.Context, job []byte) (answer []byte, err error) {
	requests := gob.NewEncoder(c.conn)
	if err = requests.Encode(request{Job: job}); err == nil {
		defer context.AfterFunc(ctx, func() {
			if errors.Is(ctx.Err(), context.Canceled) { // the child knows its own deadline
				_ = requests.Encode(request{Cancel: true})
			}
		})()
		err = gob.NewDecoder(c.conn).Decode(&answer)
	}
	if err == nil {
		close(c.answered)
		return answer, nil
	}
	c.awaitExit()
	return nil, c.stderr.crash(c.status)
}

func (c *child) Close() {
	select {
	case <-c.answered:
	default:
		c.kill()
	}
	c.awaitExit()
	_ = c.conn.Close()
}

func (c *child) awaitExit() {
	defer time.AfterFunc(exitPatience, c.kill).Stop()
	<-c.exited
}
