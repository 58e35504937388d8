package inprocess

import (
	"context"
	"io"
	"slices"
	"strconv"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/program"
	"github.com/sbfunc/sbfunc/internal/tool/localhost/worker"
)

// Handler returns the handler of the app in dir, for the local host to start on n.
// It fills in what c says of the world.
func (n *Network) Handler(dir string, c program.Config) worker.InProcess {
	const exitRestart = 200
	main := func(ctx context.Context, environ []string, stdout, stderr io.Writer) int {
		c := c
		c.Env = app.NewEnv(append(slices.Clone(environ), "FUNCTIONS_APP_ROOT_PATH="+dir))
		c.Stdout, c.Stderr, c.Listen, c.Dial = stdout, stderr, n.Listen, n.Dial
		p := program.New(c)
		defer p.Close()
		err := p.Run(ctx)
		if err != nil {
			p.LogFailure(err)
		}
		switch {
		case p.ServedHost():
			return exitRestart
		case err != nil:
			return 1
		}
		return 0
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	return worker.InProcess{Main: main, Port: strconv.Itoa(n.freeAddr().Port), Dial: n.Dial}
}
