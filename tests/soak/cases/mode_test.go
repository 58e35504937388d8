package cases

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/sbfunc/sbfunc/internal/tool/scaffold"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
	"github.com/sbfunc/sbfunc/tests/soak/cases/order"
)

// A mode is a way in, and the flags of sbfunc add. A batch always has a retry queue, and never sessions.
type mode struct{ standalone, sessions, batch, retryQueue bool }

type modes []mode

var everyMode = func() (all modes) {
	for _, m := range []mode{{}, {retryQueue: true}, {sessions: true}, {sessions: true, retryQueue: true}, {batch: true, retryQueue: true}} {
		alone := m
		alone.standalone = true
		all = append(all, m, alone)
	}
	return all
}()

func (all modes) where(applies func(mode) bool) modes {
	return slices.DeleteFunc(slices.Clone(all), func(m mode) bool { return !applies(m) })
}

// run runs a case in each mode, all at once.
func (all modes) run(t *testing.T, test func(*trial)) {
	all.runWithin(t, make(chan struct{}, len(all)), test)
}

// runWithin starts each trial once it has one of places.
func (all modes) runWithin(t *testing.T, places chan struct{}, test func(*trial)) {
	t.Parallel()
	for _, m := range all {
		t.Run(m.String(), func(t *testing.T) {
			t.Parallel()
			places <- struct{}{}
			t.Cleanup(func() { <-places })
			test(newTrial(t, m))
		})
	}
}

func (m mode) String() string {
	name := "host-"
	if m.standalone {
		name = "standalone-"
	}
	if m.sessions {
		name += "sessions"
	} else {
		name += m.function()
	}
	if m.retryQueue {
		name += "-retryqueue"
	}
	return name
}

func (m mode) function() string {
	if m.batch {
		return order.Batch
	}
	return order.Single
}

// settlesByHost reports whether the handler can neither write a record nor dead-letter.
func (m mode) settlesByHost() bool { return m.sessions && !m.standalone }

// writeApp starts from the files that sbfunc init copies, and adds the functions as sbfunc add does.
func (m mode) writeApp(t *testing.T) (dir string) {
	dir = t.TempDir()
	for from, to := range map[string]string{"host.json": "host.json", "emulator.json": "emulator.json", "local.settings.sample.json": "local.settings.json"} {
		text, err := os.ReadFile(filepath.Join(stack.Root(t), from))
		must(t, err)
		stack.WriteFile(t, dir, to, string(text))
	}
	for _, f := range []scaffold.Function{
		{Name: m.function(), Queue: m.function(), Sessions: m.sessions, Batch: m.batch, RetryQueue: m.retryQueue, Reply: true},
		{Name: order.Bystander, Queue: order.Bystander, Reply: true},
	} {
		_, err := scaffold.Add(dir, f)
		must(t, err)
	}
	return dir
}
