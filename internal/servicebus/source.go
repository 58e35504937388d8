package servicebus

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/go-amqp"

	"github.com/sbfunc/sbfunc/internal/servicebus/legible"
)

// openTimeout leaves a credential the time to try its whole chain.
const openTimeout = 30 * time.Second

var errLinkClosed = errors.New("the broker closed the link")

// Source is an entity to receive from, with no host. Each receiver has a connection of its
// own, so that a fault in sending costs it no lock.
type Source struct{ side *SidePath }

// NewSource returns the source of side's entity. side settles a message whose own link has been lost.
func NewSource(side *SidePath) Source { return Source{side} }

// sourceConnection is dialled only once. Left to itself, the SDK would reconnect
// unseen, and then retry settlements on the link that is gone.
type sourceConnection struct {
	Source
	client *azservicebus.Client
	// alive ends when the socket does. hangUp ends both, which frees every call that waits in the SDK.
	alive  context.Context
	hangUp context.CancelCauseFunc
}

// connect returns a connection on which attach has succeeded.
func (s Source) connect(ctx context.Context, attach func(context.Context, *azservicebus.Client) error) (*sourceConnection, error) {
	c := &sourceConnection{Source: s}
	c.alive, c.hangUp = context.WithCancelCause(context.Background())
	var err error
	if c.client, err = s.side.account.newHandlerClient(c.dialer()); err == nil {
		err = within(ctx, openTimeout, func(ctx context.Context) error { return attach(ctx, c.client) })
	}
	if err != nil {
		c.hangUp(err)
		return nil, s.explain(err)
	}
	return c, nil
}

func (c *sourceConnection) dialer() legible.Dialer {
	var dialled atomic.Bool
	dial := legible.DialToReceive(c.side.account.Connection)
	return func(ctx context.Context, args azservicebus.NewWebSocketConnArgs) (net.Conn, error) {
		if dialled.Swap(true) {
			return nil, net.ErrClosed
		}
		conn, err := dial(ctx, args)
		if err != nil {
			return nil, err
		}
		return newSocket(c.alive, c.hangUp, conn), nil
	}
}

// Broken is closed when the connection has ended.
func (c *sourceConnection) Broken() <-chan struct{} { return c.alive.Done() }

// Err returns why the connection has ended, or nil.
func (c *sourceConnection) Err() error { return context.Cause(c.alive) }

// Close ends the connection. It waits a moment at most, as the broker may be gone.
func (c *sourceConnection) Close() {
	_ = within(c.alive, closeTimeout, c.client.Close) // hanging up does the rest
	c.hangUp(errLinkClosed)
}

// call runs f until the connection breaks, timeout has passed, or ctx's deadline has come.
// A deadline is all that the contexts of settlements carry.
func (c *sourceConnection) call(ctx context.Context, timeout time.Duration, f func(context.Context) error) error {
	if deadline, ok := ctx.Deadline(); ok {
		timeout = min(timeout, time.Until(deadline))
	}
	callCtx, cancel := c.side.withTimeout(c.alive, timeout)
	defer cancel()
	return f(callCtx)
}

// explain names the faults that someone must put right.
func (s Source) explain(err error) error {
	switch c, entity := s.side.account.Connection, s.side.entity; {
	case hasCode(err, azservicebus.CodeNotFound) || hasCondition(err, amqp.ErrCondNotFound):
		return fmt.Errorf("%s does not exist in %s: create it, or correct its name in function.json: %w", entity, c.Namespace, err)
	case hasCode(err, azservicebus.CodeUnauthorizedAccess):
		return fmt.Errorf("%s refused the sign-in of %s: it needs a valid key with the Listen right, or the role Azure Service Bus Data Receiver, on %s: %w",
			c.Namespace, c.Setting, entity, err)
	case hasType[*azidentity.AuthenticationFailedError](err):
		return fmt.Errorf("the sign-in of the identity in %s failed: %w", c.Setting, err)
	case hasCondition(err, amqp.ErrCondNotAllowed):
		return fmt.Errorf("%s refused the receiver: check that isSessionsEnabled in function.json matches it, and that it does not forward: %w", entity, err)
	case errors.Is(err, context.DeadlineExceeded):
		return fmt.Errorf("%s did not answer in time", c.Namespace)
	}
	return err
}
