// Package servicebus is all of the handler's use of the Service Bus SDK. A [SidePath]
// sends, and settles by lock token. With no host, a [Source] receives.
package servicebus

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/cenkalti/backoff/v7"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/message"
)

// SidePath is the handler's own connection to Service Bus. It does what the host
// cannot: send, and settle or renew a message by its lock token. It dials on first
// use, and is safe for concurrent use.
type SidePath struct {
	account account
	entity  app.Entity
	logger  func(context.Context) *slog.Logger
	// withTimeout bounds a try. It is [context.WithTimeout], but in tests.
	withTimeout func(context.Context, time.Duration) (context.Context, context.CancelFunc)
	// unbatched has the entities, in lower case, that have refused a batch for being mixed.
	unbatched sync.Map

	mu      sync.Mutex
	current *connection // nil once closed
}

// NewSidePath returns a side path that settles on entity, or only sends if that is
// zero. logger gives the log of the attempt that a call belongs to.
func NewSidePath(c app.Connection, entity app.Entity, logger func(context.Context) *slog.Logger) (*SidePath, error) {
	account, err := newAccount(c)
	if err != nil {
		return nil, err
	}
	s := &SidePath{account: account, entity: entity, logger: logger, withTimeout: context.WithTimeout}
	s.current, err = newConnection(account, entity)
	return s, err
}

// Peek returns the entity's message that has sequenceNumber, locked or not, as the broker
// holds it. It may fail though the message is there: a partitioned entity answers from any partition.
func (s *SidePath) Peek(ctx context.Context, sequenceNumber int64) (*message.Message, error) {
	const tries = 2 // the second is for a connection that broke while it was idle
	var found atomic.Pointer[message.Message]
	err := s.manage(ctx, func(ctx context.Context, r *azservicebus.Receiver) error {
		// The SDK panics on an annotation of the wrong type, which a sender can set.
		defer func() { _ = recover() }()
		peeked, err := r.PeekMessages(ctx, 1, &azservicebus.PeekMessagesOptions{FromSequenceNumber: &sequenceNumber})
		if len(peeked) > 0 && orZero(peeked[0].SequenceNumber) == sequenceNumber {
			found.Store(FromSDK(peeked[0]))
		}
		return err
	}, backoff.WithMaxTries(tries))
	if err == nil && found.Load() == nil {
		err = fmt.Errorf("a peek at %s did not find the sequence number %d", s.entity, sequenceNumber)
	}
	return found.Load(), err
}

// manage makes a call on the entity's management link.
func (s *SidePath) manage(ctx context.Context, call func(context.Context, *azservicebus.Receiver) error, options ...backoff.RetryOption) error {
	return s.retry(ctx, tryTimeout, func(ctx context.Context, c *connection) error {
		return c.receiver.use(func(r *azservicebus.Receiver) error { return call(ctx, r) })
	}, options...)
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
