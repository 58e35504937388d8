// Package app reads a function app as the Functions host does: host.json, each
// function.json, the app settings, and the connections that they name.
package app

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// App is a function app's files, resolved against its settings.
type App struct {
	Dir  string
	Env  Env
	Host Host
	// Functions are those with a Service Bus trigger, by name, disabled ones included.
	Functions []Function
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
		f, ok, err := loadFunction(dir, entry.Name(), a.Host, env)
		errs = append(errs, err)
		if ok {
			a.Functions = append(a.Functions, f)
		}
	}
	return a, errors.Join(errs...)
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

// Enabled returns the functions that the host runs.
func (a *App) Enabled() []Function {
	var enabled []Function
	for _, f := range a.Functions {
		if !f.Disabled {
			enabled = append(enabled, f)
		}
	}
	return enabled
}
