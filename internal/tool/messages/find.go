package messages

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/sbfunc/sbfunc/internal/app"
)

// Found is a message, and the target that holds it.
type Found struct {
	*Message
	Target *Target // nil for a reply, in one of the app's reply queues
}

// Find yields the messages whose MessageId, original id or CorrelationId is id: those that
// wait, the retries, the dead letters, and the replies that nobody has read. A queue that
// cannot be read yields an error, and the search goes on with the next.
func Find(ctx context.Context, targets []*Target, id string, notify Notifier) iter.Seq2[Found, error] {
	filter := Filter{Test: func(m *Message) bool { return m.HasID(id) || m.CorrelationID == id }}
	return func(yield func(Found, error) bool) {
		for _, p := range places(targets) {
			for m, err := range p.target.scanQueue(ctx, p.queue, Query{Notify: notify, From: Position{Retry: p.second}}) {
				found := Found{m, p.target}
				if p.replies {
					found.Target = nil
				}
				if errors.Is(err, errNoEntity) && p.replies {
					break
				}
				if isNotAllowed(err) && p.replies {
					notify.notef("%s is a topic, so its replies are left out. To search a subscription, give it to --entity.", p.Name)
					break
				}
				if (err != nil || filter.matches(m)) && !yield(found, err) || ctx.Err() != nil {
					return
				}
			}
		}
	}
}

type place struct {
	target *Target
	queue
	replies bool
}

// places returns each queue once, though two functions may share one.
func places(targets []*Target) []place {
	var all []place
	add := func(p place) {
		known := slices.ContainsFunc(all, func(q place) bool {
			return same(q.Entity, p.Entity) && strings.EqualFold(q.target.Namespace(), p.target.Namespace())
		})
		if !known && p.Name != "" || p.target.fault != nil && !p.replies { // a fault is to be told, even with no name
			all = append(all, p)
		}
	}
	for _, t := range targets {
		for _, q := range slices.Concat(t.queues(false), t.queues(true)) {
			add(place{t, q, false})
		}
	}
	for _, t := range targets {
		if t.function.Replies() && !t.alone {
			for _, name := range []string{t.function.ReplyRules.Default, t.replyQueue} {
				add(place{t, queue{Entity: app.Entity{Name: name}}, true})
			}
		}
	}
	return all
}
