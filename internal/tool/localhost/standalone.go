package localhost

import (
	"context"
	"log/slog"
	"slices"
	"strings"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/tool/localhost/worker"
)

// StartStandalone is Start for a handler that receives for itself. The Host only
// keeps it running, as a container's supervisor would.
func StartStandalone(ctx context.Context, a *app.App, environ []string, log *slog.Logger) (*Host, error) {
	command, err := handlerCommand(a, environ)
	if err != nil {
		return nil, err
	}
	return startStandalone(ctx, a, command, log)
}

func startStandalone(ctx context.Context, a *app.App, command worker.Command, log *slog.Logger) (*Host, error) {
	command.Standalone, command.Dir = true, a.Dir
	command.Env = append(slices.DeleteFunc(command.Env, isHostVariable), "SBFUNC_STANDALONE=true")
	h := &Host{config: a.Host, log: log}
	if err := h.run(ctx, command); err != nil {
		return nil, err
	}
	return h, nil
}

func isHostVariable(pair string) bool {
	return strings.HasPrefix(strings.ToUpper(pair), "FUNCTIONS_")
}
