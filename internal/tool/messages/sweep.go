package messages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
)

const (
	maxReceive = 1000
	// idleTimeout is how long to wait for a dead letter that the plan says is there.
	idleTimeout = 5 * time.Second
	// batchWait lets a batch fill. The SDK gives back what comes late, which could reorder a session.
	batchWait = time.Second
	// maxUnsettled is about how many locked messages the broker lets one link hold.
	maxUnsettled = 5000
)

var errLockedElsewhere = errors.New("another receiver has locked them, such as a resubmit or delete that is still running or was killed: " +
	"try again when it has ended and its locks have too, within 5 minutes")

var errDetached = errors.New("the link was detached, and the dead letters that were on their way stay locked for 5 minutes at most: " +
	"try again then, and handle those in front first")

// A sweep carries out one part of a plan. Service Bus cannot hand over a chosen message,
// only the next one that is not locked. So the sweep keeps the others locked as it passes
// them, and unlocks them at the end.
//
// A dead letter whose lock ends all the same comes round again. It is passed again, or its
// removal goes on from the step that it had reached.
type sweep struct {
	*run
	*part
	receiver *azservicebus.Receiver
	locks    *locks
	seen     map[int64]bool
	inHand   map[int64]*Message // chosen ones that are received, and not yet in a group
	begun    map[int64]*removal
	detached bool // the receiver has lost a link
}

// lockWarning is "" unless the sweep would hold more locks than a link may.
func (in *part) lockWarning() string {
	passed := in.reach - len(in.chosen)
	if partitionOf(in.last) > 0 { // any of them may come first
		passed = in.total - len(in.chosen)
	}
	if passed+min(len(in.chosen), maxReceive) <= maxUnsettled {
		return ""
	}
	return fmt.Sprintf("The %d dead letters in front of the chosen ones in %s must be locked on the way, and Service Bus detaches a link that holds about %d. "+
		"This may then stop early, with nothing lost. To be sure, resubmit or delete those in front first.", passed, in, maxUnsettled)
}

func (r *run) sweep(ctx context.Context, in *part) error {
	receiver, err := r.target.openReceiver(ctx, in.Entity, r.Notify) // now, so that signing in does not count as idle
	if err != nil {
		return r.target.explain(in.String(), err)
	}
	s := &sweep{
		run: r, part: in, receiver: receiver, locks: keepLocks(ctx, receiver),
		seen: map[int64]bool{}, inHand: map[int64]*Message{}, begun: map[int64]*removal{},
	}
	err = s.pass(ctx)

	// The receiver goes first, or what it had asked for and not got would be locked anew.
	held := s.locks.stop()
	shut(receiver)
	if r.target.unlock(context.WithoutCancel(ctx), in.Entity, held) != nil {
		r.Notify.notef("Some dead letters stay locked, for 5 minutes at most.")
	}
	s.noteCopiesLeft()
	return err
}

// pass receives until no chosen dead letter is left.
func (s *sweep) pass(ctx context.Context) error {
	// Between two chosen ones, all the others may pass, and come round a few times more.
	patience := 4*s.total + maxReceive
	var strays, fruitless, repeats int
	for checked := false; len(s.chosen) > 0; {
		wanted := len(s.chosen)
		batch, err := s.receive(ctx, s.batchSize(strays))
		if err != nil {
			return s.target.explain(s.String(), err)
		}
		again, beyond := s.hold(batch)
		if err := s.removeChosen(ctx, batch); err != nil {
			return err
		}
		strays, fruitless, repeats = again+beyond, fruitless+len(batch), repeats+again
		// What should have come by now may be in someone else's hands.
		if len(s.chosen) == wanted && (len(batch) == 0 || fruitless > patience || beyond > 0 && !checked) {
			if err := s.awaitOthers(ctx); err != nil {
				return err
			}
			checked = true
		}
		switch {
		case len(s.chosen) < wanted:
			fruitless, repeats = 0, 0
		case s.detached && (fruitless > patience || len(batch) == 0):
			return errDetached
		case fruitless > patience && 2*repeats > fruitless:
			return fmt.Errorf("the locks of the %s in front end faster than they can be renewed: raise the entity's LockDuration, or handle those first",
				Plural(s.reach-len(s.chosen), "dead letter"))
		case fruitless > patience || len(batch) == 0:
			return errLockedElsewhere
		}
	}
	return nil
}

