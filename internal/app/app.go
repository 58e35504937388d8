// Package app reads a function app as the Functions host does: host.json, each
// function.json, the app settings, and the connections that they name.
package app

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// App is a function app's files, resolved against its settings.
type App struct {
	Dir  string
	Env  Env
	Host Host
	// Functions are those with a Service Bus trigger, by name, disabled ones included.
	Functions []Function
	// HTTP and Timers are likewise those with an HTTP or a timer trigger.
	HTTP   []HTTPFunction
	Timers []Timer
}

// Load reads the app in dir. Its error joins every fault, one a line. The App is
// never nil: it holds what could be read, so that a caller can look for more.
func Load(dir string, env Env) (*App, error) {
	a := &App{Dir: dir, Env: env}
	var hostErr error
	if a.Host, hostErr = loadHost(dir, env); errors.Is(hostErr, fs.ErrNotExist) {
		return a, fmt.Errorf("%s is not a function app: it has no host.json", filepath.Clean(dir))
	}
	entries, err := os.ReadDir(dir)
	errs := []error{hostErr, err}
	for _, entry := range entries {
		if _, err := os.Stat(filepath.Join(dir, entry.Name(), "function.json")); err != nil {
			continue
		}
		errs = append(errs, a.add(entry.Name()))
	}
	if a.HasBatches() {
		errs = append(errs, a.Host.batchErr)
	}
	return a, errors.Join(errs...)
}

// add reads the function in the folder of that name.
func (a *App) add(name string) error {
	folder, err := readFolder(a.Dir, name, a.Host, a.Env)
	if err != nil {
		return err
	}
	switch folder.triggerType {
	case serviceBusTrigger:
		f, err := newFunction(folder, a.Host, a.Env)
		a.Functions = append(a.Functions, f)
		return err
	case httpTrigger:
		a.HTTP = append(a.HTTP, newHTTPFunction(folder, a.Host, a.Env))
	case timerTrigger:
		a.Timers = append(a.Timers, newTimer(folder, a.Env))
	}
	return nil
}

// LoadLocal is Load for a developer's machine, with the settings of [LocalEnviron].
// If those cannot be read, the App is empty.
func LoadLocal(dir string) (*App, error) {
	environ, err := LocalEnviron(dir, os.Environ())
	if err != nil {
		return &App{Dir: dir}, err
	}
	return Load(dir, NewEnv(environ))
}

// Enabled returns the Service Bus functions that the host runs.
func (a *App) Enabled() []Function {
	var enabled []Function
	for _, f := range a.Functions {
		if !f.Disabled {
			enabled = append(enabled, f)
		}
	}
	return enabled
}

// HasBatches reports whether an enabled function takes batches.
func (a *App) HasBatches() bool {
	return slices.ContainsFunc(a.Enabled(), func(f Function) bool { return f.Batch })
}

// HasTimers reports whether a timer is enabled.
func (a *App) HasTimers() bool {
	return slices.ContainsFunc(a.Timers, func(t Timer) bool { return !t.Disabled })
}

// EnabledHTTP returns the HTTP functions that the host runs.
func (a *App) EnabledHTTP() []HTTPFunction {
	return slices.DeleteFunc(slices.Clone(a.HTTP), func(f HTTPFunction) bool { return f.Disabled })
}
