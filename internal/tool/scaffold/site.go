package scaffold

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/module"

	"github.com/sbfunc/sbfunc/internal/tool/layout"
)

// site is where a new app goes, and what is around it. Its folders are absolute.
type site struct {
	dir  string
	name string // as azd allows it

	module layout.Module
	// goMod is that of the module which the app joins, or nil if it gets its own.
	goMod *modfile.File
	// workspace has the go.work that is above the module, if there is one.
	workspace string
	// repository is the top of the git repository, or else of the module.
	repository string

	main       layout.Main
	mainChosen bool
}

// notInAppName leaves what azd allows in a project's name.
var notInAppName = regexp.MustCompile(`[^a-z0-9]+`)

func newSite(a App) (site, error) {
	dir, err := filepath.Abs(a.Dir)
	if err != nil {
		return site{}, err
	}
	s := site{dir: dir, name: cmp.Or(strings.Trim(notInAppName.ReplaceAllString(strings.ToLower(filepath.Base(dir)), "-"), "-"), "app")}
	if err := s.findModule(a.Module); err != nil {
		return site{}, err
	}
	s.workspace = layout.FindAbove(s.module.Root, "go.work")
	s.repository = layout.FindAbove(s.module.Root, ".git")
	// Neither a repository of dotfiles nor sbfunc's own is the app's.
	if home, _ := os.UserHomeDir(); s.repository == "" || s.repository == home || isCheckout(s.repository) {
		s.repository = s.module.Root
	}
	return s, s.findMain(a.Main)
}

func (s *site) findModule(chosen string) error {
	around := layout.FindModule(s.dir)
	switch {
	case around.Root == s.dir && (around.Path == library || chosen != "" && chosen != around.Path):
		return fmt.Errorf("%s is the module %s already: give init a new folder for a module of its own", s.dir, around.Path)
	case around.Root == s.dir || around.Root != "" && chosen == "" && around.Path != library:
		name := filepath.Join(around.Root, "go.mod")
		text, err := os.ReadFile(name)
		if err != nil {
			return err
		}
		if s.goMod, err = modfile.Parse(name, text, nil); err == nil && around.Path == "" {
			err = fmt.Errorf("%s has no module line: add one", name)
		}
		if s.module = around; err == nil && module.CheckImportPath(around.ImportPath(s.dir)) != nil {
			err = fmt.Errorf("%q cannot be part of an import path: name the folder with letters, digits, - and _", relative(around.Root, s.dir))
		}
		return err
	}
	// Without a host, the name could clash with a package of the standard library, such as log.
	suggested := "example.com/" + s.name
	s.module = layout.Module{Path: cmp.Or(chosen, suggested), Root: s.dir}
	if module.CheckImportPath(s.module.Path) != nil || s.module.Path == library {
		return fmt.Errorf("%q cannot be the path of the app's module: give --module one such as %s", s.module.Path, suggested)
	}
	return nil
}

func (s *site) findMain(chosen string) (err error) {
	s.mainChosen = chosen != ""
	if s.main, err = layout.ParseMain(cmp.Or(chosen, string(layout.DefaultMain))); err != nil {
		return fmt.Errorf("--main: %w", err)
	}
	folder := s.main.In(s.dir)
	if meant, err := filepath.Abs(s.main.In(".")); s.mainChosen && err == nil && s.main != "." && !isDir(folder) && isDir(meant) {
		return fmt.Errorf("--main is a path from the app's folder: write %s for the package that you have, or choose another name", relative(s.dir, meant))
	}
	if other := layout.FindModule(folder).Root; !within(s.module.Root, folder) || other != s.module.Root && within(s.module.Root, other) {
		return fmt.Errorf("%s is not in the module %s: give --main a folder that is", s.main, s.module.Path)
	}
	if strings.EqualFold(string(s.main), firstFunction.Name) {
		return fmt.Errorf("%s is the folder of the first function: give --main another", s.main)
	}
	return nil
}

// vendored reports whether the repository holds a copy of every module that the app needs.
func (s site) vendored() bool {
	_, err := os.Stat(filepath.Join(cmp.Or(s.workspace, s.module.Root), "vendor", "modules.txt"))
	return err == nil
}

func isCheckout(dir string) bool {
	goMod, _ := os.ReadFile(filepath.Join(dir, "go.mod")) // without one, it is no checkout
	return modfile.ModulePath(goMod) == library
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// within reports whether path is the folder, or is under it.
func within(folder, path string) bool {
	rest, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(rest)
}

// relative returns the path, with slashes, from one absolute folder to another on the same drive.
func relative(from, to string) string {
	path, _ := filepath.Rel(from, to)
	return filepath.ToSlash(path)
}
