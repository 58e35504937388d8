package dev

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/tool/layout"
	"github.com/sbfunc/sbfunc/internal/tool/localhost"
)

// build compiles the app's main package, if it has one, to the path in host.json.
func build(ctx context.Context, a *app.App, log *slog.Logger) error {
	main, err := layout.FindMain(a.Dir)
	if main == "" {
		return err
	}
	target, err := localhost.ExecutablePath(a)
	if err != nil {
		return err
	}
	if runtime.GOOS == "windows" && filepath.Ext(target) == "" {
		target += ".exe"
	}
	cmd := exec.CommandContext(ctx, "go", "build", "-o", target, main.Pattern())
	if errors.Is(cmd.Err, exec.ErrNotFound) {
		log.Warn("dev: go is not on the PATH, so " + string(main) + " is not rebuilt")
		return nil
	}
	cmd.Dir = a.Dir
	// A GOOS that was set to build for Azure would give a handler that cannot run here.
	cmd.Env = append(os.Environ(), "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH)
	cmd.WaitDelay = time.Second

	log.Info("dev: building " + string(main))
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s does not build (%w):\n%s", main, err, strings.TrimSpace(string(output)))
	}
	return nil
}
