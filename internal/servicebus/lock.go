package servicebus

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/google/uuid"
)

// Lock settles or renews one message. Its calls retry passing faults until their
// context's deadline, and wrap message.ErrLockLost once the lock is gone.
type Lock struct{ holder }

// holder is the way to a message's lock: its token, the link that delivered it, or its session.
type holder interface {
	// Renew returns when the lock now ends.
	Renew(ctx context.Context) (time.Time, error)
	settle(ctx context.Context, act settlement) error
}

type settlement func(context.Context, sdkSettler, *azservicebus.ReceivedMessage) error

// sdkSettler is the SDK's receiver, with or without a session.
type sdkSettler interface {
	CompleteMessage(context.Context, *azservicebus.ReceivedMessage, *azservicebus.CompleteMessageOptions) error
	AbandonMessage(context.Context, *azservicebus.ReceivedMessage, *azservicebus.AbandonMessageOptions) error
	DeadLetterMessage(context.Context, *azservicebus.ReceivedMessage, *azservicebus.DeadLetterOptions) error
}

// Complete removes the message.
func (l Lock) Complete(ctx context.Context) error {
	return l.settle(ctx, func(ctx context.Context, r sdkSettler, m *azservicebus.ReceivedMessage) error {
		return r.CompleteMessage(ctx, m, nil)
	})
}

// Abandon gives the message back. Its next delivery has properties, which may be nil, among its custom ones.
func (l Lock) Abandon(ctx context.Context, properties map[string]any) error {
	return l.settle(ctx, func(ctx context.Context, r sdkSettler, m *azservicebus.ReceivedMessage) error {
		return r.AbandonMessage(ctx, m, &azservicebus.AbandonMessageOptions{PropertiesToModify: properties})
	})
}

// DeadLetter moves the message to the dead-letter queue.
func (l Lock) DeadLetter(ctx context.Context, reason, description string) error {
	return l.settle(ctx, func(ctx context.Context, r sdkSettler, m *azservicebus.ReceivedMessage) error {
		return r.DeadLetterMessage(ctx, m, &azservicebus.DeadLetterOptions{Reason: &reason, ErrorDescription: &description})
	})
}

// Lock returns the lock that token stands for, whichever connection received its message.
func (s *SidePath) Lock(token uuid.UUID) Lock { return Lock{tokenLock{s, token}} }

// tokenLock gives the SDK only a lock token. It then goes through the entity's
// management link, which works from any connection, but not in a session.
type tokenLock struct {
	side  *SidePath
	token uuid.UUID
}

func (l tokenLock) Renew(ctx context.Context) (time.Time, error) {
	var lockedUntil atomic.Pointer[time.Time] // a try that timed out may still be running
	err := l.side.manage(ctx, func(ctx context.Context, r *azservicebus.Receiver) error {
		m := &azservicebus.ReceivedMessage{LockToken: l.token}
		err := r.RenewMessageLock(ctx, m, nil)
		lockedUntil.CompareAndSwap(nil, m.LockedUntil)
		return err
	})
	return orZero(lockedUntil.Load()), err
}

func (l tokenLock) settle(ctx context.Context, act settlement) error {
	return l.side.manage(ctx, func(ctx context.Context, r *azservicebus.Receiver) error {
		return act(ctx, r, &azservicebus.ReceivedMessage{LockToken: l.token})
	})
}
