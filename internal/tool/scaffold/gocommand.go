package scaffold

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

// download is a copy of the sbfunc module on this machine.
type download struct{ Dir, Version, Error string }

type goCommand struct {
	dir string
	env []string
}

// get finds the sbfunc module, and has later commands look in the same place.
func (g *goCommand) get(ctx context.Context, from origin, s site) (download, error) {
	if from.checkout != "" {
		return download{Dir: from.folder(s), Version: "v0.0.0"}, nil
	}
	if from.gitURL != "" {
		if err := g.redirect(ctx, from.gitURL); err != nil {
			return download{}, err
		}
	}
	var got download
	output, err := g.run(ctx, "mod", "download", "-json", library+"@"+from.version)
	if json.Unmarshal([]byte(output), &got) == nil && got.Error != "" {
		err = errors.New(got.Error)
	}
	switch {
	case err == nil:
		return got, nil
	case from.gitURL != "":
		return got, fmt.Errorf("cannot get sbfunc from %s: %w", from.gitURL, err)
	}
	return got, fmt.Errorf("cannot download this tool's version, %s: %s\n%w", from.version, giveSource, err)
}

// redirect makes Go fetch the library from a git URL, and changes none of the user's configuration.
func (g *goCommand) redirect(ctx context.Context, gitURL string) error {
	for _, name := range []string{"GONOPROXY", "GONOSUMDB"} {
		patterns, err := g.run(ctx, "env", name)
		if err != nil {
			return err
		}
		g.env = append(g.env, name+"="+strings.Trim(library+","+patterns, ","))
	}
	n, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT")) // unset means none
	g.env = append(g.env,
		fmt.Sprintf("GIT_CONFIG_COUNT=%d", n+1),
		fmt.Sprintf("GIT_CONFIG_KEY_%d=url.%s.insteadOf", n, gitURL),
		fmt.Sprintf("GIT_CONFIG_VALUE_%d=https://%s", n, library),
	)
	return nil
}

// run returns the command's standard output. Its error holds the rest.
func (g *goCommand) run(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir, cmd.WaitDelay = g.dir, time.Second
	cmd.Env = append(cmd.Environ(), g.env...) // with PWD, so that go spells a linked folder as an overlay does
	output, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("go %s: %w\n%s", strings.Join(args, " "), err, strings.TrimSpace(string(exit.Stderr)))
	}
	return strings.TrimSpace(string(output)), err
}
