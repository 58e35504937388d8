package messages

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
)

const (
	// maxGroup is how many dead letters share a write to the disk and a round trip to the
	// broker. A kill may leave that many both copied and in their dead-letter queue.
	maxGroup = 50
	// gatherTime ends a group whose changes are slow, as a person's are.
	gatherTime = time.Second
)

// A removal is the steps that one dead letter has been through.
type removal struct {
	letter *Message
	turn   turn
	edit   edit
	copies []outgoing // to try in turn, until one is sent
	saved  bool
	sent   bool
	left   error // a fault of its own, for which it stays while the others go on
}

// removeChosen removes those of a batch that the plan chose. One that has come before its turn stays in hand.
func (s *sweep) removeChosen(ctx context.Context, batch []*azservicebus.ReceivedMessage) error {
	for _, stored := range batch {
		number := *stored.SequenceNumber
		if c, chosen := s.chosen[number]; !chosen {
			continue
		} else if m := newMessage(stored, s.queue); m.stamp() == c.stamp {
			s.inHand[number] = m
		} else {
			s.Notify.notef("%s is no longer at %s, and %s, which is there now, is left alone.", c.id, c.at, m.MessageID)
			s.progress.Gone++
			s.finish(number)
		}
	}
	for {
		group, err := s.gather(ctx)
		if ctx.Err() != nil {
			return ErrInterrupted
		} else if len(group) == 0 {
			return err
		}
		// If an editor stopped the run, what it had edited still goes.
		if failure := s.remove(ctx, group); failure != nil || err != nil {
			return cmp.Or(failure, err)
		}
	}
}

// gather begins the removal of the next dead letters in hand.
func (s *sweep) gather(ctx context.Context) (group []*removal, err error) {
	start, taken := time.Now(), map[int64]bool{}
	for _, number := range slices.Sorted(maps.Keys(s.inHand)) {
		if len(group) == s.turns.most() || len(group) > 0 && time.Since(start) > gatherTime {
			break
		}
		m, after := s.inHand[number], s.chosen[number].after
		if _, waits := s.chosen[after]; waits && !taken[after] {
			continue
		}
		delete(s.inHand, number)
		if s.begun[number] == nil && s.locks.holds(m.stored) {
			if s.begun[number], err = s.begin(ctx, m); err != nil {
				delete(s.begun, number)
				return group, err
			}
			if time.Since(start) > gatherTime { // a change may have taken any time
				s.locks.renew(ctx, number, m.stored.LockToken)
			}
		}
		if s.locks.holds(m.stored) { // or else it comes round again
			s.begun[number].letter, taken[number] = m, true
			group = append(group, s.begun[number])
		}
	}
	return group, nil
}

// remove saves, then sends, and only then removes.
func (s *sweep) remove(ctx context.Context, group []*removal) error {
	if err := s.save(group); err != nil {
		return err
	}
	var unsent error
	if s.resubmit != nil {
		unsent = s.resubmit.send(ctx, group, s.Notify)
	}
	// An interrupt now waits, so that no message is left in both places.
	return cmp.Or(s.complete(context.WithoutCancel(ctx), group), unsent)
}

func (s *sweep) save(group []*removal) error {
	group = slices.DeleteFunc(slices.Clone(group), func(each *removal) bool { return each.saved || each.left != nil })
	if s.archive == nil || len(group) == 0 {
		return nil
	}
	if err := s.archive.add(group); err != nil {
		return err
	}
	for _, each := range group {
		each.saved = true
	}
	if s.progress.SavedTo == "" {
		s.progress.SavedTo, s.progress.Undo = s.archive.path, s.archive.undo()
		s.report()
	}
	return nil
}

var errNotSent = errors.New("its copy was not sent")

func (s *sweep) complete(ctx context.Context, group []*removal) (failure error) {
	errs := make([]error, len(group))
	var all sync.WaitGroup
	for i, each := range group {
		if errs[i] = errNotSent; s.resubmit == nil || each.sent {
			all.Go(func() {
				errs[i] = within(ctx, settleTimeout, func(ctx context.Context) error { return s.receiver.CompleteMessage(ctx, each.letter.stored, nil) })
			})
		}
	}
	all.Wait()
	for i, each := range group {
		number := each.letter.Position.Number
		if errs[i] == nil || code(errs[i]) == azservicebus.CodeLockLost {
			s.locks.drop(number, each.letter.stored.LockToken)
		} else if !errors.Is(errs[i], errNotSent) {
			failure = s.target.explain(s.String(), errs[i])
		}
		if s.count(each, errs[i] == nil) {
			s.finish(number)
		}
	}
	return failure
}

func (s *sweep) noteCopiesLeft() {
	sent := 0
	for _, r := range s.begun {
		if r.sent {
			sent++
		}
	}
	if sent > 0 {
		s.Notify.notef("Copied but not removed: %s. Another run copies them again, under the same ids.", Plural(sent, "dead letter"))
	}
}
