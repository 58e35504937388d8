package reply

import (
	"fmt"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/servicebus"
)

// A call is one request, from when it is made until its caller has left.
type call struct {
	client  *Client
	request *azservicebus.Message
	// ids are those by which a reply may name the request.
	ids []string
	// alone is set if the reply may name none, so that only a session of its own identifies it.
	alone   bool
	session *session
	result  chan result

	// The client's mutex guards these.
	sending, left bool
	// doubt is why the broker may or may not have the request.
	doubt error
}

type result struct {
	response *Response
	err      error
}

func (c *Client) newCall(request *azservicebus.Message) *call {
	ids := []string{*request.MessageID}
	if id := request.CorrelationID; id != nil && *id != "" {
		ids = append(ids, *id)
	}
	return &call{
		client: c, request: request, ids: ids, result: make(chan result, 1),
		alone: c.omitsIDs.Load() || !c.keepsIDs.Load() && mayHideIDs(request.Body, len(ids) > 1),
	}
}

func (c *call) send() {
	// The session comes first, so that no work is done for a reply that cannot arrive.
	if <-c.session.opened; c.session.openErr != nil {
		c.fail(fmt.Errorf("the request was not sent: open a session on the reply queue %q, which must exist and require sessions: %w", c.client.replies, c.session.openErr))
		return
	}
	err := c.client.send(c.request, c.mayGo)
	if err != nil && (!servicebus.ConnectionLost(err) || !c.keepWaiting(err)) {
		c.fail(err)
	}
}

// mayGo reports whether the request is still wanted. If not, "not sent" was certain when the caller left.
func (c *call) mayGo() bool {
	c.client.mu.Lock()
	defer c.client.mu.Unlock()
	c.sending = !c.left
	return c.sending
}

// keepWaiting follows a connection that was lost with the request on it. Perhaps only
// the broker's answer was lost, so the reply has some time to come.
func (c *call) keepWaiting(err error) bool {
	c.client.mu.Lock()
	defer c.client.mu.Unlock()
	if c.sending {
		c.doubt = err
		time.AfterFunc(stepTimeout, func() { c.fail(err) })
	}
	return c.sending
}

func (c *call) fail(err error) { c.finish(result{err: err}) }

// finish gives the call its result, unless it has one.
func (c *call) finish(r result) {
	select {
	case c.result <- r:
	default:
	}
}

// end follows a result.
func (c *call) end() {
	c.client.mu.Lock()
	defer c.client.mu.Unlock()
	c.left = true
	c.session.remove(c)
}

// leave ends a call that has no result, and returns its error.
func (c *call) leave(why error) error {
	c.client.mu.Lock()
	defer c.client.mu.Unlock()
	if c.left = true; c.sending {
		c.session.lateUntil = time.Now().Add(lateWait)
	}
	if c.session != nil {
		c.session.remove(c)
	}
	switch {
	case !c.sending:
		return fmt.Errorf("the request was not sent: %w", why)
	case c.doubt != nil:
		return fmt.Errorf("no reply to request %q, which may still run (%s): %w", *c.request.MessageID, c.doubt.Error(), why)
	}
	return fmt.Errorf("no reply to request %q, which may still run: %w", *c.request.MessageID, why)
}
