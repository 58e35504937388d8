package localhost

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/tool/localhost/payload"
	"github.com/sbfunc/sbfunc/internal/tool/localhost/schedule"
	"github.com/sbfunc/sbfunc/internal/tool/localhost/worker"
)

// InProcess says how to run an app whose handler is inside this program.
type InProcess struct {
	// Handler's Dial also opens the host's own connections to Service Bus.
	Handler    worker.InProcess
	Standalone bool
	// Clock, if it is set, runs the timers.
	Clock Clock
}

// Clock is a test's time.
type Clock interface {
	Now() time.Time
	// At calls f in a goroutine of its own, once the time has come.
	At(when time.Time, f func())
}

// Start is [Start] or [StartStandalone], with no executable and no port of the machine.
func (p InProcess) Start(ctx context.Context, a *app.App, environ []string, log *slog.Logger) (*Host, error) {
	command := worker.Command{Env: slices.Clone(environ), InProcess: &p.Handler}
	if p.Standalone {
		return startStandalone(ctx, a, command, log)
	}
	redirected := *a
	redirected.Functions = slices.Clone(a.Functions)
	for i := range redirected.Functions {
		redirected.Functions[i].Connection.Dial = p.Handler.Dial
	}
	if p.Clock == nil {
		return start(ctx, &redirected, command, log)
	}

	redirected.Timers = nil
	h, err := start(ctx, &redirected, command, log)
	if err != nil {
		return nil, err
	}
	zone, _ := schedule.Zone(a.Env) // it falls back as Azure does
	for _, config := range a.Timers {
		if config.Disabled {
			continue
		}
		t, err := newTimer(config, zone, h.invoke, log)
		if err != nil {
			h.Stop()
			return nil, fmt.Errorf("%s: %w", config.File(), err)
		}
		t.follow(p.Clock, time.Time{})
	}
	return h, nil
}

// follow is listen by a test's clock, which stands still during a run.
func (t *timer) follow(clock Clock, last time.Time) {
	next := t.schedule.Next(clock.Now().In(t.zone))
	t.status.Store(&payload.ScheduleStatus{Last: last, Next: next})
	if t.RunOnStartup && last.IsZero() {
		next = clock.Now()
	}
	retries, wait := 0, t.Retry.FirstWait
	var run func()
	run = func() {
		err := t.fire()
		if err != nil {
			t.log.Error("host: the timer's run failed", "cause", err)
		}
		if err == nil || retries == t.Retry.Count {
			t.follow(clock, next)
			return
		}
		due := clock.Now().Add(wait)
		retries, wait = retries+1, min(2*wait, t.Retry.LongestWait)
		clock.At(due, run)
	}
	if !next.IsZero() {
		clock.At(next, run)
	}
}
