package localhost

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
)

// listenToSessions holds up to maxConcurrentSessions sessions at once.
func (f *function) listenToSessions(ctx context.Context) {
	var running sync.WaitGroup
	held := make(chan struct{}, f.host.MaxConcurrentSessions)
	for acquire(ctx, held) {
		session, err := f.client.AcceptNextSessionForQueue(ctx, f.Entity.String(), nil)
		if err != nil {
			<-held
			if !hasCode(err, azservicebus.CodeTimeout) { // a timeout says that no session has messages
				f.pauseAfter(ctx, err)
			}
			continue
		}
		running.Go(func() {
			f.drain(ctx, session)
			closeSoon(session)
			<-held
		})
	}
	running.Wait()
}

// drain runs a session's messages one at a time, until it has been empty for
// sessionIdleTimeout or its lock is lost. One renewal budget covers them all.
func (f *function) drain(ctx context.Context, session *azservicebus.SessionReceiver) {
	var lockedUntil atomic.Pointer[time.Time] // the SDK's own copy is not safe to share
	lockedUntil.Store(new(session.LockedUntil()))
	log := f.log.With("sessionId", session.SessionID())
	stopRenewing := f.keepLocked(ctx, log, session.LockedUntil(), func(ctx context.Context) (time.Time, error) {
		err := session.RenewSessionLock(ctx, nil)
		lockedUntil.Store(new(session.LockedUntil()))
		return session.LockedUntil(), err
	})
	defer stopRenewing()

	for ctx.Err() == nil {
		idle, cancel := context.WithTimeout(ctx, f.host.SessionIdleTimeout)
		messages, _ := session.ReceiveMessages(idle, 1, nil) // on any error, accepting a session again is the cure
		cancel()
		if len(messages) == 0 {
			return
		}
		m := messages[0]
		failure := f.invoke(m, *lockedUntil.Load())
		// Asked to settle now, the SDK would take the session anew and retry in vain.
		if time.Now().After(*lockedUntil.Load()) {
			f.messageLog(m).Error("host: lock lost: the session's lock expired")
			return
		}
		f.settle(ctx, session, m, failure)
	}
}
