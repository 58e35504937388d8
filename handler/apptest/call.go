package apptest

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/reply"
)

// callLimit is how far a call moves the clock before it gives up.
const callLimit = 24 * time.Hour

// Call sends a request to a queue or topic and returns its reply, as [reply.Client.Call] does.
// An error reply is a [*reply.Error]. The reply queue is the one that the setting ReplyQueue
// names, or "replies".
//
// While messages wait for a retry or a schedule, Call moves the clock as [App.Advance] does,
// until the reply comes. It fails the test if none can come, or after a day.
func (a *App) Call(entity string, request any) (*reply.Response, error) {
	a.t.Helper()
	queue := cmp.Or(a.files.Env.Get("ReplyQueue"), "replies")
	client, err := reply.NewClient(a.client, entity, queue)
	if err != nil {
		return nil, err
	}
	defer a.release(client)

	var response *reply.Response
	var returned atomic.Bool
	a.call.begin(queue)
	go func() {
		response, err = client.Call(context.Background(), request) // closing the client ends it
		returned.Store(true)
		a.clock.notify()
	}()
	for end := a.clock.Now().Add(callLimit); ; a.clock.step(end) {
		a.await("a reply from "+entity, func() bool { return returned.Load() || a.call.unanswered() && a.idle() })
		switch {
		case returned.Load():
			return response, err
		case !a.waitsForTheClock() || !a.clock.Now().Before(end):
			a.t.Fatalf("apptest: the app has settled, and the request to %s has no reply: a result needs SBFUNC_REPLY, and a failure SBFUNC_REPLY_ERRORS", entity)
		}
	}
}

// call follows the latest request on the bus, so that an idle app is not taken for one that will not answer.
type call struct {
	mu       sync.Mutex
	queue    string
	session  string // empty until the request has arrived
	answered bool
}

func (c *call) begin(queue string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.queue, c.session, c.answered = queue, "", false
}

func (c *call) arriving(m broker.Message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.session == "" && m.ReplyTo == c.queue {
		c.session = m.ReplyToSessionID
	}
}

func (c *call) observe(e broker.Event) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.session != "" && e.Kind == broker.Enqueued && e.Message.SessionID == c.session {
		c.answered = true
	}
}

func (c *call) unanswered() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.session != "" && !c.answered
}
