// Package sidepath is the adapter's own connection to Service Bus. It does what
// the host cannot: send replies, and settle or renew a message by its lock token.
package sidepath

import (
	"context"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/google/uuid"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/outgoing"
)

// SidePath is one function's [pipeline.SidePath]. It dials on first use, and is
// safe for concurrent use.
type SidePath struct {
	function   app.Function
	tryTimeout time.Duration

	mu      sync.Mutex
	current *connection // nil once closed
}

// New returns the side path for f's entity.
func New(f app.Function) (*SidePath, error) {
	c, err := newConnection(f)
	if err != nil {
		return nil, err
	}
	return &SidePath{function: f, tryTimeout: tryTimeout, current: c}, nil
}

// RenewLock renews a message's lock, and returns when it now ends.
func (s *SidePath) RenewLock(ctx context.Context, token uuid.UUID) (time.Time, error) {
	// Tries may overlap, since one that times out is left behind.
	renewed := make(chan time.Time, 1)
	err := s.byToken(ctx, token, func(ctx context.Context, r *azservicebus.Receiver, m *azservicebus.ReceivedMessage) error {
		if err := r.RenewMessageLock(ctx, m, nil); err != nil {
			return err
		}
		select {
		case renewed <- *m.LockedUntil:
		default:
		}
		return nil
	})
	if err != nil {
		return time.Time{}, err
	}
	return <-renewed, nil
}

// Complete removes a message.
func (s *SidePath) Complete(ctx context.Context, token uuid.UUID) error {
	return s.byToken(ctx, token, func(ctx context.Context, r *azservicebus.Receiver, m *azservicebus.ReceivedMessage) error {
		return r.CompleteMessage(ctx, m, nil)
	})
}

// DeadLetter moves a message to the dead-letter queue.
func (s *SidePath) DeadLetter(ctx context.Context, token uuid.UUID, reason, description string) error {
	return s.byToken(ctx, token, func(ctx context.Context, r *azservicebus.Receiver, m *azservicebus.ReceivedMessage) error {
		return r.DeadLetterMessage(ctx, m, &azservicebus.DeadLetterOptions{Reason: &reason, ErrorDescription: &description})
	})
}

// byToken acts on a message that the host received. Given only a lock token, the
// SDK goes through the entity's management link, which works from any connection.
func (s *SidePath) byToken(ctx context.Context, token uuid.UUID, act func(context.Context, *azservicebus.Receiver, *azservicebus.ReceivedMessage) error) error {
	return s.retry(ctx, s.tryTimeout, func(ctx context.Context, c *connection) error {
		return c.receiver.use(func(r *azservicebus.Receiver) error {
			return act(ctx, r, &azservicebus.ReceivedMessage{LockToken: token})
		})
	})
}

// Send returns nil once the broker has accepted the reply.
func (s *SidePath) Send(ctx context.Context, entity string, r outgoing.Message) error {
	timeout := s.tryTimeout + time.Duration(len(r.Body)>>20)*time.Second // a second more for each MiB
	return s.retry(ctx, timeout, func(ctx context.Context, c *connection) error {
		return c.send(ctx, entity, r.SDK())
	})
}

// Close ends the connection. It waits a moment at most, as the broker may be gone.
func (s *SidePath) Close() {
	s.mu.Lock()
	c := s.current
	s.current = nil
	s.mu.Unlock()
	if c != nil {
		_ = within(context.Background(), closeTimeout, c.client.Close) // nothing is left to protect
	}
}
