package servicebus

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/google/uuid"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/servicebus/legible"
)

const (
	// MaxReceive is the most messages that one call may ask for.
	MaxReceive = 5000
	// companyWait is how long a message waits for others that were asked for. The SDK's
	// default of 20 ms would be added to every request on a quiet queue.
	companyWait = time.Millisecond
	// backlogWait replaces it while there is a backlog. A burst that is received in parts has
	// its places asked for in parts, and some of those then stay empty for a round trip.
	backlogWait = 3 * time.Millisecond
)

// Received is a message that this program holds the lock of.
type Received struct {
	Message *message.Message
	// Incomplete is why Message is only a part of what the broker holds, or nil.
	Incomplete  error
	LockedUntil time.Time
	Lock        Lock
}

func newReceived(m *azservicebus.ReceivedMessage, lock holder) Received {
	r := Received{Message: FromSDK(m), Incomplete: legible.Omission(m), LockedUntil: orZero(m.LockedUntil), Lock: Lock{lock}}
	// The SDK counts only for a message that has a section of properties.
	r.Message.DeliveryCount = int64(orZero(m.RawAMQPMessage.Header).DeliveryCount) + 1
	// The lock keeps m, which need not keep a second copy of the body.
	m.Body = nil
	clear(m.RawAMQPMessage.Body.Data)
	return r
}

// Receiver takes messages from an entity without sessions, on a connection of its own.
// After an error it takes no more, but its messages can still be settled.
type Receiver struct {
	*sourceConnection
	sdk *azservicebus.Receiver
	// settling keeps Detach from cutting off the answer to a settlement.
	settling gate
	probing  sync.Mutex
	// backlog means that the last Receive got all that it asked for.
	backlog bool
}

// OpenReceiver returns a receiver of the entity, once the broker has accepted it.
func (s Source) OpenReceiver(ctx context.Context) (*Receiver, error) {
	var sdk *azservicebus.Receiver
	c, err := s.connect(ctx, func(ctx context.Context, client *azservicebus.Client) (err error) {
		if sdk, err = NewReceiver(client, s.side.entity); err != nil {
			return err
		}
		return probe(ctx, sdk)
	})
	if err != nil {
		return nil, err
	}
	return &Receiver{sourceConnection: c, sdk: sdk, settling: newGate()}, nil
}

// probe renews a lock that does not exist, since the SDK has no call that only attaches or pings.
// Any answer but a refusal, even that the broker is busy, shows that the link works.
func probe(ctx context.Context, r *azservicebus.Receiver) error {
	err := r.RenewMessageLock(ctx, &azservicebus.ReceivedMessage{LockToken: uuid.New()}, nil)
	if err == nil || hasCode(err, azservicebus.CodeLockLost) || Passing(err) && strings.Contains(err.Error(), "rpc: failed") {
		return nil
	}
	return err
}

// Receive waits for one message, and returns it with those right behind it, most in all.
// Call it again at once if it returns fewer: until then, the SDK sends back what else arrives.
func (r *Receiver) Receive(ctx context.Context, most int) ([]Received, error) {
	wait := companyWait
	if r.backlog {
		wait = backlogWait
	}
	messages, err := r.sdk.ReceiveMessages(ctx, most, &azservicebus.ReceiveMessagesOptions{TimeAfterFirstMessage: wait})
	r.backlog = len(messages) == most
	if len(messages) == 0 {
		return nil, r.explain(cmp.Or(err, r.Err(), errLinkClosed))
	}
	received := make([]Received, len(messages))
	for i, m := range messages {
		received[i] = newReceived(m, &messageLock{r, m})
	}
	return received, nil
}

// Detach is the only way to withdraw a request for messages that have not come.
// Those that have are then settled on the side path.
func (r *Receiver) Detach() {
	r.settling.enterAlone()
	defer r.settling.leaveAlone()
	r.Close()
}

// messageLock acts on the link that delivered the message. A lock outlives its link,
// so if that fails, the side path acts by lock token.
type messageLock struct {
	receiver *Receiver
	m        *azservicebus.ReceivedMessage
}

func (l *messageLock) Renew(ctx context.Context) (time.Time, error) {
	renewed := *l.m // the SDK writes the answer into it, and renewals may overlap
	answered, err := l.onLink(ctx, func(ctx context.Context) error { return l.receiver.sdk.RenewMessageLock(ctx, &renewed, nil) })
	if !answered {
		return l.byToken().Renew(ctx)
	}
	return orZero(renewed.LockedUntil), err
}

func (l *messageLock) settle(ctx context.Context, act settlement) error {
	answered, err := l.onLink(ctx, func(ctx context.Context) error { return act(ctx, l.receiver.sdk, l.m) })
	if !answered {
		return l.byToken().settle(ctx, act)
	}
	return err
}

func (l *messageLock) byToken() tokenLock { return tokenLock{l.receiver.side, l.m.LockToken} }

// onLink reports whether call got an answer that another try would only repeat.
func (l *messageLock) onLink(ctx context.Context, call func(context.Context) error) (answered bool, err error) {
	r := l.receiver
	r.settling.enter()
	defer r.settling.leave()
	if r.alive.Err() != nil {
		return false, nil
	}
	switch err := r.call(ctx, tryTimeout, call); {
	case err == nil:
		return true, nil
	case hasCode(err, azservicebus.CodeLockLost):
		return true, message.ErrLockLost
	case errors.Is(err, context.DeadlineExceeded):
		go r.hangUpIfStalled()
		return false, nil
	default:
		return !Passing(fromOldLink(err)), err
	}
}

// hangUpIfStalled follows a call that timed out. The SDK takes a minute to notice a connection
// that has stalled. But it also retries a throttled settlement until the deadline, over a connection that works.
func (r *Receiver) hangUpIfStalled() {
	const patience = 5 * time.Second
	if !r.probing.TryLock() {
		return
	}
	defer r.probing.Unlock()
	if err := r.call(r.alive, patience, func(ctx context.Context) error { return probe(ctx, r.sdk) }); errors.Is(err, context.DeadlineExceeded) {
		r.hangUp(r.side.unanswered())
	}
}
