package localhost

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/tool/localhost/payload"
	"github.com/sbfunc/sbfunc/internal/tool/localhost/schedule"
)

// timer runs one timer function. It stores nothing, so no run is ever past due.
type timer struct {
	app.Timer
	schedule schedule.Schedule
	zone     *time.Location
	invoke   invoker
	log      *slog.Logger
	status   atomic.Pointer[payload.ScheduleStatus]
}

func newTimer(config app.Timer, zone *time.Location, invoke invoker, log *slog.Logger) (*timer, error) {
	if config.Err != nil {
		return nil, config.Err
	}
	s, err := schedule.Parse(config.Schedule)
	if err != nil {
		return nil, err
	}
	t := &timer{Timer: config, schedule: s, zone: zone, invoke: invoke, log: log.With("function", config.Name)}
	first := s.Next(time.Now().In(zone))
	t.UseMonitor = t.UseMonitor && (first.IsZero() || s.Next(first).Sub(first) >= time.Minute)
	t.status.Store(&payload.ScheduleStatus{Next: first})
	return t, nil
}

// listen never overlaps two runs. If one outlasts the time of the next, that starts as soon as it ends.
func (t *timer) listen(ctx context.Context) {
	if t.RunOnStartup {
		t.run(ctx)
	}
	for {
		next := t.status.Load().Next
		if next.IsZero() || !sleep(ctx, time.Until(next)) || ctx.Err() != nil {
			return
		}
		if time.Now().Before(next) { // the clock was put back
			continue
		}
		t.run(ctx)
	}
}

func (t *timer) run(ctx context.Context) {
	started := time.Now().In(t.zone)
	err := t.fireWithRetries(ctx)
	next := t.schedule.Next(started)
	t.status.Store(&payload.ScheduleStatus{Last: started, Next: next})
	switch {
	case ctx.Err() != nil:
	case err != nil:
		t.log.Error("host: the timer's run failed", "cause", err, "next", next.Format(time.RFC3339))
	default:
		t.log.Info("host: the timer's run succeeded", "next", next.Format(time.RFC3339))
	}
}

// fireWithRetries follows the retry block of function.json.
func (t *timer) fireWithRetries(ctx context.Context) error {
	for retries, wait := 0, t.Retry.FirstWait; ; retries, wait = retries+1, min(2*wait, t.Retry.LongestWait) {
		err := t.fire()
		if err == nil || retries == t.Retry.Count || ctx.Err() != nil {
			return err
		}
		t.log.Warn("host: the timer's run failed, and is repeated", "cause", err, "wait", wait)
		if !sleep(ctx, wait) {
			return err
		}
	}
}

func (t *timer) fire() error {
	var status *payload.ScheduleStatus
	if t.UseMonitor {
		status = t.status.Load()
	}
	return t.invoke(t.Name, payload.Timer(t.Name, t.Binding, status))
}

// runManually drops the input and leaves the schedule alone, as the host does.
func (t *timer) runManually(string) error { return t.fire() }
