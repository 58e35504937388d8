package apptest

import (
	"slices"
	"strings"
	"time"

	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
)

// Settle returns once nothing runs or is due. What waits for the clock, such as a retry, goes on waiting.
func (a *App) Settle() {
	a.t.Helper()
	a.await("the app to settle", a.idle)
}

// Advance lets d pass at once. Scheduled messages, retries, expiry and timers each happen at their
// time, and the app settles after each. A wait in a retry queue is up to a tenth longer than its setting.
func (a *App) Advance(d time.Duration) {
	a.t.Helper()
	a.Settle()
	for end := a.clock.Now().Add(d); a.clock.Now().Before(end); a.Settle() {
		a.clock.step(end)
	}
}

// await returns once ready is true. It believes only an answer during which nothing changed.
func (a *App) await(what string, ready func() bool) {
	a.t.Helper()
	for limit := time.After(a.patience); ; {
		changed := a.clock.nextChange()
		if ready() && changed == a.clock.nextChange() {
			return
		}
		select {
		case <-changed:
		case <-limit:
			a.t.Fatalf("apptest: gave up after %v of waiting for %s", a.patience, what)
		}
	}
}

// idle reports whether each message that a function has taken is on hold, and none could take another.
func (a *App) idle() bool {
	running, held := a.clock.load()
	if running > held {
		return false
	}
	for _, count := range a.bus.Census() {
		slots := a.slots(count.Path)
		if slots == 0 {
			continue
		}
		if held -= count.Locked; held < 0 || count.Ready > 0 && count.Locked < slots {
			return false
		}
	}
	return true
}

// slots returns how many of an entity's messages must be locked before the host takes no more.
func (a *App) slots(entity string) (slots int) {
	for _, f := range a.files.Enabled() {
		switch host := a.files.Host.For(f); {
		case !strings.EqualFold(f.Entity.String(), entity):
		case f.Batch:
			slots++
		case f.Sessions:
			slots += host.MaxConcurrentSessions
		default:
			slots += host.MaxConcurrentCalls
		}
	}
	return slots
}

// waitsForTheClock reports whether any message is held or scheduled.
func (a *App) waitsForTheClock() bool {
	_, held := a.clock.load()
	return held > 0 || slices.ContainsFunc(a.bus.Census(), func(c broker.Count) bool { return c.Scheduled > 0 })
}
