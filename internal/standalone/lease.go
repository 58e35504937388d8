package standalone

import (
	"context"
	"time"

	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/servicebus"
)

// lease is a message from when it is received until it is settled. It is its own [pipeline.Settler].
type lease struct {
	servicebus.Received
	listener *listener
	keeper   *keeper
	// intake is nil in a session, where the place and the keeper are the session's.
	intake  *intake
	settled bool
}

func (l *listener) newLease(m servicebus.Received, in *intake) *lease {
	return &lease{Received: m, listener: l, intake: in, keeper: l.keep(m.Lock, m.LockedUntil, "messageId", m.Message.MessageID)}
}

// delivery starts the message's budget, which therefore leaves out the time that it was prefetched.
func (m *lease) delivery() pipeline.Delivery {
	l := m.listener
	return pipeline.Delivery{
		Message:        m.Message,
		Unreadable:     m.Unreadable,
		Settler:        m,
		Arrived:        time.Now(),
		FromRetryQueue: l.Function.Name != l.Pipeline.Function.Name,
	}
}

func (m *lease) Renew(ctx context.Context) (time.Time, error) { return m.Lock.Renew(ctx) }

func (m *lease) Complete(ctx context.Context) error { return m.record(m.Lock.Complete(ctx)) }

func (m *lease) DeadLetter(ctx context.Context, reason, description string) error {
	return m.record(m.Lock.DeadLetter(ctx, reason, description))
}

// record notes a settlement by the pipeline, after which a process may yet run for long.
func (m *lease) record(err error) error {
	if m.settled = err == nil; m.settled && m.intake != nil {
		m.keeper.stop()
	}
	return err
}

// dropIfLost frees the place of a message that lost its lock while it waited. The
// broker delivers it again, and running it now would run it twice.
func (m *lease) dropIfLost() bool {
	lost := m.keeper.isLost()
	if lost {
		m.intake.release()
	}
	return lost
}

// end settles a message that is not in a session, and frees its place.
func (m *lease) end(ctx context.Context, r pipeline.Result) {
	m.settle(ctx, r)
	m.keeper.stop()
	m.intake.release()
}

// settle does what is left to do after r, and reports whether the broker has confirmed it.
// The end of ctx ends a hold.
func (m *lease) settle(ctx context.Context, r pipeline.Result) bool {
	if m.settled {
		return true
	}
	act, failure := m.Lock.Complete, "the message was not completed, so it may run again"
	if !r.Done() {
		m.hold(ctx, r)
		act = func(ctx context.Context) error { return m.Lock.Abandon(ctx, nil) }
		failure = "the message was not abandoned, and returns when its lock has ended"
	}
	patience, cancel := m.listener.patience()
	defer cancel()
	err := act(patience)
	if err != nil {
		m.listener.log.WarnContext(ctx, failure, "messageId", m.Message.MessageID, "error", m.listener.describe(err))
	}
	return err == nil
}

// hold ends early if the lock is lost, since it then delays nothing.
func (m *lease) hold(ctx context.Context, r pipeline.Result) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	m.keeper.whenLost(cancel)
	m.listener.Pipeline.Hold(ctx, r)
}
