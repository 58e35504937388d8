package servicebus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/go-amqp"
	"github.com/cenkalti/backoff/v7"

	"github.com/sbfunc/sbfunc/internal/message"
)

const (
	// tryTimeout leaves room for a first connection, and for the 4 s that the SDK
	// sleeps before it retries a settlement, whatever its options say.
	tryTimeout = 10 * time.Second
	// closeTimeout is how long links have to say goodbye before their connection is dropped.
	closeTimeout = time.Second
	firstPause   = 40 * time.Millisecond
	maxPause     = 3 * time.Second
	// fullPatience is how long a full entity has to make room. It seldom does, and a slot waits for it.
	fullPatience = 5 * time.Second
)

var errClosed = errors.New("the handler is shutting down")

// retry makes tries of at most timeout each, until one succeeds, fails for good, or ctx ends.
func (s *SidePath) retry(ctx context.Context, timeout time.Duration, call func(context.Context, *connection) error, options ...backoff.RetryOption) error {
	var fault error
	began := time.Now()
	pauses := &backoff.ExponentialBackOff{InitialInterval: firstPause, MaxInterval: maxPause, Multiplier: 2, RandomizationFactor: 0.3}
	_, err := backoff.Retry(ctx, func() (none struct{}, _ error) {
		err := s.try(ctx, timeout, call)
		switch {
		case err == nil:
			return none, nil
		case hasCode(err, azservicebus.CodeLockLost):
			return none, backoff.Permanent(fmt.Errorf("%w, unless an earlier try that got no answer settled it", message.ErrLockLost))
		case !Passing(err), hasCondition(err, amqp.ErrCondResourceLimitExceeded) && time.Since(began) >= fullPatience:
			return none, backoff.Permanent(err)
		case ctx.Err() != nil && fault != nil: // a try that ctx cut short says less than the one before
			return none, fault
		case ctx.Err() == nil && fault == nil:
			s.logger(ctx).WarnContext(ctx, "a call to the broker failed, and is tried again", "error", err)
		}
		fault = err
		if wait := BusyWait(err); wait > 0 {
			return none, backoff.RetryAfter(wait, err)
		}
		return none, err
	}, append(options, backoff.WithBackOff(pauses), backoff.WithMaxElapsedTime(0))...)

	switch ended := backoff.AsRetryError(err); {
	case ended == nil:
		return nil
	case errors.Is(ended.Cause, context.Cause(ctx)):
		return fmt.Errorf("no time left to try again: %w", ended.LastErr)
	default:
		return ended.LastErr
	}
}

// try makes one call. If ctx ends first, the caller leaves and the call goes on. Cancelling
// the SDK half-way harms the connection that all calls share, and only a call that has had
// its full time shows that the connection has stalled, which the SDK does not notice.
func (s *SidePath) try(ctx context.Context, timeout time.Duration, call func(context.Context, *connection) error) error {
	if ctx.Err() != nil {
		return s.unanswered()
	}
	c := s.acquire()
	if c == nil {
		return errClosed
	}
	result := make(chan error, 1)
	end := func(err error, broken bool) {
		defer c.tries.Done()
		if broken {
			err = errors.Join(err, s.replace(c))
		}
		result <- err
	}
	tryCtx, cancel := s.withTimeout(context.Background(), timeout)
	// The SDK waits for its own locks without regard to the context, so the call may not return on time.
	inTime := context.AfterFunc(tryCtx, func() { end(s.unanswered(), true) })
	go func() {
		defer cancel()
		if err := call(tryCtx, c); tryCtx.Err() == nil && inTime() {
			end(err, c.brokenBy(err))
		}
	}()
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return s.unanswered()
	}
}

// unanswered names both causes, since the SDK hides a throttled settlement by retrying it until the deadline.
func (s *SidePath) unanswered() error {
	return fmt.Errorf("%s did not answer in time, or is throttling", s.account.Namespace)
}

func (s *SidePath) acquire() *connection {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != nil {
		s.current.tries.Add(1)
	}
	return s.current
}

// replace swaps a broken connection for a new one, unless another call already has.
func (s *SidePath) replace(broken *connection) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current != broken {
		return nil
	}
	fresh, err := newConnection(s.account, s.entity)
	if err != nil {
		return err
	}
	s.current = fresh
	go broken.retire()
	return nil
}

// within returns by the deadline even if call does not.
func within(ctx context.Context, timeout time.Duration, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	done := make(chan error, 1)
	go func() { done <- call(ctx) }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}
