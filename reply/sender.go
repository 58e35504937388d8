package reply

import (
	"context"
	"fmt"
	"sync"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/servicebus"
)

// sender is the link that a client's requests go out on. One that has ended is replaced.
type sender struct {
	sdk *azservicebus.Sender
	// attach runs once, since the SDK would attach a link for each of several first sends.
	attach func() error
	sends  sync.WaitGroup
}

// send sends request if mayGo, which it asks once the link is open.
func (c *Client) send(request *azservicebus.Message, mayGo func() bool) error {
	s, err := c.useSender()
	if err != nil {
		return fmt.Errorf("the request was not sent: %w", err)
	}
	defer s.sends.Done()
	ended := false
	if err = s.attach(); err != nil {
		ended, err = true, fmt.Errorf("the request was not sent: open %q: %w", c.requests, err)
	} else if mayGo() {
		if err = step(func(ctx context.Context) error { return s.sdk.SendMessage(ctx, request, nil) }); err != nil {
			ended, err = servicebus.LinkEnded(err), fmt.Errorf("send the request to %q: %w", c.requests, err)
		}
	}
	if ended {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.dropSender(s)
	}
	return err
}

func (c *Client) useSender() (*sender, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed.Err() != nil {
		return nil, errClosed
	}
	if c.sender == nil {
		sdk, err := c.bus.NewSender(c.requests, nil)
		if err != nil {
			return nil, err
		}
		c.sender = &sender{sdk: sdk, attach: sync.OnceValue(func() error {
			return step(func(ctx context.Context) error {
				_, err := sdk.NewMessageBatch(ctx, nil) // which attaches, and is otherwise free
				return err
			})
		})}
	}
	c.sender.sends.Add(1)
	return c.sender, nil
}

// dropSender closes s once its sends have ended, unless it has been dropped already. It needs c.mu.
func (c *Client) dropSender(s *sender) {
	if s == nil || s != c.sender {
		return
	}
	c.sender = nil
	c.running.Go(func() {
		s.sends.Wait()
		_ = step(s.sdk.Close) // what cannot be closed is gone
	})
}
