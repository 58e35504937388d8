package messages

import (
	"cmp"
	"fmt"
	"slices"
)

// A turn is a dead letter's place in its session. It is zero where order does not matter.
type turn struct {
	session string
	// number is the sequence number with which it first came. A dead letter's own says
	// less: it may be that of a copy in the retry queue, or of a resubmit that failed again.
	number int64
}

func (r *resubmitter) turnOf(m *Message) turn {
	if r == nil || m.SessionID == "" || r.viaRetryQueue() {
		return turn{}
	}
	return turn{m.SessionID, m.identity().SequenceNumber}
}

func (r *resubmitter) sortBySession(letters []*Message) {
	numbers := make(map[*Message]int64, len(letters))
	for _, m := range letters {
		numbers[m] = r.turnOf(m).number
	}
	slices.SortStableFunc(letters, func(a, b *Message) int { return cmp.Compare(numbers[a], numbers[b]) })
}

// leave keeps a dead letter where it is, and with it the later ones of its session.
func (r *resubmitter) leave(each *removal, why error) {
	each.left = why
	if first, stopped := r.stoppedAt[each.turn.session]; each.turn != (turn{}) && (!stopped || each.turn.number < first.number) {
		r.stoppedAt[each.turn.session] = each.turn
	}
}

// holdBack leaves a dead letter that would overtake one which was left.
func (r *resubmitter) holdBack(each *removal) {
	if first, stopped := r.stoppedAt[each.turn.session]; stopped && first.number < each.turn.number && each.left == nil && !each.sent {
		each.left = fmt.Errorf("it must not overtake an earlier message of the session %q, which was left", first.session)
	}
}

// A choice is what a plan knows of a dead letter that it will remove.
type choice struct {
	stamp
	turn  turn
	at    Position
	depth int   // how many dead letters its queue has, up to this one
	after int64 // the sequence number of one in the same part that must go first, or 0
}

// divide shares the chosen dead letters among parts, to be swept one after another. A sweep goes
// through one queue from front to back, so that is one part for each queue, unless a session's
// order runs against that. Then the queues take further turns.
func divide(queues []part, chosen []choice) []*part {
	slices.SortStableFunc(chosen, func(a, b choice) int { return cmp.Compare(a.turn.number, b.turn.number) })
	type place struct {
		part   int
		number int64
	}
	var parts []*part
	latest := map[string]place{} // by session
	for _, c := range chosen {
		i, before := 0, latest[c.turn.session]
		if c.turn != (turn{}) {
			i = before.part
		}
		if c.turn != (turn{}) && queues[i%len(queues)].second == c.at.Retry {
			if c.after = before.number; c.at.Number < before.number {
				i, c.after = i+1, 0
			}
		}
		for queues[i%len(queues)].second != c.at.Retry {
			i++
		}
		for len(parts) <= i {
			next := queues[len(parts)%len(queues)]
			next.chosen = map[int64]choice{}
			parts = append(parts, &next)
		}
		in := parts[i]
		in.chosen[c.at.Number], in.last, in.reach = c, max(in.last, c.at.Number), max(in.reach, c.depth)
		latest[c.turn.session] = place{i, c.at.Number}
	}
	for i, in := range parts { // what earlier parts remove is no longer in front
		deepest := in.reach
		for j := i % len(queues); j < i; j += len(queues) {
			for _, c := range parts[j].chosen {
				if c.depth < deepest {
					in.reach--
				}
			}
		}
	}
	return slices.DeleteFunc(parts, func(in *part) bool { return len(in.chosen) == 0 })
}
