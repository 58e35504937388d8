// Package scaffold writes a new function app, and adds functions to one.
package scaffold

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/tool/check"
	"github.com/sbfunc/sbfunc/internal/tool/layout"
)

// Add adds a function to the app in dir, in every file that must know of it.
// After an error, the files are as they were.
func Add(dir string, f Function) (Report, error) {
	f.RetryQueue = f.RetryQueue || f.Batch
	if err := f.validate(); err != nil {
		return Report{}, err
	}
	// An app with faults can still gain a function, unless nothing of it can be read.
	a, err := app.LoadLocal(dir)
	c := &changes{dir: dir}
	if !c.exists("host.json") {
		return Report{}, fmt.Errorf("%s has no host.json, so it is not an app yet: run sbfunc init there, or give --dir", dir)
	}
	if a.Env == nil {
		return Report{}, err
	}
	if c.main, err = layout.FindMain(dir); err != nil {
		return Report{}, err
	}
	if err := checkUnused(a, f); err != nil {
		return Report{}, err
	}
	r, err := newRoute(a, f)
	if err != nil {
		return Report{}, fmt.Errorf("--http %.300q: %w", f.HTTP, err)
	}

	n := needsOf(a, f)
	c.addBindings(f, n.connection, r)
	if err := errors.Join(c.addGo(f, r), c.addToHost(a, f), c.addSettings(n), c.addToEmulator(f, n), c.addToParameters(f, n)); err != nil {
		return Report{}, err
	}
	before := check.App(dir)
	return c.apply(func() error {
		after := check.App(dir)
		if faults := newIn(after.Errors, before.Errors); len(faults) > 0 {
			return fmt.Errorf("the app would not start with this function:\n%s", strings.Join(faults, "\n"))
		}
		for _, warning := range newIn(after.Warnings, before.Warnings) {
			c.advise("warning: %s", warning)
		}
		return nil
	})
}

func newIn(after, before []string) []string {
	return slices.DeleteFunc(after, func(finding string) bool { return slices.Contains(before, finding) })
}

// checkUnused refuses a name or an entity that the app has given to something else.
func checkUnused(a *app.App, f Function) error {
	entries, err := os.ReadDir(a.Dir)
	if err != nil {
		return err
	}
	names, entities := []string{f.Name}, []app.Entity{f.entity()}
	if f.RetryQueue {
		names, entities = append(names, f.retryName()), append(entities, app.Entity{Name: f.retryName()})
	}
	for _, name := range names {
		// Settings cannot tell a-b from A_B, and some file systems ignore case.
		if i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return settingName(e.Name()) == settingName(name) }); i >= 0 {
			return fmt.Errorf("the app already has %q, so it cannot have a function named %q: choose another name", entries[i].Name(), name)
		}
	}
	if f.RetryQueue && strings.EqualFold(f.entity().Name, f.retryName()) {
		return fmt.Errorf("%s would be both the trigger and its retry queue: give the function another name", f.retryName())
	}
	for _, other := range a.Enabled() {
		if f.onBus() && slices.ContainsFunc(entities, func(e app.Entity) bool { return strings.EqualFold(e.String(), other.Entity.String()) }) {
			return fmt.Errorf("the function %s already listens on %s, and the two would compete for its messages: to give each a copy, use a topic with two subscriptions", other.Name, other.Entity)
		}
	}
	return nil
}

var notInSettingName = regexp.MustCompile(`\W`)

func settingName(function string) string {
	return notInSettingName.ReplaceAllString(strings.ToUpper(function), "_")
}
