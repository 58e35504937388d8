package messages

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/servicebus"
)

const (
	// maxSessions is how many sessions a scan keeps from their receivers.
	maxSessions = 250
	// sessionWait is how long the broker may take to offer a free session.
	sessionWait = 2 * time.Second
)

var errManySessions = errors.New("choose one with --session")

// openReceiver returns an attached receiver. It takes no message until it is asked for one.
func (t *Target) openReceiver(ctx context.Context, entity app.Entity, notify Notifier) (*azservicebus.Receiver, error) {
	if t.fault != nil {
		return nil, t.fault
	}
	receiver, err := servicebus.NewReceiver(t.client, entity)
	if err != nil {
		return nil, err
	}
	if _, err := t.peek(ctx, peeker{receiver: receiver}, 0, 1, answerTimeout, notify); err != nil {
		shut(receiver)
		return nil, err
	}
	return receiver, nil
}

// peekers yields one for the queue or, if it requires sessions, one for each session.
func (t *Target) peekers(ctx context.Context, q queue, query Query) iter.Seq2[peeker, error] {
	return func(yield func(peeker, error) bool) {
		start := time.Now()
		receiver, err := t.openReceiver(ctx, q.Entity, query.Notify)
		switch {
		case err == nil:
			defer shut(receiver)
			yield(peeker{receiver: receiver}, nil)
		case !requiresSessions(err):
			yield(peeker{}, err)
		case query.Session != "":
			session, err := t.acceptSession(ctx, q.Entity, query.Session, answerTimeout)
			if err == nil {
				defer shut(session)
			}
			yield(peeker{session, &query.Session}, err)
		default:
			query.partialf("%s requires sessions. Those that a receiver holds are not shown.", q)
			// Each session signs in again, which takes about as long as it just did.
			t.freeSessions(ctx, q.Entity, sessionWait+2*time.Since(start), yield)
		}
	}
}

// freeSessions keeps each session to the end, or the broker would offer it again.
func (t *Target) freeSessions(ctx context.Context, entity app.Entity, wait time.Duration, yield func(peeker, error) bool) {
	for seen := make(map[string]bool); ; {
		session, err := t.acceptSession(ctx, entity, "", wait)
		if err != nil {
			if !errors.Is(err, context.DeadlineExceeded) && code(err) != azservicebus.CodeTimeout {
				yield(peeker{}, err)
			}
			return
		}
		defer shut(session)
		id := session.SessionID()
		if seen[id] || len(seen) == maxSessions {
			yield(peeker{}, fmt.Errorf("stopped after %s: %w", Plural(len(seen), "session"), errManySessions))
			return
		}
		if seen[id] = true; !yield(peeker{session, &id}, nil) {
			return
		}
	}
}

// acceptSession accepts the next free session if id is empty.
func (t *Target) acceptSession(ctx context.Context, e app.Entity, id string, wait time.Duration) (*azservicebus.SessionReceiver, error) {
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	switch {
	case e.Subscription != "" && id != "":
		return t.client.AcceptSessionForSubscription(ctx, e.Name, e.Subscription, id, nil)
	case e.Subscription != "":
		return t.client.AcceptNextSessionForSubscription(ctx, e.Name, e.Subscription, nil)
	case id != "":
		return t.client.AcceptSessionForQueue(ctx, e.Name, id, nil)
	default:
		return t.client.AcceptNextSessionForQueue(ctx, e.Name, nil)
	}
}

// requiresSessions reads the refusal's text, since a topic refuses a receiver under the same condition.
func requiresSessions(err error) bool {
	return isNotAllowed(err) && strings.Contains(err.Error(), "requires sessions")
}
