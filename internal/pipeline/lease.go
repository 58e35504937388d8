package pipeline

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sbfunc/sbfunc/internal/message"
)

const (
	// maxRenewalWait keeps a lock of a minute even if this machine's clock is far behind the broker's.
	maxRenewalWait = 20 * time.Second
	// renewalPause follows a renewal that failed, or a lock that seems to have ended already.
	renewalPause = time.Second
)

// Renewer renews the lock of a message or a session, and returns when it now ends.
type Renewer interface {
	Renew(ctx context.Context) (time.Time, error)
}

// Lock acts on one delivery. Its calls return and retry as a Sender's do, and wrap
// [message.ErrLockLost] once the lock is no longer good.
type Lock interface {
	Renewer
	Complete(ctx context.Context) error
	// Abandon sets the given custom properties on the message.
	Abandon(ctx context.Context, properties map[string]any) error
	DeadLetter(ctx context.Context, reason, description string) error
}

// Lease is a lock for as long as this program has it. It renews the lock, settles it at
// most once, and cancels the process when the lock is known to be lost.
type Lease struct {
	lock    Lock // nil if only the host can settle
	settled atomic.Bool
	// refused means that a settlement was refused for a lost lock. That is no proof, since a first try may have worked.
	refused atomic.Bool
	// renewal is nil while another renews the lock. If shared, it is that of the message's session.
	renewal *renewal
	shared  bool
}

// NewLease returns a lease that nothing renews yet. lock is nil if only the host can settle the message.
func NewLease(lock Lock) *Lease { return &Lease{lock: lock} }

// Keep renews r, which ends at until, up to the lease's settlement or release. id names it in log.
func (l *Lease) Keep(r Renewer, until time.Time, log *slog.Logger, id slog.Attr) *Lease {
	k := &renewal{lock: r, log: log, id: id}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.timer, l.renewal = time.AfterFunc(renewalWait(until), k.renew), k
	return l
}

// Covering returns the lease of a message in l's session, which lasts as long as l does.
func (l *Lease) Covering(lock Lock) *Lease {
	return &Lease{lock: lock, renewal: l.renewal, shared: true}
}

// Lost reports whether the broker has said that the lock is gone.
func (l *Lease) Lost() bool {
	if l == nil || l.renewal == nil || l.settled.Load() {
		return false
	}
	l.renewal.mu.Lock()
	defer l.renewal.mu.Unlock()
	return l.renewal.lost
}

// Release stops renewing.
func (l *Lease) Release() {
	if l != nil && l.renewal != nil && !l.shared {
		l.renewal.stop()
	}
}

// held reports whether the broker still has the message, as far as this program knows.
func (l *Lease) held() bool { return l != nil && !l.settled.Load() }

func (l *Lease) canSettle() bool { return l.held() && l.lock != nil }

func (l *Lease) settle(call func(Lock) error) error {
	if !l.canSettle() {
		return errors.New("it is settled already, or its lock token is not known")
	}
	err := call(l.lock)
	if err == nil {
		l.settled.Store(true)
		l.Release()
	} else if errors.Is(err, message.ErrLockLost) {
		l.refused.Store(true)
	}
	return err
}

// guard returns a context that also ends when the lock is lost.
func (l *Lease) guard(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	if l == nil || l.renewal == nil {
		return ctx, func(error) {}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	k := l.renewal
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.onLost = cancel; k.lost {
		cancel(message.ErrLockLost)
	}
	return ctx, cancel
}

// renewal is only a timer, since most locks end long before that fires.
type renewal struct {
	lock Renewer
	log  *slog.Logger
	id   slog.Attr

	mu            sync.Mutex
	timer         *time.Timer
	stopped, lost bool
	onLost        context.CancelCauseFunc
}

func renewalWait(until time.Time) time.Duration {
	left := time.Until(until)
	if left <= 0 {
		return renewalPause
	}
	return min(left/3, maxRenewalWait)
}

func (k *renewal) renew() {
	ctx, cancel := context.WithTimeout(WithLogger(context.Background(), k.log), settlePatience)
	defer cancel()
	until, err := k.lock.Renew(ctx)

	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case k.stopped:
	case errors.Is(err, message.ErrLockLost):
		k.log.WarnContext(ctx, "a lock was lost, so the broker delivers its message again", k.id, "error", err)
		if k.lost = true; k.onLost != nil {
			k.onLost(message.ErrLockLost)
		}
	case err != nil:
		k.log.WarnContext(ctx, "a lock was not renewed, which is tried again", k.id, "error", err)
		k.timer.Reset(renewalPause)
	default:
		k.timer.Reset(renewalWait(until))
	}
}

func (k *renewal) stop() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.stopped = true
	k.timer.Stop()
}
