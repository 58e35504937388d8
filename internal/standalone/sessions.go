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

// maxSessionConnections accept sessions side by side. Accepting one takes 15 round
// trips, and the SDK makes 10 of them under a lock that the whole connection shares.
const maxSessionConnections = 8

// A session counts as empty once a message has been awaited for three times as long
// as its first one was, within these bounds.
const (
	minEmptyAfter = 10 * time.Millisecond
	maxEmptyAfter = time.Second
)

// acceptor holds up to maxConcurrentSessions sessions at once.
type acceptor struct {
	*listener
	source servicebus.Source
	seats  *seats
	// extra counts the connections besides the first, which are open only while sessions keep coming.
	extra room
}

func (l *listener) listenToSessions(ctx context.Context) {
	limit := l.host.MaxConcurrentSessions
	a := &acceptor{listener: l, source: servicebus.NewSource(l.Side), seats: newSeats(limit), extra: make(room, min(limit, maxSessionConnections)-1)}
	stayConnected(ctx, l, a.source.OpenSessions, func(sessions *servicebus.Sessions, taken *sync.WaitGroup) error {
		for {
			if err := a.accept(ctx, sessions, taken); !errors.Is(err, servicebus.ErrNoSession) {
				return err
			}
		}
	})
}

// accept takes one session after another on one connection, until there is none or it fails.
func (a *acceptor) accept(ctx context.Context, sessions *servicebus.Sessions, taken *sync.WaitGroup) error {
	for a.seats.reserve(ctx, sessions.Broken()) {
		session, err := sessions.Accept(ctx)
		if err != nil {
			a.seats.unreserve()
			return err
		}
		seated, evict := context.WithCancel(ctx)
		seat := a.seats.take(evict)
		taken.Go(func() {
			defer session.Close()
			defer evict()
			if seat != nil {
				defer seat.move(gone)
				a.runSession(seated, session, seat, a.way(ctx.Done()))
			}
		})
		if session.WasWaiting && a.seats.haveRoom() && a.extra.tryReserve() {
			a.running.Go(func() { a.acceptOnExtraConnection(ctx) })
		}
	}
	return sessions.Err()
}

// acceptOnExtraConnection only adds speed, so its faults are left for the first connection to report.
func (a *acceptor) acceptOnExtraConnection(ctx context.Context) {
	defer a.extra.free(1)
	sessions, err := a.source.OpenSessions(ctx)
	if err != nil {
		a.log.DebugContext(ctx, "a further connection for sessions was not opened", "error", a.describe(err))
		select { // the namespace may have as many as it allows
		case <-time.After(maxPause):
		case <-ctx.Done():
		}
		return
	}
	defer sessions.Close()
	var taken sync.WaitGroup
	_ = a.accept(ctx, sessions, &taken)
	taken.Wait()
}

// runSession runs a session's messages in order, until it has been empty for sessionIdleTimeout
// or has lost its seat. It takes the next only when the last is settled, and leaves the session
// if that is in doubt, so that no message passes another. Leaving spends no delivery.
func (a *acceptor) runSession(ctx context.Context, session *servicebus.Session, seat *seat, way *pipeline.Way) {
	lease := pipeline.NewLease(nil).Keep(session, session.LockedUntil(), a.log, slog.String("sessionId", session.ID))
	defer lease.Release()
	began, emptyAfter := time.Now(), maxEmptyAfter
	for first := true; ctx.Err() == nil && !lease.Lost(); first = false {
		received, ok := a.receive(ctx, session, seat, emptyAfter)
		if !ok {
			return
		}
		if first {
			emptyAfter = min(max(3*time.Since(began), minEmptyAfter), maxEmptyAfter)
		}
		d := pipeline.Delivery{Message: received.Message, Incomplete: received.Incomplete, Lease: lease.Covering(received.Lock), Arrived: time.Now()}
		if !a.Pipeline.Handle(a.working, way, d)[0].Settled {
			return
		}
	}
}

// receive reports false if the session must be left.
func (a *acceptor) receive(ctx context.Context, session *servicebus.Session, seat *seat, emptyAfter time.Duration) (servicebus.Received, bool) {
	seat.move(asking)
	defer time.AfterFunc(emptyAfter, func() { seat.move(empty) }).Stop()
	idle, cancel := context.WithTimeout(ctx, a.host.SessionIdleTimeout)
	defer cancel()
	received, err := session.Receive(idle)
	if err != nil && idle.Err() == nil {
		a.log.WarnContext(ctx, "a session was lost, and is accepted again if it has messages", "sessionId", session.ID, "error", a.describe(err))
	}
	return received, err == nil && seat.move(working)
}
