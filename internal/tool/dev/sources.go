package dev

import (
	"context"
	"slices"
	"strings"

	"github.com/sbfunc/sbfunc/internal/tool/layout"
)

// sources are the folders on this machine that the handler is built from. The module cache does not change, and is left out.
type sources struct {
	packages []string
	modules  []string // each has a go.mod or a go.work
}

// editablePackages prints two lines for each package of the workspace, or of a module that is replaced by a folder.
const editablePackages = `{{with .Module}}{{if and $.Dir .Dir (or .Main (and .Replace (not .Replace.Version)))}}{{$.Dir}}
{{.Dir}}{{end}}{{end}}`

// findSources reports false if the app has no main package, or go cannot list it. Building then says why.
func findSources(ctx context.Context, appDir string) (s sources, ok bool) {
	main, _ := layout.FindMain(appDir)
	if main == "" {
		return s, false
	}
	// With -e, a package that does not compile is listed too, so that its repair is seen.
	output, err := goCommand(ctx, appDir, "list", "-e", "-deps", "-f", editablePackages, main.Pattern()).Output()
	if err != nil {
		return s, false
	}
	for pair := range slices.Chunk(strings.FieldsFunc(string(output), func(r rune) bool { return r == '\n' }), 2) {
		s.packages, s.modules = append(s.packages, realPath(pair[0])), append(s.modules, realPath(pair[len(pair)-1]))
	}
	if workspace := layout.FindAbove(appDir, "go.work"); workspace != "" {
		s.modules = append(s.modules, realPath(workspace))
	}
	slices.Sort(s.modules)
	s.modules = slices.Compact(s.modules)
	return s, true
}

func (s *sources) include(folder, name string) bool {
	return isSource(name) && slices.Contains(s.packages, folder) || slices.Contains(moduleFiles, name) && slices.Contains(s.modules, folder)
}
