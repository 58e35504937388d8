package scaffold

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sbfunc/sbfunc/internal/tool/layout"
)

const checkout = "../../.."

func TestInitRefusalsLeaveTheFolderAsItWas(t *testing.T) {
	t.Setenv("GOPROXY", "off")
	t.Setenv("GOPRIVATE", "")
	t.Setenv("GONOPROXY", "none")
	t.Setenv("GIT_ALLOW_PROTOCOL", "file")
	t.Setenv("GOMODCACHE", t.TempDir())
	parent := t.TempDir()
	must(t, os.WriteFile(filepath.Join(parent, "azure.yaml"), nil, 0o644))
	dir := filepath.Join(parent, "new")
	for want, a := range map[string]App{
		"already has azure.yaml":        {Dir: parent, Source: checkout},
		"give --module":                 {Dir: dir, Source: checkout, Module: "my app"},
		"(devel), is not one":           {Dir: dir, Version: "(devel)"},
		"v1.0.0+dirty, is not one":      {Dir: dir, Version: "v1.0.0+dirty"},
		"v0.9.9: give --sbfunc":         {Dir: dir, Version: "v0.9.9"},
		"has no go.mod of":              {Dir: dir, Source: parent},
		"with no user or password":      {Dir: dir, Source: "https://me:secret@127.0.0.1/sbfunc"},
		"cannot get sbfunc from file:/": {Dir: dir, Source: "file:///" + filepath.ToSlash(dir)},
	} {
		t.Run(want, func(t *testing.T) {
			refused(t, parent, want, func() (Report, error) { return Init(t.Context(), a, io.Discard) })
		})
	}
}

func TestANewAppHasThisRepositorysFiles(t *testing.T) {
	files, ours := snapshot(t, newApp(t, nil)), snapshot(t, filepath.Join(checkout, "infra"))
	for name, content := range ours {
		equal(t, files[filepath.ToSlash(filepath.Join("infra", name))], strings.ReplaceAll(content, "FUNCTION_TRIGGER", "QUOTE"))
	}
	contains(t, files["azure.yaml"], "name: \"shop\"\n", "run: go tool sbfunc pack\n")
}

func TestARelativeCheckoutStaysRelative(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	app := filepath.Join(dir, "app")
	for source, want := range map[string]string{"sbfunc": "../sbfunc", "app/lib": "./lib", dir: dir, filepath.Join(app, "lib"): "./lib"} {
		got, err := replacement(source, site{module: layout.Module{Root: app}, repository: app})
		must(t, err)
		equal(t, got, want)
	}
}
