package messages

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
)

// maxPage is below the 250 that Service Bus allows in one peek. A page's size is known only
// once it has come, and large messages may follow small ones.
const maxPage = 100

// ErrNoMessage is what [Target.Get] wraps when the message is not there.
var ErrNoMessage = errors.New("no such message")

// Query says which messages to read.
type Query struct {
	Filter
	DeadLetters bool
	From        Position // the first that may be yielded
	Notify      Notifier
	// Partial, which may be nil, is called if the scan cannot promise every message. A note says why.
	Partial func()

	// skims, which may be nil, reports whether the first page of each further partition is enough.
	skims func() bool
}

func (q Query) partialf(format string, args ...any) {
	if q.Notify.notef(format, args...); q.Partial != nil {
		q.Partial()
	}
}

// Scan yields messages in the order of their positions, but an entity with sessions goes
// session by session. It locks and changes none, and holds one page at a time. An error
// ends the sequence. To turn a page, stop, and scan again from the first message not shown.
func (t *Target) Scan(ctx context.Context, query Query) iter.Seq2[*Message, error] {
	return func(yield func(*Message, error) bool) {
		for m, err := range t.scanAll(ctx, query) {
			if (err != nil || query.matches(m)) && !yield(m, err) {
				return
			}
		}
	}
}

// Get returns the message at a position.
func (t *Target) Get(ctx context.Context, deadLetter bool, at Position) (*Message, error) {
	for m, err := range t.Scan(ctx, Query{Filter: Filter{Spans: []Span{{at, at}}}, DeadLetters: deadLetter, From: at}) {
		return m, err
	}
	return nil, fmt.Errorf("%w at %s in %s", ErrNoMessage, at, t.Describe(deadLetter))
}

// scanAll also yields the messages that it reads and the filter does not choose.
func (t *Target) scanAll(ctx context.Context, query Query) iter.Seq2[*Message, error] {
	return func(yield func(*Message, error) bool) {
		for _, q := range t.queues(query.DeadLetters) {
			from := Position{Retry: q.second}
			if query.From.Retry == q.second {
				from = query.From
			}
			if from.Compare(query.From) < 0 || query.isPast(from) {
				continue
			}
			query := query
			query.From = from
			for m, err := range t.scanQueue(ctx, q, query) {
				if q.second && errors.Is(err, errNoEntity) { // the function then holds its retries
					query.Notify.notef("The retry queue is left out: %v", err)
				} else if !yield(m, err) || err != nil {
					return
				}
			}
		}
	}
}

func (t *Target) scanQueue(ctx context.Context, q queue, query Query) iter.Seq2[*Message, error] {
	return func(yield func(*Message, error) bool) {
		for source, err := range t.peekers(ctx, q, query) {
			if err == nil {
				err = t.each(ctx, source, q, query, func(m *Message) bool { return yield(m, nil) })
			}
			if err != nil {
				if !errors.Is(err, errEnough) {
					yield(nil, t.explain(q.String(), err))
				}
				return
			}
		}
	}
}

var errEnough = errors.New("the reader wants no more")

// A peeker is a receiver, with or without a session.
type peeker struct {
	receiver interface {
		PeekMessages(context.Context, int, *azservicebus.PeekMessagesOptions) ([]*azservicebus.ReceivedMessage, error)
	}
	session *string
}

// each starts with a small page, and lets pages grow as far as the size of the messages allows.
func (t *Target) each(ctx context.Context, p peeker, q queue, query Query, visit func(*Message) bool) error {
	const growth = 8
	at := newCursor(query.From.Number)
	for size := 1; !query.isPast(Position{q.second, at.next}); {
		page, err := t.peek(ctx, p, at.next, size, transferTimeout, query.Notify)
		if err != nil {
			return err
		}
		if p.session != nil && len(page) > 0 { // a session lies in one partition
			at = newCursor(max(at.next, value(page[0].SequenceNumber)))
		}
		largest := 0
		for _, stored := range page {
			if !at.accepts(value(stored.SequenceNumber)) {
				break
			}
			m := newMessage(stored, q)
			largest = max(largest, m.size())
			// The SDK's request does not name the session, so the broker may send others too.
			if (p.session == nil || *p.session == m.SessionID) && !visit(m) {
				return errEnough
			}
		}
		switch {
		case largest == 0 || query.skims != nil && query.skims():
			if size = 1; p.session != nil || !at.leavePartition() {
				query.reportMissed(q, at)
				return nil
			}
		case len(page) < size && at.highest > 0: // the next page may well be another partition's, and wasted
			size = 1
		default: // a short page is not the end
			size = max(1, min(size*growth, maxPage, t.pace.most(), bodyBudget/largest))
		}
	}
	query.reportMissed(q, at)
	return nil
}

func (q Query) reportMissed(in queue, at *cursor) {
	if at.missed {
		q.partialf("%s has partitions, and not all of them answered in their turn, so some messages may be missing here.", in)
	}
}

func (t *Target) peek(ctx context.Context, p peeker, from int64, size int, timeout time.Duration, notify Notifier) (page []*azservicebus.ReceivedMessage, err error) {
	err = t.call(ctx, notify, func() (int, error) {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		page, err = p.receiver.PeekMessages(ctx, size, &azservicebus.PeekMessagesOptions{FromSequenceNumber: &from})
		return len(page), err
	})
	return page, err
}
