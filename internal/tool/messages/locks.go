package messages

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"golang.org/x/sync/errgroup"

	"github.com/sbfunc/sbfunc/internal/app"
)

const (
	// parallelCalls hides the round trips, since the SDK renews and abandons one lock a call.
	parallelCalls = 128
	renewalCheck  = 250 * time.Millisecond
)

type token = [16]byte

// locks renews the locks of received messages. It keeps their tokens, and not their bodies.
type locks struct {
	receiver *azservicebus.Receiver
	cancel   context.CancelFunc
	keeper   sync.WaitGroup

	mu   sync.Mutex
	held map[int64]lock // by sequence number
}

type lock struct {
	token   token
	renewAt time.Time
}

// keepLocks goes on after an interrupt, until stop.
func keepLocks(ctx context.Context, receiver *azservicebus.Receiver) *locks {
	l := &locks{receiver: receiver, held: map[int64]lock{}}
	ctx, l.cancel = context.WithCancel(context.WithoutCancel(ctx))
	l.keeper.Go(func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(renewalCheck):
				l.renewDue(ctx)
			}
		}
	})
	return l
}

// stop returns the locks that are still held.
func (l *locks) stop() map[int64]lock {
	l.cancel()
	l.keeper.Wait()
	return l.held
}

// newLock is renewed halfway. The bounds are for a clock that differs from the broker's.
func newLock(m *azservicebus.ReceivedMessage) lock {
	const soonest, latest = time.Second, time.Minute
	return lock{m.LockToken, time.Now().Add(min(max(time.Until(value(m.LockedUntil))/2, soonest), latest))}
}

func (l *locks) add(m *azservicebus.ReceivedMessage) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.held[*m.SequenceNumber] = newLock(m)
}

func (l *locks) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.held)
}

// holds reports whether this delivery's lock has lasted, as far as is known.
func (l *locks) holds(m *azservicebus.ReceivedMessage) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.held[*m.SequenceNumber].token == m.LockToken
}

// drop forgets a lock, unless the message has come again under another.
func (l *locks) drop(number int64, t token) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.held[number].token == t {
		delete(l.held, number)
	}
}

func (l *locks) renewDue(ctx context.Context) {
	l.mu.Lock()
	due, now := maps.Clone(l.held), time.Now()
	l.mu.Unlock()
	var calls errgroup.Group
	calls.SetLimit(parallelCalls)
	for number, held := range due {
		if held.renewAt.Before(now) && ctx.Err() == nil {
			calls.Go(func() error {
				l.renew(ctx, number, held.token)
				return nil
			})
		}
	}
	_ = calls.Wait() // no call fails
}

// renew leaves a lock due after any failure but its loss, so that it is tried again.
func (l *locks) renew(ctx context.Context, number int64, t token) {
	m := &azservicebus.ReceivedMessage{LockToken: t}
	err := within(ctx, answerTimeout, func(ctx context.Context) error { return l.receiver.RenewMessageLock(ctx, m, nil) })
	if code(err) == azservicebus.CodeLockLost {
		l.drop(number, t)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil && l.held[number].token == t {
		l.held[number] = newLock(m)
	}
}

// unlock gives messages back. It stops at a failure, since their locks also end by themselves.
func (t *Target) unlock(ctx context.Context, entity app.Entity, held map[int64]lock) error {
	if len(held) == 0 {
		return nil
	}
	receiver, err := t.openReceiver(ctx, entity, nil)
	if err != nil {
		return err
	}
	defer shut(receiver)
	calls, ctx := errgroup.WithContext(ctx)
	calls.SetLimit(parallelCalls)
	for _, l := range held {
		calls.Go(func() error {
			err := within(ctx, answerTimeout, func(ctx context.Context) error {
				return receiver.AbandonMessage(ctx, &azservicebus.ReceivedMessage{LockToken: l.token}, nil)
			})
			if code(err) == azservicebus.CodeLockLost {
				return nil
			}
			return err
		})
	}
	return calls.Wait()
}
