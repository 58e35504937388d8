package localhost

import (
	"context"
	"log/slog"
	"slices"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/tool/localhost/worker"
)

// InProcess says how to run an app whose handler is inside this program.
type InProcess struct {
	// Handler's Dial also opens the host's own connections to Service Bus.
	Handler    worker.InProcess
	Standalone bool
}

// Start is [Start] or [StartStandalone], with no executable and no port of the machine.
func (p InProcess) Start(ctx context.Context, a *app.App, environ []string, log *slog.Logger) (*Host, error) {
	command := worker.Command{Env: slices.Clone(environ), InProcess: &p.Handler}
	if p.Standalone {
		return startStandalone(ctx, a, command, log)
	}
	redirected := *a
	redirected.Functions = slices.Clone(a.Functions)
	for i := range redirected.Functions {
		redirected.Functions[i].Connection.Dial = p.Handler.Dial
	}
	return start(ctx, &redirected, command, log)
}
