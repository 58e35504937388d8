package scaffold

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sbfunc/sbfunc/internal/tool/check"
	"github.com/sbfunc/sbfunc/internal/tool/infra"
	"github.com/sbfunc/sbfunc/internal/tool/layout"
)

const parametersFile = infra.MainParameters

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newApp writes what Init does, without the go command, and then the given files.
func newApp(t *testing.T, files map[string]string) string {
	t.Helper()
	c := &changes{dir: t.TempDir(), main: layout.DefaultMain}
	must(t, c.writeApp(site{dir: c.dir, name: "shop", module: layout.Module{Path: "example.com/shop", Root: c.dir}}))
	c.create("go.mod", []byte("module example.com/shop\n"))
	_, err := c.apply(t.Context().Err)
	must(t, err)
	return write(t, c.dir, files)
}

// write puts files in dir, and returns dir.
func write(t *testing.T, dir string, files map[string]string) string {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(content), 0o644))
	}
	return dir
}

// snapshot returns each file's content by name, and "" for each folder.
func snapshot(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		var content []byte
		if err == nil && !entry.IsDir() {
			content, err = os.ReadFile(filepath.Join(dir, name))
		}
		files[name] = string(content)
		return err
	}))
	return files
}

func add(t *testing.T, dir string, f Function) Report {
	t.Helper()
	report, err := Add(dir, f)
	must(t, err)
	return report
}

func checksClean(t *testing.T, dir string) {
	t.Helper()
	if report := check.App(dir); len(report.Errors)+len(report.Warnings) > 0 {
		t.Errorf("check found %q and %q", report.Errors, report.Warnings)
	}
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// refused wants an error with that text from do, and dir as it was.
func refused(t *testing.T, dir, want string, do func() (Report, error)) {
	t.Helper()
	before := snapshot(t, dir)
	if _, err := do(); err == nil {
		t.Errorf("got no error, want %q", want)
	} else {
		contains(t, err.Error(), want)
	}
	equal(t, snapshot(t, dir), before)
}
