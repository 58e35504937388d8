package pack

import (
	"context"
	"crypto/sha256"
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os/exec"
	"slices"
	"strings"

	"github.com/sbfunc/sbfunc/internal/tool/layout"
)

// Target is a platform to build for.
type Target struct{ OS, Arch string }

// Azure is the platform of a function app.
var Azure = Target{OS: "linux", Arch: "amd64"}

// PrebuiltSuffix ends the name of the handler for Azure, where it lies beside one for another platform.
const PrebuiltSuffix = ".linux-amd64"

// buildVariable holds the id that the handler logs when it starts.
const buildVariable = "github.com/sbfunc/sbfunc/internal/program.buildID"

// buildHandler builds the handler of the app in dir for Azure.
func buildHandler(ctx context.Context, dir string, main layout.Main, out string, progress io.Writer) error {
	fmt.Fprintf(progress, "Building %s for linux/amd64. The first build can take a few minutes.\n", main)
	id, err := Azure.BuildHandler(ctx, dir, main, out)
	if err == nil {
		fmt.Fprintf(progress, "The handler will log build=%s when it starts.\n", id)
	}
	return err
}

// BuildHandler is Build for the app's main package. It stamps the program with an id, and
// returns that. The id is a hash of the compiled code, because a revision would be
// the same for two sets of uncommitted changes, and would differ for the same source.
func (t Target) BuildHandler(ctx context.Context, dir string, main layout.Main, out string) (id string, err error) {
	compiled, err := t.goCommand(ctx, dir, withoutCgo, main.Pattern(), "list", "-deps", "-export", "-f={{.BuildID}}")
	if err != nil {
		return "", err
	}
	id = fmt.Sprintf("%.6x", sha256.Sum256(compiled))
	return id, t.Build(ctx, dir, main.Pattern(), out, "-X", buildVariable+"="+id)
}

// Build writes the program of the Go package pkg, in the module at dir, to the absolute path out.
// It is static and stripped, and holds no trace of the machine or the checkout that built it.
func (t Target) Build(ctx context.Context, dir, pkg, out string, ldflags ...string) error {
	_, err := t.goCommand(ctx, dir, withoutCgo, pkg, "build", "-ldflags=-s -w -buildid= "+strings.Join(ldflags, " "), "-o", out)
	return err
}

// goCommand runs go build or go list on pkg, and returns what it printed.
func (t Target) goCommand(ctx context.Context, dir string, cgo cgoMode, pkg string, args ...string) ([]byte, error) {
	cmd := exec.CommandContext(ctx, "go", slices.Concat(args, []string{"-trimpath", "-buildvcs=false", pkg})...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), string(cgo), "GOOS="+t.OS, "GOARCH="+t.Arch, "GOAMD64=v1", "GOARM64=v8.0")
	var complaints strings.Builder
	cmd.Stderr = &complaints
	output, err := cmd.Output()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, fmt.Errorf("building %s needs Go: install it from https://go.dev/dl", pkg)
	case err != nil:
		return nil, fmt.Errorf("building %s for %s/%s: %w\n%s", pkg, t.OS, t.Arch, err, strings.TrimSpace(complaints.String()))
	}
	return output, nil
}

// checkBinary refuses a file that is not a program for Azure. Errors call it name.
func checkBinary(name, path string) error {
	program, err := elf.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err == nil {
		defer program.Close()
		linux := program.OSABI == elf.ELFOSABI_NONE || program.OSABI == elf.ELFOSABI_LINUX
		if linux && program.Machine == elf.EM_X86_64 {
			return nil
		}
	}
	return fmt.Errorf("%s is not a linux/amd64 program, so Azure cannot run it: build it with GOOS=linux GOARCH=amd64", name)
}
