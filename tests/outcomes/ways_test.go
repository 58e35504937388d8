package outcomes_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

// way is one way for messages to reach the pipeline. Its fields are all that a test
// may expect to differ between them.
type way struct {
	name string
	// host means that only the host can settle in a session, and that it cannot pass on every body.
	host bool
	// batches gives each function cardinality "many" and so a retry queue, where copies
	// wait in place of holds. The test's helpers follow a message there.
	batches bool
	// restart is in the log once the handler has ended itself in order to be started again.
	restart string

	// machine is a simulated one, unless the test asks for the built programs.
	machine stack.Machine
}

var (
	single     = way{name: "single", host: true, restart: "exit code 200"}
	batch      = way{name: "batch", host: true, batches: true, restart: "exit code 200"}
	standalone = way{name: "standalone", restart: "exit status 1"}

	everyWay = ways{single, batch, standalone}
	// unbatched is for what a batch does not have: sessions, consuming immediately, holds,
	// the host's renewals, and a later message that runs beside an earlier one.
	unbatched = ways{single, standalone}
	// hosted is for manual runs.
	hosted = ways{single, batch}
)

type ways []way

// built is for what only a real program can do: crash, be killed, or take a signal.
func (all ways) built() ways {
	all = slices.Clone(all)
	for i := range all {
		all[i].machine = stack.Real
	}
	return all
}

func (all ways) run(t *testing.T, test func(*testing.T, way)) {
	t.Parallel()
	for _, w := range all {
		t.Run(w.name, func(t *testing.T) { w.run(t, test) })
	}
}

func (w way) run(t *testing.T, test func(*testing.T, way)) {
	t.Parallel()
	if w.machine != nil {
		test(t, w)
		return
	}
	stack.Simulate(t, func(t *testing.T, m stack.Machine) {
		w.machine = m
		test(t, w)
	})
}

func (w way) start(t *testing.T, app stack.App) *stack.Stack {
	t.Helper()
	s, _ := w.startWithBroker(t, app)
	return s
}

func (w way) startWithBroker(t *testing.T, app stack.App) (*stack.Stack, *localbus.Bus) {
	t.Helper()
	broker, bus := w.startBus(t, app)
	return w.startOn(t, app, bus), broker
}

func (w way) startBus(t *testing.T, app stack.App) (*localbus.Bus, *stack.Bus) {
	t.Helper()
	return stack.ServeBus(t, w.machine, stack.Entities(t, w.write(t, app)))
}

func (w way) startOn(t *testing.T, app stack.App, bus *stack.Bus) *stack.Stack {
	t.Helper()
	bus.RetryQueues = w.retryQueues(app)
	return w.machine.StartOn(t, w.write(t, app), bus, !w.host)
}

func (w way) write(t *testing.T, app stack.App) string {
	t.Helper()
	return w.machine.Write(t, w.adapt(app))
}

// retryQueues names, by entity, the retry queue of each function that takes batches.
func (w way) retryQueues(app stack.App) map[string]string {
	if !w.batches {
		return nil
	}
	queues := map[string]string{}
	for _, f := range functionsOf(app) {
		if !strings.HasSuffix(f.Entity, stack.DeadLetters("")) { // such a trigger can have none
			queues[f.Entity] = f.Name + "-retry"
		}
	}
	return queues
}

func (w way) adapt(original stack.App) stack.App {
	app := original
	app.Functions, app.Settings = nil, map[string]string{}
	maps.Copy(app.Settings, original.Settings)
	for _, f := range functionsOf(original) {
		if queue, ok := w.retryQueues(original)[f.Entity]; ok {
			app.Settings["SBFUNC_"+strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))+"_RETRY_QUEUE"] = queue
			f.Trigger = with(f.Trigger, "cardinality", "many")
			retryTrigger := with(with(f.Trigger, "queueName", queue), "dataType", "binary")
			app.Functions = append(app.Functions, stack.Function{Name: queue, Entity: queue, Trigger: retryTrigger})
		}
		app.Functions = append(app.Functions, f)
	}
	return app
}

func functionsOf(app stack.App) []stack.Function {
	if len(app.Functions) == 0 {
		return []stack.Function{{Name: stack.DefaultFunction, Entity: stack.Requests}}
	}
	return app.Functions
}

func with(trigger map[string]any, key string, value any) map[string]any {
	changed := map[string]any{}
	maps.Copy(changed, trigger)
	changed[key] = value
	return changed
}
