package layout

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"
)

func write(t *testing.T, files map[string]string) string {
	t.Helper()
	dir, tree := t.TempDir(), fstest.MapFS{}
	for name, text := range files {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	if err := os.CopyFS(dir, tree); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestFindMain(t *testing.T) {
	for host, want := range map[string]struct {
		main Main
		err  string
	}{
		`{}`:                                    {main: DefaultMain},
		`{"sbfunc": {"main": "."}}`:             {main: "."},
		`{"sbfunc": {"main": "../cmd/worker"}}`: {main: "../cmd/worker"},
		`{"SBFunc": {"Main": "..\\cmd\\worker/"}}`: {main: "../cmd/worker"},
		`{"sbfunc": {"main": "cmd/gone"}}`:         {err: "no such folder"},
		`{"sbfunc": {"main": "/cmd/worker"}}`:      {err: "write it like"},
		`{"sbfunc": {"main": "cmd/main.go"}}`:      {err: "write it like"},
		`{"sbfunc": "cmd/worker"}`:                 {err: "must be of the form"},
	} {
		dir := write(t, map[string]string{"go.mod": "module shop", "cmd/worker/main.go": "", "app/host.json": host, "app/cmd/handler/main.go": ""})
		main, err := FindMain(filepath.Join(dir, "app"))
		if main != want.main || (err == nil) != (want.err == "") || err != nil && !strings.Contains(err.Error(), want.err) {
			t.Errorf("%s: got %q, %v, want %+v", host, main, err, want)
		}
	}
}

func TestAnUnpackedZipHasNoMain(t *testing.T) {
	for _, host := range []string{`{}`, `{"sbfunc": {"main": "cmd/worker"}}`} {
		if main, err := FindMain(write(t, map[string]string{"host.json": host})); main != "" || err != nil {
			t.Errorf("%s: got %q, %v", host, main, err)
		}
	}
}

func TestImportPath(t *testing.T) {
	dir := write(t, map[string]string{"shop/go.mod": "module example.com/shop // ours\r\n"})
	module := FindModule(filepath.Join(dir, "shop", "not", "made"))
	for folder, want := range map[string]string{"shop": "example.com/shop", "shop/a/b": "example.com/shop/a/b", "other": ""} {
		if got := module.ImportPath(filepath.Join(dir, folder)); got != want {
			t.Errorf("%s: got %q, want %q", folder, got, want)
		}
	}
}
