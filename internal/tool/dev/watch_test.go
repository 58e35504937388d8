package dev

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"
)

func TestWhichChangesMatter(t *testing.T) {
	for name, want := range map[string]bool{
		"orders/process.go":      true,
		"orders/function.json":   true,
		"host.json":              true,
		"local.settings.json":    true,
		"go.mod":                 true,
		"orders/process_test.go": false,
		"orders/.#process.go":    false,
		"orders/process.go~":     false,
		"output.json":            false,
	} {
		w := watcher{folders: map[string]bool{".": true, "orders": true}}
		if got := w.matters(fsnotify.Event{Name: filepath.FromSlash(name), Op: fsnotify.Write}); got != want {
			t.Errorf("a write to %s matters: %t, want %t", name, got, want)
		}
	}
}

func TestWatchFollowsAFolderThatArrivesWhole(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	w, err := watch(t.Context(), dir, slog.New(slog.DiscardHandler))
	expectChange := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		select {
		case <-w.changes:
		case <-time.After(time.Minute):
			t.Fatal("no change was reported")
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(elsewhere, "function.json"), nil, 0o644); err != nil {
		t.Fatal(err)
	}
	folder := filepath.Join(dir, "orders")
	expectChange(os.Rename(elsewhere, folder))
	expectChange(os.WriteFile(filepath.Join(folder, "process.go"), nil, 0o644))
	expectChange(os.Rename(folder, elsewhere))
}

func TestImportedPackagesOutsideTheAppMatter(t *testing.T) {
	t.Setenv("GOFLAGS", "")
	root := realPath(t.TempDir())
	for name, text := range map[string]string{
		"shop/go.mod":                          "module shop\n\nrequire money v0.0.0\n\nreplace money => ../money\n",
		"shop/apps/orders/cmd/handler/main.go": `package main; import _ "shop/prices"`,
		"shop/prices/prices.go":                `package prices; import (_ "money"; _ "fmt"); this does not compile`,
		"shop/unused/unused.go":                "package unused",
		"money/go.mod":                         "module money\n",
		"money/money.go":                       "package money",
	} {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	found, _ := findSources(t.Context(), filepath.Join(root, "shop/apps/orders"))
	for name, want := range map[string]bool{
		"shop/prices/new.go": true, "shop/go.mod": true, "money/money.go": true, "money/go.sum": true,
		"shop/prices/prices_test.go": false, "shop/unused/unused.go": false, "shop/tools.go": false, "shop/host.json": false,
	} {
		if path := filepath.Join(root, name); found.include(filepath.Dir(path), filepath.Base(path)) != want {
			t.Errorf("%s matters: %t, with the sources %q", name, !want, found)
		}
	}
}
