package broker

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestADirectedBrokerMovesSchedulesByAdvanceAndLocksByTheSystemsClock(t *testing.T) {
	run(t, Queue{}, func(f *fixture) {
		f.broker.Direct(Director{})
		due := f.broker.Now().Add(time.Hour)
		f.send(Message{MessageID: "locked"})
		f.send(Message{MessageID: "later", ScheduledEnqueueTime: due})
		f.take(f.q)
		next, _ := f.broker.NextDue()
		f.equal(next, due)

		f.broker.Advance(59 * time.Minute)
		f.equal(f.broker.Census(), []Count{{Path: f.q.path, Total: 2, Locked: 1, Scheduled: 1}})
		time.Sleep(2 * time.Hour)
		synctest.Wait()
		f.equal(f.broker.Census(), []Count{{Path: f.q.path, Total: 2, Ready: 1, Scheduled: 1}})
		f.broker.Advance(time.Minute)
		f.equal(f.broker.Census(), []Count{{Path: f.q.path, Total: 2, Ready: 2}})
	})
}
