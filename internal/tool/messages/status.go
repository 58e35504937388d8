package messages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"
)

// Without the right to manage, counting stops at whichever of these comes first.
const (
	maxCounted      = 10_000
	maxCountedBytes = 64 << 20
	maxCountSeconds = 10 // at the namespace's pace
)

// Count is a number of messages.
type Count struct {
	N int64 `json:"count"`
	// AtLeast means that there may be more: counting stopped at its bound, or could not see every session.
	AtLeast bool `json:"atLeast"`
}

func (c Count) String() string {
	if c.AtLeast {
		return fmt.Sprint("at least ", c.N)
	}
	return fmt.Sprint(c.N)
}

// Add adds another count to c.
func (c *Count) Add(more Count) { c.N, c.AtLeast = c.N+more.N, c.AtLeast || more.AtLeast }

// Status is a function's messages in figures. Its JSON is what sbfunc status --json writes.
type Status struct {
	Function   string `json:"function,omitempty"`
	Disabled   bool   `json:"disabled,omitempty"`
	Namespace  string `json:"namespace"`
	Entity     string `json:"entity"`
	RetryQueue string `json:"retryQueue,omitempty"`

	Waiting   Count `json:"waiting"` // those being processed too
	Scheduled Count `json:"scheduled"`
	Retrying  Count `json:"retrying"`
	Dead      Count `json:"dead"` // in both dead-letter queues

	// These say when the oldest message was sent. OldestWaiting is not known for sessions.
	OldestWaiting time.Time `json:"oldestWaiting,omitzero"`
	OldestDead    time.Time `json:"oldestDead,omitzero"`
	Reasons       []Reason  `json:"reasons,omitempty"` // the most common first
	// Warnings say where the real entities disagree with the app.
	Warnings []string `json:"warnings,omitempty"`
}

// StatusOptions says how much [Target.Status] reads.
type StatusOptions struct {
	// Reasons has dead letters read, up to the bound, to count them by reason.
	Reasons bool
	// Sample, if set, is the most that are read for their reasons alone.
	Sample int64
	// CountDead is a number of dead letters that is reached before the bound applies.
	CountDead int64
}

// Status asks the administration API. Without the right to, it counts by peeking, up to a bound.
func (t *Target) Status(ctx context.Context, options StatusOptions) (Status, error) {
	s := Status{Function: t.function.Name, Disabled: t.function.Disabled, Namespace: t.Namespace(), Entity: t.entity.String()}
	if t.fault != nil {
		return s, t.fault
	}
	reasons, partial := reasonCounts{}, false
	for _, q := range t.queues(false) {
		if q.second {
			s.RetryQueue = q.Name
		}
		living, dead, err := t.survey(ctx, q, options, &s.Warnings)
		if q.second && errors.Is(err, errNoEntity) {
			s.Warnings = append(s.Warnings, fmt.Sprintf("the retry queue is missing, so retries are held: %v", err))
			continue
		}
		if err != nil {
			return s, err
		}
		if q.retry && !q.DeadLetters {
			s.Retrying.Add(living.active)
			s.Retrying.Add(living.scheduled)
		} else {
			s.Waiting, s.Scheduled, s.OldestWaiting = living.active, living.scheduled, living.oldest
		}
		s.Dead.Add(dead.active)
		s.OldestDead = earlier(s.OldestDead, dead.oldest)
		partial = partial || dead.active.AtLeast || dead.read < dead.active.N
		for _, r := range dead.reasons {
			reasons.add(r.Reason, r.N)
		}
	}
	if options.Reasons {
		s.Reasons = reasons.largestFirst(partial)
	}
	return s, nil
}

// A tally is what is known of one queue.
type tally struct {
	active, scheduled Count
	read              int64 // how many messages the rest comes from
	oldest            time.Time
	reasons           reasonCounts
}

// survey counts a queue and its dead letters. A trigger on dead letters has none of its own.
func (t *Target) survey(ctx context.Context, q queue, options StatusOptions, warnings *[]string) (living, dead tally, err error) {
	facts := t.describeEntity(ctx, q.Entity)
	bound := min(maxCounted, maxCountSeconds*int64(t.pace.most()))
	livingLimit, deadLimit := bound, max(bound, options.CountDead)
	if facts != nil {
		*warnings = append(*warnings, t.disagreements(q, facts)...)
		const sample = 64 // enough to find the oldest behind a few that are scheduled
		if livingLimit, deadLimit, options.CountDead = sample, cmp.Or(options.Sample, bound), 0; !options.Reasons {
			deadLimit = 1
		}
	}

	// Peeking at sessions keeps them from the function, so it is the last resort.
	if facts == nil || !q.retry && (!facts.sessions || q.DeadLetters) {
		if living, err = t.count(ctx, q, livingLimit, 0); err != nil {
			return living, dead, err
		}
	}
	if !q.DeadLetters {
		buried := q
		buried.DeadLetters = true
		dead, err = t.count(ctx, buried, deadLimit, options.CountDead)
	}
	switch {
	case facts == nil:
	case q.DeadLetters:
		living.active, living.scheduled = Count{N: facts.dead}, Count{}
	default:
		living.active, living.scheduled = Count{N: facts.active}, Count{N: facts.scheduled}
		if dead.active.AtLeast { // otherwise the peek is exact, and agrees with the reasons
			dead.active = Count{N: max(facts.dead, dead.read)}
		}
	}
	return living, dead, err
}

// count reads up to limit messages. Their bytes stop it sooner, but not before it has read least.
func (t *Target) count(ctx context.Context, q queue, limit, least int64) (tally, error) {
	c := tally{reasons: reasonCounts{}}
	bytes, partial, full := 0, false, false
	for m, err := range t.scanQueue(ctx, q, Query{Partial: func() { partial = true }, skims: func() bool { return full }}) {
		if errors.Is(err, errManySessions) {
			partial = true
			break
		} else if err != nil {
			return c, err
		}
		full = c.read == limit || bytes > maxCountedBytes && c.read >= least
		if full && partitionOf(m.Position.Number) == 0 { // or else the oldest may be the first of any partition
			break
		}
		scheduled := isScheduled(m.stored) && !q.DeadLetters
		if !scheduled {
			c.oldest = earlier(c.oldest, m.EnqueuedTime)
		}
		if full {
			continue
		}
		c.read++
		if bytes += m.size(); scheduled {
			c.scheduled.N++
		} else {
			c.active.N++
			c.reasons.add(m.Reason, 1)
		}
	}
	c.active.AtLeast, c.scheduled.AtLeast = partial || full, partial || full
	return c, nil
}

// earlier takes the zero time for none.
func earlier(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
