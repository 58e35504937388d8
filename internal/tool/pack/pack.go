// Package pack writes a function app's deployment zip.
package pack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/tool/layout"
)

// Options say what to pack.
type Options struct {
	Dir string // the app
	Out string // the zip
	// Commands are the words of each command process. Files that they name are packed.
	Commands [][]string
	// Include names more files and folders, relative to the app.
	Include []string
	// Handler is a program to pack in place of the one that the source would give.
	Handler string
	// Strict makes a warning an error.
	Strict bool
	// Progress gets a line for each warning, and before each step that takes time. It may be nil.
	Progress io.Writer
}

// Write writes the zip, and returns the names of its entries.
func Write(ctx context.Context, o Options) ([]string, error) {
	executable, err := executableName(o.Dir)
	if err != nil {
		return nil, err
	}
	s, err := selectApp(o.Dir)
	if err != nil {
		return nil, err
	}
	var errs []error
	for _, command := range o.Commands {
		errs = append(errs, s.addCommand(command, path.Dir(executable)))
	}
	for _, name := range o.Include {
		errs = append(errs, s.require(path.Clean(filepath.ToSlash(name))))
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	if earlier, err := realPath(o.Out); err == nil {
		maps.DeleteFunc(s.files, func(_, file string) bool { return file == earlier })
	}

	main, err := layout.FindMain(o.Dir)
	if err != nil {
		return nil, err
	}
	fromSource := o.Handler == "" && main != ""
	if fromSource {
		if err := s.checkCgo(ctx, main); err != nil {
			return nil, err
		}
	}

	progress := cmp.Or(o.Progress, io.Discard)
	for _, warning := range s.warnings {
		fmt.Fprintln(progress, "warning:", warning)
	}
	if o.Strict && len(s.warnings) > 0 {
		return nil, errors.New("no zip was written, since --strict allows no warning")
	}

	scratch, err := os.MkdirTemp("", "sbfunc-pack-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	switch {
	case o.Handler != "":
		s.files[executable], err = o.Handler, checkBinary(o.Handler, o.Handler)
	case fromSource:
		s.files[executable] = filepath.Join(scratch, "handler")
		err = buildHandler(ctx, s.root, main, s.files[executable], progress)
	default:
		s.files[executable], err = s.prebuilt(executable)
	}
	if err != nil {
		return nil, err
	}
	fmt.Fprintf(progress, "Compressing %d files.\n", len(s.files))
	return s.files.Names(), s.files.WriteZip(o.Out)
}

// executableName returns the path at which the host on Azure looks for the handler.
func executableName(dir string) (string, error) {
	// With no settings, since an override such as Windows's .exe stays on this machine.
	// The settings that are then missing are no fault of the app.
	deployed, _ := app.Load(dir, nil)
	name := deployed.Host.ExecutablePath
	if !filepath.IsLocal(name) || strings.ContainsAny(name, `\:`) {
		return "", fmt.Errorf("host.json: customHandler.description.defaultExecutablePath is %q: write a path inside the app, with slashes, such as bin/handler", name)
	}
	return path.Clean(name), nil
}

// prebuilt returns the handler for Azure of an app that has no Go source.
func (s *selection) prebuilt(executable string) (string, error) {
	for _, name := range []string{executable + PrebuiltSuffix, executable} {
		if exists(s.path(name)) {
			return s.path(name), checkBinary(name, s.path(name))
		}
	}
	return "", fmt.Errorf("the app has neither %s to build nor %s: put a linux/amd64 handler there", layout.DefaultMain, executable)
}

func exists(file string) bool {
	_, err := os.Stat(file)
	return err == nil
}
