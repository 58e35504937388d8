package reply

import (
	"context"
	"errors"
	"hash/maphash"
	"sync"
	"sync/atomic"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
)

// stepTimeout bounds an SDK call that opens, sends or closes. It outlasts the
// SDK's default retries, so that their error is the one reported.
const stepTimeout = time.Minute

var errClosed = errors.New("the client is closed")

// Client sends requests and waits for their replies. It is safe for concurrent
// use, and any number of clients can share one reply queue.
//
// Make one and keep it. Its first call opens a session on the reply queue, which takes
// many round trips, and its later calls share that session.
type Client struct {
	bus        *azservicebus.Client
	requests   string
	replies    string
	seed       maphash.Seed
	maxRenewal time.Duration
	// What replies have shown: that no body hides a request's ids, or that replies come without them anyway.
	keepsIDs, omitsIDs atomic.Bool

	closed     context.Context
	markClosed context.CancelFunc
	running    sync.WaitGroup

	mu     sync.Mutex // also guards what each session knows of its calls
	shared []*session // those that take more calls
	sender *sender    // nil until a call needs one
}

// NewClient returns a client that sends to the queue or topic requests, and has
// its replies sent to the queue replies, which must require sessions. It does not
// connect until the first call.
func NewClient(bus *azservicebus.Client, requests, replies string) (*Client, error) {
	if requests == "" || replies == "" {
		return nil, errors.New("reply: a client needs the names of both the request entity and the reply queue")
	}
	c := &Client{bus: bus, requests: requests, replies: replies, seed: maphash.MakeSeed(), maxRenewal: maxRenewal}
	c.closed, c.markClosed = context.WithCancel(context.Background())
	return c, nil
}

// Call sends a request and waits for its reply. An error reply is returned as an
// [*Error]. The request carries the W3C trace of ctx.
//
// The request is a [Message], or what its Body may be. To choose an id or a
// session, pass an [*azservicebus.Message]: a copy is sent, with the client's own
// ReplyTo and ReplyToSessionID. Calls may repeat a MessageID or a CorrelationID, and
// each still gets its own reply. Past its eighth use, an id makes a call as slow as a first one.
//
// Give ctx a deadline, for a function that is stopped or does not reply leaves
// Call waiting. The error then wraps ctx's, and says whether the request may have
// been sent. Giving up does not withdraw it.
func (c *Client) Call(ctx context.Context, request any) (*Response, error) {
	message, err := newRequest(ctx, request, c.replies)
	if err != nil {
		return nil, err
	}
	call := c.newCall(message)
	if ctx.Err() != nil {
		return nil, call.leave(ctx.Err())
	}
	if !c.start(call) {
		return nil, errClosed
	}
	select {
	case r := <-call.result:
		call.end()
		return r.response, r.err
	case <-ctx.Done():
		return nil, call.leave(ctx.Err())
	case <-c.closed.Done():
		return nil, call.leave(errClosed)
	}
}

// start gives call a session, and sends its request. The SDK leaks links, or resets the connection
// that all calls share, when it is cancelled half-way. So the sending runs on if the caller leaves.
func (c *Client) start(call *call) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed.Err() != nil {
		return false
	}
	c.sessionFor(call).add(call)
	c.running.Go(call.send)
	return true
}

// Close ends the calls in progress, and waits until the client's links are closed
// or ctx ends. It leaves the [azservicebus.Client] open.
func (c *Client) Close(ctx context.Context) error {
	c.mu.Lock()
	c.markClosed()
	c.dropSender(c.sender)
	c.mu.Unlock()

	done := make(chan struct{})
	go func() {
		c.running.Wait()
		close(done)
	}()
	select {
	case <-done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// step runs an SDK call to its end.
func step(f func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), stepTimeout)
	defer cancel()
	return f(ctx)
}
