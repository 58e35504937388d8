// Package layout finds an app's Go source: the handler's main package, and the module that holds it.
package layout

import (
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/mod/modfile"

	"github.com/sbfunc/sbfunc/internal/format/jsonc"
)

// DefaultMain is where the handler's main package is, unless host.json says otherwise.
const DefaultMain Main = "cmd/handler"

// Main is the folder of the handler's main package, from the app's folder and with slashes.
// It may start with "..", since the app need not be at the root of its module.
type Main string

// ParseMain reads a relative path in the form of any OS.
func ParseMain(text string) (Main, error) {
	clean := path.Clean(strings.ReplaceAll(strings.TrimSpace(text), `\`, "/"))
	if path.IsAbs(clean) || strings.Contains(clean, ":") || path.Ext(clean) == ".go" {
		return "", fmt.Errorf("%.200q is not the path from host.json to a package's folder: write it like cmd/worker", text)
	}
	return Main(clean), nil
}

// FindMain returns the main package of the app in dir: the one that host.json names under
// sbfunc.main, or else the default. It returns "" for an app that has only a built handler.
func FindMain(dir string) (Main, error) {
	var host struct{ Sbfunc struct{ Main string } }
	// Loading the app reports a file that is not a JSON object.
	if text, err := jsonc.ReadFile(filepath.Join(dir, "host.json")); err == nil && json.Unmarshal(text, &struct{}{}) == nil {
		if json.Unmarshal(text, &host) != nil {
			return "", fmt.Errorf(`host.json: sbfunc must be of the form {"main": %q}`, DefaultMain)
		}
	}
	if host.Sbfunc.Main == "" {
		if !isDir(DefaultMain.In(dir)) {
			return "", nil
		}
		return DefaultMain, nil
	}
	main, err := ParseMain(host.Sbfunc.Main)
	switch {
	case err != nil:
		return "", fmt.Errorf("host.json: sbfunc.main: %w", err)
	case isDir(main.In(dir)):
		return main, nil
	case FindModule(dir).Path == "":
		return "", nil // an unpacked zip
	}
	// Going on would run or ship whichever handler was built last.
	return "", fmt.Errorf("host.json: sbfunc.main is %.200q, but there is no such folder: write the path from host.json to the handler's main package", main)
}

// In returns the package's folder, given the app's.
func (m Main) In(dir string) string { return filepath.Join(dir, filepath.FromSlash(string(m))) }

// Pattern returns the package as an argument for a go command that runs in the app's folder.
func (m Main) Pattern() string { return "./" + string(m) }

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Module is a Go module on this machine.
type Module struct {
	Path string
	Root string // the absolute path of the folder that has go.mod
}

// FindModule returns the module that dir is in, or would be in once it is made. If there
// is none, it returns the zero Module.
func FindModule(dir string) Module {
	root := FindAbove(dir, "go.mod")
	if root == "" {
		return Module{}
	}
	goMod, _ := os.ReadFile(filepath.Join(root, "go.mod")) // the go command says what is wrong with it
	return Module{Path: modfile.ModulePath(goMod), Root: root}
}

// ImportPath returns the import path of the package in dir, or "" if that is outside the module.
func (m Module) ImportPath(dir string) string {
	dir, _ = filepath.Abs(dir) // after a failure it is in no module
	relative, err := filepath.Rel(m.Root, dir)
	if err != nil || m.Path == "" || !filepath.IsLocal(relative) {
		return ""
	}
	return path.Join(m.Path, filepath.ToSlash(relative))
}

// FindAbove returns the absolute path of the nearest folder, from dir upwards, that has
// an entry of that name. If there is none, it returns "".
func FindAbove(dir, name string) string {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return ""
	}
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			return dir
		}
		if dir == filepath.Dir(dir) {
			return ""
		}
	}
}
