package broker

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"
)

func TestMessagesThatAreDueTogetherKeepTheirOrder(t *testing.T) {
	run(t, Queue{}, func(f *fixture) {
		due := time.Now().Add(time.Hour)
		f.send(Message{MessageID: "never", ScheduledEnqueueTime: time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)})
		for i := range 1000 {
			f.send(Message{MessageID: fmt.Sprint(i), ScheduledEnqueueTime: due})
		}
		time.Sleep(time.Hour)
		synctest.Wait()
		d := f.q.Describe()
		f.equal([]int{d.Active, d.Scheduled}, []int{1000, 1})
		for i := range 1000 {
			f.equal(f.take(f.q).MessageID, fmt.Sprint(i))
		}
	})
}

func TestADeferredMessageOutlivesItsLockAndExpiresWhenAskedFor(t *testing.T) {
	run(t, Queue{DefaultMessageTimeToLive: time.Hour, DeadLetteringOnMessageExpiration: true}, func(f *fixture) {
		f.send(Message{MessageID: "a"})
		m := f.take(f.q)
		f.is(f.q.Settle(m.LockToken, Defer, nil), nil)
		_, err := f.q.TakeDeferred(PeekLock, m.SequenceNumber)
		f.is(err, nil)

		time.Sleep(2 * time.Hour)
		page, err := f.q.Peek(0, 1)
		f.is(err, nil)
		peeked := page[0]
		f.equal([]bool{peeked.Deferred, peeked.LockedUntil.IsZero()}, []bool{true, true})
		_, err = f.q.TakeDeferred(PeekLock, m.SequenceNumber)
		f.is(err, ErrMessageNotFound)
		f.equal(f.take(f.dead).Properties[DeadLetterReason], "TTLExpiredException")
	})
}