// batchSize asks for the dead letters up to the last chosen one, so that those behind it are
// left alone. Strays, which the plan did not expect, suggest that more of them will come.
func (s *sweep) batchSize(strays int) int {
	ahead := max(s.reach-len(s.seen), 1)
	return max(1, min(ahead+2*strays, maxReceive, s.target.pace.most(), bodyBudget/s.largest))
}

// receive returns no messages if none comes in time.
func (s *sweep) receive(ctx context.Context, size int) (batch []*azservicebus.ReceivedMessage, err error) {
	err = s.target.call(ctx, s.Notify, func() (int, error) {
		batch, err = s.awaitBatch(ctx, size)
		return len(batch), err
	})
	return batch, err
}

func (s *sweep) awaitBatch(ctx context.Context, size int) ([]*azservicebus.ReceivedMessage, error) {
	idle, cancel := context.WithTimeout(ctx, idleTimeout)
	defer cancel()
	for {
		start := time.Now()
		batch, err := s.receiver.ReceiveMessages(idle, size, &azservicebus.ReceiveMessagesOptions{TimeAfterFirstMessage: batchWait})
		// The SDK reports no error when it loses its link. It only gives up on the batch early.
		if err == nil && idle.Err() == nil && (len(batch) == 0 || len(batch) < size && time.Since(start) < batchWait) {
			s.noteDetach(len(batch))
		}
		switch {
		case errors.Is(err, context.DeadlineExceeded):
			return nil, nil
		case len(batch) > 0 || err != nil:
			slices.SortFunc(batch, func(a, b *azservicebus.ReceivedMessage) int { return cmp.Compare(*a.SequenceNumber, *b.SequenceNumber) })
			return batch, err
		}
	}
}

func (s *sweep) noteDetach(received int) {
	if !s.detached {
		s.Notify.notef("The link to %s was detached while it held %s, so this goes on with a new one. Service Bus does that at about %d, or the connection was lost.",
			s, Plural(s.locks.count()+received, "lock"), maxUnsettled)
	}
	s.detached = true
}

// hold keeps a batch locked, and counts those that came before and those that lie behind the last chosen one.
func (s *sweep) hold(batch []*azservicebus.ReceivedMessage) (again, beyond int) {
	for _, letter := range batch {
		s.locks.add(letter)
		s.largest = max(s.largest, len(letter.Body))
		switch number := *letter.SequenceNumber; {
		case s.seen[number]:
			again++
		case number > s.last:
			beyond++
		}
		s.seen[*letter.SequenceNumber] = true
	}
	return again, beyond
}

// awaitOthers waits for as long as another receiver goes on removing chosen dead letters.
func (s *sweep) awaitOthers(ctx context.Context) error {
	for {
		wanted := len(s.chosen)
		if err := s.forgetGone(ctx); err != nil || len(s.chosen) == wanted || len(s.chosen) == 0 {
			return err
		}
		if sleep(ctx, time.Second) != nil {
			return ErrInterrupted
		}
	}
}

// forgetGone takes out of the plan what is no longer in the queue.
func (s *sweep) forgetGone(ctx context.Context) error {
	gone := maps.Clone(s.chosen)
	span := Span{Position{s.second, slices.Min(slices.Collect(maps.Keys(gone)))}, Position{s.second, s.last}}
	query := Query{Filter: Filter{Spans: []Span{span}}, From: span.First, Partial: func() { clear(gone) }} // what was not seen may yet be there
	for m, err := range s.target.scanQueue(ctx, s.queue, query) {
		if err != nil {
			return err
		}
		if gone[m.Position.Number].stamp == m.stamp() {
			delete(gone, m.Position.Number)
		}
	}
	for number := range gone {
		if r := s.begun[number]; r != nil && r.sent {
			s.Notify.notef("Another receiver removed %s after its copy was sent. If that was a resubmit too, there are two copies with one id.", r.letter.MessageID)
			s.count(r, true)
		} else {
			s.progress.Gone++
			s.report()
		}
		s.finish(number)
	}
	return nil
}

// finish takes a dead letter out of the plan.
func (s *sweep) finish(number int64) {
	delete(s.chosen, number)
	delete(s.inHand, number)
	delete(s.begun, number)
}
