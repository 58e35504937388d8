package apptest

import (
	"os"
	"slices"
	"strings"
	"time"

	"github.com/sbfunc/sbfunc/internal/app"
)

// Where each app's bus is, on a network of its own.
const (
	busAddress    = "127.0.0.1:5672"
	busConnection = "Endpoint=sb://" + busAddress + ";SharedAccessKeyName=apptest;SharedAccessKey=SAS_KEY_VALUE;UseDevelopmentEmulator=true"
)

// localSettings returns the app's local settings, with each connection replaced. So no credential is ever asked for a token.
func localSettings(dir string) ([]string, error) {
	own := slices.DeleteFunc(os.Environ(), func(pair string) bool { return !strings.HasPrefix(strings.ToUpper(pair), "SBFUNC_") })
	environ, err := app.LocalEnviron(dir, own)
	if err != nil {
		return nil, err
	}
	env := app.NewEnv(environ)
	for _, name := range env.Names("") {
		name, isIdentity := strings.CutSuffix(name, "__FULLYQUALIFIEDNAMESPACE")
		if isIdentity || strings.Contains(strings.ToLower(env.Get(name)), "sb://") && !strings.HasPrefix(name, "SBFUNC_") {
			environ = append(environ, name+"="+busConnection) // which wins over an identity
		}
	}
	return append(environ, "SBFUNC_STANDALONE=false"), nil
}

// impatient returns the app for a host that takes only what it can run now, and does not wait in real time for more.
func impatient(a *app.App) *app.App {
	const moment = 50 * time.Millisecond
	changed := *a
	changed.Host.PrefetchCount, changed.Host.SessionIdleTimeout, changed.Host.MaxBatchWait = 0, moment, moment
	return &changed
}

// source returns the queue or subscription that e is, or is the dead-letter queue of.
func source(e app.Entity) app.Entity {
	e.DeadLetters = false
	return e
}
