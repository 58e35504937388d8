package dev

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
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
	cmd := goCommand(ctx, a.Dir, "build", "-o", target, main.Pattern())
	if errors.Is(cmd.Err, exec.ErrNotFound) {
		log.Warn("dev: go is not on the PATH, so " + string(main) + " is not rebuilt")
		return nil
	}
	log.Info("dev: building " + string(main))
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s does not build (%w):\n%s", main, err, strings.TrimSpace(string(output)))
	}
	return nil
}

func goCommand(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	// A GOOS that was set to build for Azure would give a handler that cannot run here.
	cmd.Env = append(cmd.Environ(), "GOOS="+runtime.GOOS, "GOARCH="+runtime.GOARCH)
	cmd.WaitDelay = time.Second
	return cmd
}
