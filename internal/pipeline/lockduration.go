package pipeline

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/sbfunc/sbfunc/internal/settings"
)

const (
	// shortestLock is what a lock is taken to last until its duration is known.
	shortestLock = 5 * time.Second
	// probeWait is the most that asking the broker may delay a message. The
	// question itself goes on, since a first connection can take longer.
	probeWait = 2 * time.Second
	// probeInterval is how long after a question the next may be asked.
	probeInterval = time.Minute
)

// lockDuration is how long the entity's locks last. Reading that from the admin
// API needs the Manage right, so it is learned by renewing a lock instead.
type lockDuration struct {
	mu        sync.Mutex
	known     time.Duration
	nextProbe time.Time
	// firstProbe ends when the first question is answered, or at probeWait.
	firstProbe <-chan struct{}
}

func (l *lockDuration) get() time.Duration { return cmp.Or(l.seen(), settings.DefaultLockDuration) }

// seen returns 0 while the duration is unknown.
func (l *lockDuration) seen() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.known
}

// observe learns from a lock that ends at until. No lock is longer than the lock
// duration, so the longest seen is the best guess. It returns false for one that
// Service Bus cannot have given, as when the clocks disagree.
func (l *lockDuration) observe(until time.Time) bool {
	left := time.Until(until).Round(time.Second)
	if left <= 0 || left > settings.MaxLockDuration+10*time.Second {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.known = max(l.known, min(left, settings.MaxLockDuration))
	return true
}

// probe starts ask if the duration is unknown and a question is due. It returns
// what to wait for, or nil. The messages that arrive during the first question
// wait for it too; a later one, after a failure, delays only its own message.
func (l *lockDuration) probe(ask func()) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.known != 0 {
		return nil
	}
	if time.Now().Before(l.nextProbe) {
		return l.firstProbe
	}
	l.nextProbe = time.Now().Add(probeInterval)
	wait, answered := context.WithTimeout(context.Background(), probeWait)
	go func() {
		defer answered()
		ask()
	}()
	if l.firstProbe == nil {
		l.firstProbe = wait.Done()
	}
	return wait.Done()
}

func (d *delivery) learnLockDuration(ctx context.Context) {
	f, m := &d.Function, d.Message
	switch {
	case f.LockDuration != 0 || f.ConsumeImmediately || d.Lease == nil:
	case !m.SessionLockedUntil.IsZero(): // such a lock cannot be renewed from outside, but its end is told
		d.lock.observe(m.SessionLockedUntil)
	case d.Lease.canSettle():
		if wait := d.lock.probe(func() { d.askLockDuration(ctx) }); wait != nil {
			select {
			case <-wait:
			case <-ctx.Done():
			}
		}
	}
}

func (d *delivery) askLockDuration(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settlePatience)
	defer cancel()
	until, err := d.Lease.lock.Renew(ctx)
	const unknown = "lock duration not learned: assuming 1m for now; set SBFUNC_LOCK_DURATION to skip the question"
	switch {
	case err != nil:
		d.Log.WarnContext(ctx, unknown, slog.Any("error", err))
	case !d.lock.observe(until):
		d.Log.WarnContext(ctx, unknown, slog.String("error", "this machine's clock and the broker's disagree"), slog.Time("lockedUntil", until))
	default:
		d.Log.InfoContext(ctx, "lock duration read from the broker", slog.Duration("lockDuration", d.lock.get()))
	}
}

// holdLength is the default wait before a retry: a lock duration of the function's own
// entity. An instance that has seen only copies knows just the retry queue's.
func (d *delivery) holdLength() time.Duration {
	return cmp.Or(d.Pipeline.lock.seen(), d.lock.get())
}

// lockedUntil returns the zero time for a message that is not locked.
func (a *attempt) lockedUntil() time.Time {
	switch {
	case !a.Lease.held():
		return time.Time{}
	case !a.Message.SessionLockedUntil.IsZero():
		return a.Message.SessionLockedUntil
	case a.waited:
		return a.began.Add(a.lock.get())
	default:
		return a.Arrived.Add(a.lock.get())
	}
}
