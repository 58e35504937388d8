package servicebus

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/go-amqp"
	"github.com/google/uuid"

	"github.com/sbfunc/sbfunc/internal/message"
)

const (
	// sessionTryTimeout ends a settlement before the SDK's own retry, which comes after
	// 3.2 s or more, and answers a lost lock by dropping the connection of every session.
	sessionTryTimeout = 3 * time.Second

	sessionLockLost amqp.ErrCond = "com.microsoft:session-lock-lost"
)

// Sessions accepts the sessions of an entity, on a connection of its own.
type Sessions struct {
	*sourceConnection
	// opening is how long it took to connect, and to accept and close a session that was free.
	opening time.Duration
}

// ErrNoSession means that no free session had messages for as long as the broker waits, which is about a minute.
var ErrNoSession = errors.New("no session has messages")

// OpenSessions returns the way to the sessions of the entity, once the broker has allowed it.
func (s Source) OpenSessions(ctx context.Context) (*Sessions, error) {
	began := time.Now()
	c, err := s.connect(ctx, func(ctx context.Context, client *azservicebus.Client) error {
		// Only a session that is asked for by name is answered at once. This one has no messages.
		probe, err := client.AcceptSessionForQueue(ctx, s.side.entity.String(), "sbfunc-"+uuid.NewString(), nil)
		if err != nil {
			return err
		}
		return probe.Close(ctx)
	})
	if err != nil {
		return nil, err
	}
	return &Sessions{c, time.Since(began)}, nil
}

// Accept waits for a free session that has messages, and locks it.
func (s *Sessions) Accept(ctx context.Context) (*Session, error) {
	began := time.Now()
	// The SDK makes the same path of a topic and a subscription.
	sdk, err := s.client.AcceptNextSessionForQueue(ctx, s.side.entity.String(), nil)
	switch {
	case hasCode(err, azservicebus.CodeTimeout):
		return nil, ErrNoSession
	case err != nil:
		return nil, s.explain(cmp.Or(s.Err(), err))
	}
	return &Session{ID: sdk.SessionID(), WasWaiting: time.Since(began) < s.opening, conn: s.sourceConnection, sdk: sdk, turn: newGate(), lockedUntil: sdk.LockedUntil()}, nil
}

// Session is one locked session. Its lock covers its messages, and only this link can settle them.
type Session struct {
	ID string
	// WasWaiting means that the broker had it ready when it was asked for, and so may have more.
	WasWaiting bool

	conn *sourceConnection
	sdk  *azservicebus.SessionReceiver

	// turn keeps renewals and settlements apart: either may attach the link anew, and
	// the SDK then writes, with no lock, fields that the other reads.
	turn        gate
	lockedUntil time.Time
}

// LockedUntil returns when the session's lock ends, unless it is renewed.
func (s *Session) LockedUntil() time.Time {
	s.turn.enterAlone()
	defer s.turn.leaveAlone()
	return s.lockedUntil
}

// Receive waits for the session's next message. It asks for no more than that one,
// so that none can pass a message that is given back. After an error, only Close is left.
func (s *Session) Receive(ctx context.Context) (Received, error) {
	messages, err := s.sdk.ReceiveMessages(ctx, 1, nil)
	if len(messages) == 0 {
		return Received{}, cmp.Or(err, s.conn.Err(), errLinkClosed)
	}
	r := newReceived(messages[0], &sessionLock{s, messages[0]})
	r.LockedUntil = s.LockedUntil()
	r.Message.SessionLockedUntil = r.LockedUntil
	return r, nil
}

// Renew makes one try at renewing the session's lock, and returns when it now ends.
func (s *Session) Renew(ctx context.Context) (time.Time, error) {
	s.turn.enterAlone()
	defer s.turn.leaveAlone()
	err := s.conn.call(ctx, tryTimeout, func(ctx context.Context) error { return s.sdk.RenewSessionLock(ctx, nil) })
	switch {
	case err == nil:
		s.lockedUntil = s.sdk.LockedUntil()
		return s.lockedUntil, nil
	case s.conn.Err() != nil:
		return time.Time{}, fmt.Errorf("%w: %w", message.ErrLockLost, s.conn.Err())
	case hasCode(err, azservicebus.CodeLockLost) || hasCondition(err, sessionLockLost) || !Passing(err):
		return time.Time{}, fmt.Errorf("%w with its session's", message.ErrLockLost)
	}
	return time.Time{}, err
}

// Close frees the session. A message that is not settled goes back without spending a delivery.
func (s *Session) Close() {
	_ = within(s.conn.alive, sessionTryTimeout, s.sdk.Close) // at worst its lock expires
}

type sessionLock struct {
	*Session
	m *azservicebus.ReceivedMessage
}

func (l *sessionLock) settle(ctx context.Context, act settlement) error {
	s := l.Session
	for {
		s.turn.enterAlone()
		err := s.conn.call(ctx, sessionTryTimeout, func(ctx context.Context) error { return act(ctx, s.sdk, l.m) })
		s.turn.leaveAlone()
		if err == nil || !Passing(err) {
			return err
		}
		// The SDK does not say why a settlement failed, but a renewal tells a lost lock from a passing fault.
		if _, renewErr := s.Renew(ctx); errors.Is(renewErr, message.ErrLockLost) {
			return renewErr
		}
		select {
		case <-time.After(firstPause):
		case <-ctx.Done():
			return s.conn.side.unanswered()
		}
	}
}
