package messages

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/sbfunc/sbfunc/internal/app"
)

// A queue is one of the places where a target's messages lie.
type queue struct {
	app.Entity
	// retry marks the retry queue and its dead letters, the only places where sbfunc-retry is believed.
	retry bool
	// second marks a retry queue that is shown after its owner's entity.
	second bool
	// sessionless means that the function is known, and has no sessions.
	sessionless bool
	origin      origin
}

// An origin says whose a message is. It is part of the saved form.
type origin struct {
	Namespace string `json:"namespace"`
	Function  string `json:"function,omitempty"`
	// Entity is the queue or subscription that the message first came to.
	Entity string `json:"entity"`
}

func (t *Target) origin() origin { return origin{t.Namespace(), t.Function(), t.home().String()} }

// queues returns the target's queues in the order of their positions.
func (t *Target) queues(deadLetters bool) []queue {
	retries := app.Entity{Name: t.RetryQueue(), DeadLetters: deadLetters || t.entity.DeadLetters}
	own := queue{Entity: t.entity, origin: t.origin(), sessionless: t.function.Name != "" && !t.function.Sessions}
	own.DeadLetters = retries.DeadLetters
	own.retry = same(own.Entity, retries)
	if t.alone || retries.Name == "" {
		return []queue{own}
	}
	return []queue{own, {Entity: retries, retry: true, second: true, origin: own.origin, sessionless: own.sessionless}}
}

// Describe names the queues that a scan reads, such as "orders and orders-retry".
func (t *Target) Describe(deadLetters bool) string {
	var names []string
	for _, q := range t.queues(deadLetters) {
		names = append(names, q.String())
	}
	return strings.Join(names, " and ")
}

// Position is a message's sequence number. A function's entity and its retry queue each
// count from 1, so a position in the retry queue is written with an r, as in r12, and
// comes after all the others.
type Position struct {
	Retry  bool
	Number int64
}

// ParsePosition reads what [Position.String] writes.
func ParsePosition(s string) (Position, error) {
	digits, retry := strings.CutPrefix(strings.ToLower(strings.TrimSpace(s)), "r")
	number, err := strconv.ParseUint(digits, 10, 63)
	if err != nil {
		return Position{}, fmt.Errorf("%q is not a sequence number such as 12, or r12 in the retry queue", s)
	}
	return Position{retry, int64(number)}, nil
}

func (p Position) String() string {
	if p.Retry {
		return fmt.Sprint("r", p.Number)
	}
	return fmt.Sprint(p.Number)
}

// Compare orders positions as a scan gives them.
func (p Position) Compare(other Position) int {
	switch {
	case p.Retry == other.Retry:
		return cmp.Compare(p.Number, other.Number)
	case p.Retry:
		return 1
	default:
		return -1
	}
}

// Span is the positions from First to Last, both included, in one queue.
type Span struct{ First, Last Position }

// ParseSpan reads a position, or a range such as 10-20.
func ParseSpan(s string) (span Span, err error) {
	first, last, isRange := strings.Cut(s, "-")
	if !isRange {
		last = first
	}
	if span.First, err = ParsePosition(first); err == nil {
		span.Last, err = ParsePosition(last)
	}
	span.Last.Retry = span.Last.Retry || span.First.Retry
	if err != nil || span.First.Retry != span.Last.Retry || span.First.Number > span.Last.Number {
		return Span{}, fmt.Errorf("%q is not a sequence number such as 12 (r12 in the retry queue), or a range such as 10-20", s)
	}
	return span, nil
}

func (s Span) contains(p Position) bool { return s.First.Compare(p) <= 0 && p.Compare(s.Last) <= 0 }
