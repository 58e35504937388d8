package localhost_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
)

func batchRig(t *testing.T, q broker.Queue) *rig {
	r := queueRig(t, q)
	r.function("f", fmt.Sprintf(`"queueName": "q", "cardinality": "many", "isSessionsEnabled": %t`, q.RequiresSession))
	return r
}

// batchesOf makes the size of a batch independent of timing.
func batchesOf(n int) []string {
	return []string{fmt.Sprint(serviceBus, "maxMessageBatchSize=", n), fmt.Sprint(serviceBus, "minMessageBatchSize=", n)}
}

// expectBatch returns the next invocation, which must be these deliveries, as in "a#1 b#2".
func (r *rig) expectBatch(want string) call {
	r.Helper()
	c := r.next()
	var ids, got []string
	var counts []int
	r.check(json.Unmarshal([]byte(c.Metadata["MessageIdArray"].(string)), &ids))
	r.check(json.Unmarshal([]byte(c.Metadata["DeliveryCountArray"].(string)), &counts))
	for i := range ids {
		got = append(got, fmt.Sprint(ids[i], "#", counts[i]))
	}
	if strings.Join(got, " ") != want {
		r.Fatalf("got the batch %s, want %s", got, want)
	}
	return c
}

func TestOneStatusSettlesABatchAndTheNextWaitsForIt(t *testing.T) {
	for prefix, sessions := range map[string]bool{"": false, "s/": true} {
		t.Run(fmt.Sprint("sessions=", sessions), func(t *testing.T) {
			r := batchRig(t, broker.Queue{RequiresSession: sessions})
			r.send("q", prefix+"a", prefix+"b", prefix+"c", prefix+"d")
			r.start(batchesOf(2)...)
			r.expectBatch(prefix + "a#1 " + prefix + "b#1").fail()
			r.expectBatch(prefix + "a#2 " + prefix + "b#2").succeed()
			r.expectBatch(prefix + "c#1 " + prefix + "d#1").succeed()
			r.awaitCount("broker: q completed", 4)
		})
	}
}

func TestAFunctionsOwnBatchSizeWins(t *testing.T) {
	r := queueRig(t, broker.Queue{})
	r.function("f", `"queueName": "q", "cardinality": "many", "maxMessageBatchSize": 2`)
	r.send("q", "a", "b", "c", "d")
	r.start(batchesOf(4)...)
	r.expectBatch("a#1 b#1").succeed()
	r.expectBatch("c#1 d#1").succeed()
}

func TestASmallBatchGoesAfterMaxBatchWaitTime(t *testing.T) {
	r := batchRig(t, broker.Queue{})
	r.start(append(batchesOf(5), serviceBus+"maxBatchWaitTime=00:00:00.1")...)
	r.send("q", "a")
	r.expectBatch("a#1").succeed()
	r.await("broker: q completed a")
}

func TestABatchsLocksAreNotRenewed(t *testing.T) {
	simulate(t, broker.Queue{LockDuration: time.Second}, func(r *rig) {
		r.function("f", `"queueName": "q", "cardinality": "many"`)
		r.start(batchesOf(1)...)
		r.send("q", "a")
		c := r.expectBatch("a#1")
		r.await("broker: q lock-expired a")
		c.succeed()
		r.await("host: lock lost")
		r.expectBatch("a#2")
	})
}

func TestStopGivesABatchBack(t *testing.T) {
	r := batchRig(t, broker.Queue{})
	r.send("q", "a", "b")
	host := r.start(batchesOf(2)...)
	r.expectBatch("a#1 b#1")
	host.Stop()
	r.start(batchesOf(2)...)
	r.expectBatch("a#2 b#2")
	r.count("lock-expired", 0)
}
