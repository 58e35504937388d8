package reply

import (
	"cmp"
	"context"
	"hash/maphash"
	"slices"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/google/uuid"
)

const (
	// maxShared is how many sessions stay open for later calls. Only repeated ids need more than one.
	maxShared = 8
	// maxIDs bounds a session's memory, to a few MB. Later calls then open another.
	maxIDs = 1 << 17
	// idleWait is how long a shared session stays open with no call.
	idleWait = 10 * time.Minute
	// lateWait is how long any other stays open, to remove the reply of a caller who gave up.
	lateWait = time.Minute
	// noID is how a reply with no CorrelationId names a session's only request.
	noID = ""
)

// A session on the reply queue carries the replies of many calls. It takes each id only once in
// its life, so a reply that comes late or twice matches no other call, and is removed.
type session struct {
	client *Client
	id     string
	// opened is closed once the session has been accepted, or openErr is set.
	opened  chan struct{}
	openErr error
	stop    context.CancelFunc

	// The client's mutex guards the rest.
	waiting   map[string]*call // by each of its ids
	taken     map[uint64]bool  // the hash of every id so far
	lateUntil time.Time
	unused    *time.Timer
}

// sessionFor returns a session that has carried none of next's ids. It needs c.mu.
func (c *Client) sessionFor(next *call) *session {
	for _, s := range c.shared {
		if !next.alone && !slices.ContainsFunc(next.ids, func(id string) bool { return s.taken[s.hash(id)] }) {
			return s
		}
	}
	s := &session{client: c, id: uuid.NewString(), opened: make(chan struct{}), waiting: map[string]*call{}, taken: map[uint64]bool{}}
	s.unused = time.AfterFunc(idleWait, s.endIfUnused)
	if !next.alone && len(c.shared) < maxShared {
		c.shared = append(c.shared, s)
	}
	ctx, stop := context.WithCancel(c.closed)
	s.stop = stop
	c.running.Go(func() { s.listen(ctx) })
	return s
}

func (s *session) hash(id string) uint64 { return maphash.String(s.client.seed, id) }

// add needs the client's mutex, as do remove and retire.
func (s *session) add(call *call) {
	call.session, call.request.ReplyToSessionID = s, &s.id
	if delete(s.waiting, noID); len(s.taken) == 0 {
		s.waiting[noID] = call
	}
	for _, id := range call.ids {
		s.waiting[id], s.taken[s.hash(id)] = call, true
	}
	if len(s.taken) >= maxIDs {
		s.retire()
	}
}

func (s *session) remove(call *call) {
	for _, id := range call.ids {
		delete(s.waiting, id)
	}
	delete(s.waiting, noID)
	s.scheduleEnd()
}

// retire gives the session no more calls. It ends with those that it has.
func (s *session) retire() {
	s.unshare()
	s.scheduleEnd()
}

func (s *session) unshare() {
	s.client.shared = slices.DeleteFunc(s.client.shared, func(other *session) bool { return other == s })
}

func (s *session) scheduleEnd() {
	switch {
	case len(s.waiting) > 0:
	case slices.Contains(s.client.shared, s):
		s.unused.Reset(idleWait)
	default:
		s.unused.Reset(time.Until(s.lateUntil))
	}
}

func (s *session) endIfUnused() {
	s.client.mu.Lock()
	defer s.client.mu.Unlock()
	if len(s.waiting) == 0 {
		s.unshare()
		s.unused.Stop()
		s.stop()
	}
}

// deliver gives a reply to the call that waits for it, if one does.
func (s *session) deliver(m *azservicebus.ReceivedMessage) {
	id := *cmp.Or(m.CorrelationID, new(noID))
	s.client.mu.Lock()
	call := s.waiting[id]
	s.client.mu.Unlock()
	switch alone := call != nil && call.alone; {
	case alone && id != noID:
		s.client.keepsIDs.Store(true)
	case !alone && id == noID:
		s.client.omitsIDs.Store(true)
	}
	if call != nil {
		response, err := newResponse(m)
		call.finish(result{response, err})
	}
}
