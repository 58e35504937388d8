package dev

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/fsnotify/fsnotify"
)

// quietPeriod gathers the several writes of one save, or of a branch switch.
const quietPeriod = 200 * time.Millisecond

const topologyFile = "emulator.json"

var (
	moduleFiles    = []string{"go.mod", "go.sum", "go.work"}
	appFiles       = []string{topologyFile, "host.json", "function.json", "local.settings.json", "local.settings.sample.json"}
	skippedFolders = []string{"bin", "dist", "node_modules", "testdata", "vendor"}
)

// change is one or more saves.
type change struct {
	path string // of one of them
	// topologyOnly says that they concern the bus, and not the handler.
	topologyOnly bool
}

// watcher reports saves of the files that the handler is built and started from.
type watcher struct {
	notifier *fsnotify.Watcher
	log      *slog.Logger
	// changes merges those that are made while nobody receives.
	changes chan change
	folders map[string]bool // all of the app's that have been watched
	sources atomic.Pointer[sources]
}

// watch follows the app in dir until ctx ends.
func watch(ctx context.Context, dir string, log *slog.Logger) (*watcher, error) {
	notifier, err := fsnotify.NewWatcher()
	if err != nil {
		return nil, err
	}
	w := &watcher{notifier: notifier, log: log, changes: make(chan change), folders: map[string]bool{}}
	w.sources.Store(&sources{})
	if _, err := w.addTree(realPath(dir)); err != nil {
		return nil, errors.Join(err, notifier.Close())
	}
	go w.run(ctx)
	return w, nil
}

// follow watches the handler's sources too, which may lie outside the app's folder.
func (w *watcher) follow(s sources) {
	w.sources.Store(&s)
	for _, folder := range slices.Concat(s.packages, s.modules) {
		if err := w.notifier.Add(folder); err != nil {
			w.log.Warn("dev: cannot watch an imported package", "folder", folder, "error", err)
		}
	}
}

func (w *watcher) run(ctx context.Context) {
	defer w.notifier.Close()
	var (
		pending change
		quiet   <-chan time.Time
		report  chan<- change // nil until pending is due
	)
	for {
		select {
		case <-ctx.Done():
			return
		case err := <-w.notifier.Errors:
			w.log.Warn("dev: a save may have been missed", "error", err)
		case event := <-w.notifier.Events:
			if !w.matters(event) {
				continue
			}
			if pending.path == "" || pending.topologyOnly {
				pending = change{event.Name, filepath.Base(event.Name) == topologyFile}
			}
			quiet, report = time.After(quietPeriod), nil
		case <-quiet:
			report = w.changes
		case report <- pending:
			pending, report = change{}, nil
		}
	}
}

// matters also starts to watch a new folder of the app, which may arrive with files in it.
func (w *watcher) matters(event fsnotify.Event) bool {
	folder, name := filepath.Dir(event.Name), filepath.Base(event.Name)
	switch {
	case event.Op == fsnotify.Chmod:
		return false
	case !w.folders[folder]:
		return w.sources.Load().include(folder, name)
	case isWatchedFile(name):
		return true
	case event.Has(fsnotify.Create) && !isSkipped(name):
		found, err := w.addTree(event.Name)
		if err != nil {
			w.log.Warn("dev: cannot watch a new folder", "error", err)
		}
		return found
	default:
		// A folder that is moved away or put in the bin has no events for its files.
		return event.Has(fsnotify.Rename) && w.folders[event.Name]
	}
}

// addTree watches root and the folders below it, and says whether they hold a watched file.
func (w *watcher) addTree(root string) (found bool, err error) {
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case !entry.IsDir():
			found = found || isWatchedFile(entry.Name())
		case path != root && isSkipped(entry.Name()):
			return fs.SkipDir
		default:
			w.folders[path] = true
			err = w.notifier.Add(path)
		}
		// Temporary files vanish, and a folder that we may not read holds no source.
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			return nil
		}
		return err
	})
	return found, err
}

func isWatchedFile(name string) bool {
	return isSource(name) || slices.Contains(moduleFiles, name) || slices.Contains(appFiles, name)
}

func isSource(name string) bool {
	return strings.HasSuffix(name, ".go") && !strings.HasSuffix(name, "_test.go") && !strings.HasPrefix(name, ".")
}

// realPath gives a folder one name, however it was reached.
func realPath(dir string) string {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		return resolved
	}
	return dir
}

func isSkipped(folder string) bool {
	return strings.HasPrefix(folder, ".") || slices.Contains(skippedFolders, folder)
}
