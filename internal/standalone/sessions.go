package standalone

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/servicebus"
)

// listenToSessions holds up to maxConcurrentSessions sessions at once.
func (l *listener) listenToSessions(ctx context.Context) {
	places := make(room, l.host.MaxConcurrentSessions)
	stayConnected(ctx, l, servicebus.NewSource(l.Side).OpenSessions, func(sessions *servicebus.Sessions, taken *sync.WaitGroup) error {
		for places.reserve(ctx, sessions.Broken(), 1) > 0 {
			session, err := sessions.Accept(ctx)
			if err != nil {
				places.free(1)
				return err
			}
			taken.Go(func() {
				defer places.free(1)
				defer session.Close()
				l.runSession(ctx, session)
			})
		}
		return sessions.Err()
	})
}

// runSession runs a session's messages in order, until it has been empty for
// sessionIdleTimeout. It takes the next only when the last is settled, and leaves the
// session if that is in doubt, so that no message passes another.
func (l *listener) runSession(ctx context.Context, session *servicebus.Session) {
	lease := pipeline.NewLease(nil).Keep(session, session.LockedUntil(), l.log, slog.String("sessionId", session.ID))
	defer lease.Release()
	way := l.way(ctx.Done())
	for ctx.Err() == nil && !lease.Lost() {
		idle, cancel := context.WithTimeout(ctx, l.host.SessionIdleTimeout)
		received, err := session.Receive(idle)
		cancel()
		if err != nil {
			if ctx.Err() == nil && !errors.Is(err, context.DeadlineExceeded) {
				l.log.WarnContext(ctx, "a session was lost, and is accepted again if it has messages", "sessionId", session.ID, "error", l.describe(err))
			}
			return
		}
		d := pipeline.Delivery{Message: received.Message, Incomplete: received.Unreadable, Lease: lease.Covering(received.Lock), Arrived: time.Now()}
		if !l.Pipeline.Handle(l.working, way, d)[0].Settled {
			return // which gives the message back without spending a delivery
		}
	}
}
