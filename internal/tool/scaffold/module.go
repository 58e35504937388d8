package scaffold

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/version"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"
)

// writeModule plans go.mod and go.sum for the files planned so far. The go command
// works them out in a scratch copy, so that its failure leaves nothing behind.
func (c *changes) writeModule(ctx context.Context, s site, from origin) error {
	if _, err := exec.LookPath("go"); err != nil {
		return errors.New("an app is part of a Go module, but go is not on the PATH: install it from https://go.dev/dl")
	}
	scratch, err := os.MkdirTemp("", "sbfunc-init-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	draft := &changes{dir: scratch}
	goTool := &goCommand{dir: scratch, env: []string{"GOWORK=off"}}
	if err := draft.startModule(ctx, goTool, s, from); err != nil {
		return err
	}
	if s.goMod == nil {
		draft.files = append(draft.files, c.files...)
	} else if err := draft.addProbe(s); err != nil {
		return err
	}
	if _, err := draft.apply(ctx.Err); err != nil {
		return err
	}
	if err := goTool.resolve(ctx, draft, s, from); err != nil {
		return err
	}

	for _, name := range []string{"go.mod", "go.sum"} {
		text, err := os.ReadFile(draft.path(name))
		if err != nil {
			return err
		}
		if err := c.rewrite(relative(s.dir, filepath.Join(s.module.Root, name)), func(string) string { return string(text) }); err != nil {
			return err
		}
	}
	return c.adviseOnModule(s)
}

// startModule plans a go.mod that pins the library and the tool. Its go.sum starts
// with the library's own, which spares a look-up of each checksum.
func (c *changes) startModule(ctx context.Context, goTool *goCommand, s site, from origin) error {
	text := []byte("module " + s.module.Path + "\n")
	if s.goMod != nil {
		text = modfile.Format(s.goMod.Syntax)
	}
	goMod, err := modfile.Parse("go.mod", text, nil)
	if err != nil {
		return err
	}
	goSum, _ := os.ReadFile(filepath.Join(s.module.Root, "go.sum")) // a module that needs no other has none
	if !from.kept {
		sbfunc, err := goTool.get(ctx, from, s)
		if err != nil {
			return err
		}
		theirSums, err := os.ReadFile(filepath.Join(sbfunc.Dir, "go.sum"))
		if err := errors.Join(err, pin(goMod, sbfunc, from)); err != nil {
			return err
		}
		goSum = mergeSums(goSum, theirSums)
	}
	if err := goMod.AddTool(library + "/cmd/sbfunc"); err != nil {
		return err
	}
	goMod.Cleanup()
	c.create("go.mod", modfile.Format(goMod.Syntax))
	c.create("go.sum", goSum)
	return nil
}

// mergeSums returns the lines of two go.sum files, in the go command's order.
func mergeSums(a, b []byte) (merged []byte) {
	sums := map[module.Version]string{}
	// The first file's line wins, so that the go command still sees a module that does not match it.
	for line := range strings.Lines(string(b) + "\n" + string(a)) {
		if fields := strings.Fields(line); len(fields) == 3 {
			sums[module.Version{Path: fields[0], Version: fields[1]}] = fields[2]
		}
	}
	modules := slices.Collect(maps.Keys(sums))
	module.Sort(modules)
	for _, m := range modules {
		merged = fmt.Appendln(merged, m.Path, m.Version, sums[m])
	}
	return merged
}

// pin makes goMod require that copy of the library, and the Go version that it needs.
func pin(goMod *modfile.File, sbfunc download, from origin) error {
	text, err := os.ReadFile(filepath.Join(sbfunc.Dir, "go.mod"))
	if err != nil {
		return err
	}
	theirs, err := modfile.ParseLax("sbfunc's go.mod", text, nil)
	if err != nil {
		return err
	}
	var errs []error
	if needed := goVersion(theirs); version.Compare("go"+goVersion(goMod), "go"+needed) < 0 {
		errs = append(errs, goMod.AddGoStmt(needed))
	}
	errs = append(errs, goMod.AddRequire(library, sbfunc.Version), goMod.DropReplace(library, ""))
	if from.checkout != "" {
		errs = append(errs, goMod.AddReplace(library, "", sbfunc.Dir, ""))
	}
	return errors.Join(errs...)
}

// probeFolder is where the go command is shown a package that imports all that the app will.
const probeFolder = "sbfunc-probe"

// addProbe plans that package, and the overlay that puts it in the user's module without writing there.
func (c *changes) addProbe(s site) error {
	source := []byte("package probe\n")
	for _, pkg := range []string{"handler", "handler/apptest", "handler/handlertest", "trigger"} {
		source = fmt.Appendf(source, "import _ %q\n", library+"/"+pkg)
	}
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": {filepath.Join(s.module.Root, probeFolder, "probe.go"): c.path("probe.go")}})
	c.create("probe.go", source)
	c.create("overlay.json", overlay)
	return err
}

// resolve adds all that the app and the tool need to the draft's go.mod and go.sum.
func (g *goCommand) resolve(ctx context.Context, draft *changes, s site, from origin) error {
	list := []string{"list", "-deps", "-test", "./...", "tool"}
	if s.goMod != nil {
		// Tidying would also remove from the user's module. Its own replace lines start at its root.
		g.dir = s.module.Root
		list = []string{"list", "-deps", "-mod=mod", "-modfile=" + draft.path("go.mod"), "-overlay=" + draft.path("overlay.json"), "./" + probeFolder, "tool"}
	} else if _, err := g.run(ctx, "mod", "tidy", "-e"); err != nil {
		// Tidy also looks for what the tests of dependencies import, which a machine with no
		// network may lack. So it goes on after an error, and list proves that the rest is there.
		return err
	}
	if _, err := g.run(ctx, list...); err != nil {
		return fmt.Errorf("cannot get the modules that sbfunc needs: %w", err)
	}
	if from.checkout == "" || from.kept {
		return nil
	}
	_, err := g.run(ctx, "mod", "edit", "-replace", library+"="+from.checkout, draft.path("go.mod"))
	return err
}

// adviseOnModule says what the planned go.mod means for the code that is there already.
func (c *changes) adviseOnModule(s site) error {
	goMod, err := c.goMod(s)
	if err != nil {
		return err
	}
	var raised []string
	before, after := requirements(s.goMod), requirements(goMod)
	for _, path := range slices.Sorted(maps.Keys(before)) {
		if after[path] != before[path] {
			raised = append(raised, fmt.Sprintf("%s from %s to %s", path, before[path], after[path]))
		}
	}
	if len(raised) > 0 {
		c.advise("These versions changed in go.mod, so run go mod tidy and your own tests:\n  %s", strings.Join(raised, "\n  "))
	}
	if s.workspace != "" {
		c.advise("A go.work is above the module. To bring it up to date, run this in the app's folder: go work use %s", relative(s.dir, s.module.Root))
	}
	switch {
	case s.vendored() && s.workspace != "":
		c.advise("The workspace is vendored, so nothing builds until you run: go work vendor")
	case s.vendored():
		c.advise("The module is vendored, so nothing builds until you run: go mod vendor")
	}
	return nil
}

// goMod returns the module's go.mod as it will be.
func (c *changes) goMod(s site) (*modfile.File, error) {
	text, err := c.content(relative(s.dir, filepath.Join(s.module.Root, "go.mod")))
	if err != nil {
		return nil, err
	}
	return modfile.Parse("go.mod", text, nil)
}

// requirements returns the version of each module that goMod requires, and of "go". goMod may be nil.
func requirements(goMod *modfile.File) map[string]string {
	if goMod == nil {
		return nil
	}
	versions := map[string]string{"go": goVersion(goMod)}
	for _, r := range goMod.Require {
		versions[r.Mod.Path] = r.Mod.Version
	}
	return versions
}

func goVersion(goMod *modfile.File) string {
	if goMod.Go == nil {
		return "1.16" // as the go command assumes
	}
	return goMod.Go.Version
}
