package reply

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/cenkalti/backoff/v7"

	"github.com/sbfunc/sbfunc/internal/servicebus"
)

const (
	// The bounds on the time between renewals of a session's lock. The lock's end is
	// by the broker's clock, which need not agree with ours.
	minRenewal = 250 * time.Millisecond
	maxRenewal = 20 * time.Second
	// tryTimeout ends a renewal or a settlement before the SDK's own retry, which comes
	// after 3.2 s or more, and may drop the connection that the user's other links share.
	tryTimeout = 3 * time.Second
	// firstTries gets a first call past a connection that broke while it was idle, and
	// still soon tells a caller that the broker cannot be reached.
	firstTries = 3
	// credit is how many replies the broker may send without being asked again.
	credit = 1000
	// companyWait lets a burst of replies end. The SDK sends back a reply that arrives between
	// two receives, and the next receive then waits a round trip for the broker to confirm that.
	companyWait = 500 * time.Microsecond
)

// listen delivers the session's replies until ctx ends. It accepts the session again whenever it is lost.
func (s *session) listen(ctx context.Context) {
	c := s.client
	receiver, err := s.accept(ctx, backoff.WithMaxTries(firstTries))
	if s.openErr = err; err != nil {
		c.mu.Lock()
		s.retire()
		c.mu.Unlock()
	}
	close(s.opened)
	for err == nil {
		s.receive(ctx, receiver)
		c.mu.Lock()
		if ctx.Err() == nil {
			// The broker may keep the lock for a while, so later calls take another session.
			// They take another sender too, since the SDK is slow to mend one whose connection is lost.
			s.retire()
			c.dropSender(c.sender)
		}
		c.mu.Unlock()
		_ = step(receiver.Close) // what cannot be closed is gone
		if receiver, err = s.accept(ctx); err != nil {
			s.failAll(ctx, err)
		}
	}
}

// accept tries until it succeeds, ctx ends, or the broker refuses for good.
func (s *session) accept(ctx context.Context, options ...backoff.RetryOption) (*azservicebus.SessionReceiver, error) {
	if ctx.Err() != nil {
		return nil, errClosed
	}
	pauses := &backoff.ExponentialBackOff{InitialInterval: 50 * time.Millisecond, MaxInterval: 2 * time.Second, Multiplier: 2, RandomizationFactor: 0.3}
	receiver, err := backoff.Retry(ctx, func() (receiver *azservicebus.SessionReceiver, err error) {
		err = step(func(ctx context.Context) error {
			receiver, err = s.client.bus.AcceptSessionForQueue(ctx, s.client.replies, s.id, nil)
			return err
		})
		if err != nil && (!servicebus.Passing(err) || strings.Contains(err.Error(), "client has been closed")) { // which has no code
			return nil, backoff.Permanent(err)
		}
		if wait := servicebus.BusyWait(err); wait > 0 {
			return nil, backoff.RetryAfter(wait, err)
		}
		return receiver, err
	}, append(options, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))...)
	if err != nil {
		return nil, backoff.AsRetryError(err).LastErr
	}
	return receiver, nil
}

// receive takes turns to wait for replies and to renew the session's lock, until ctx ends or the session is lost.
// It receives with a lock, since a reply that was deleted as it was sent would be lost with its connection.
func (s *session) receive(ctx context.Context, receiver *azservicebus.SessionReceiver) {
	var removing sync.WaitGroup
	held, lost := context.WithCancel(context.Background())
	defer lost()
	try := func(f func(context.Context) error) error {
		if held.Err() != nil { // the SDK would try to accept the session again
			return held.Err()
		}
		ctx, cancel := context.WithTimeout(held, tryTimeout)
		defer cancel()
		return f(ctx)
	}
	for {
		turn, cancel := context.WithTimeout(ctx, min(max(time.Until(receiver.LockedUntil())/3, minRenewal), s.client.maxRenewal))
		for turn.Err() == nil {
			replies, _ := receiver.ReceiveMessages(turn, credit, &azservicebus.ReceiveMessagesOptions{TimeAfterFirstMessage: companyWait})
			if len(replies) == 0 && turn.Err() == nil {
				lost()
				cancel()
			}
			for _, m := range replies {
				removing.Go(func() {
					s.deliver(m)
					// If this fails, the reply comes again, or stays in the queue until it expires.
					_ = try(func(ctx context.Context) error { return receiver.CompleteMessage(ctx, m, nil) })
				})
			}
		}
		cancel()
		removing.Wait()
		if ctx.Err() != nil || try(func(ctx context.Context) error { return receiver.RenewSessionLock(ctx, nil) }) != nil {
			return
		}
	}
}

func (s *session) failAll(ctx context.Context, err error) {
	s.client.mu.Lock()
	defer s.client.mu.Unlock()
	if ctx.Err() != nil { // none is waiting, or the client is closed and they know it
		return
	}
	for _, call := range s.waiting {
		call.fail(fmt.Errorf("request %q may still run, but the wait for its reply failed: %w", *call.request.MessageID, err))
	}
}
