package localbus_test

import (
	"fmt"
	"testing"

	sb "github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/go-amqp"

	"github.com/sbfunc/sbfunc/internal/tool/localbus"
)

func partition(m *sb.ReceivedMessage) int64 { return *m.SequenceNumber >> 48 }

func TestAPeekAnswersFromOnePartition(t *testing.T) {
	const partitions, each = 16, 3
	f := start(t, localbus.Config{Topics: []localbus.Topic{{Name: "t", EnablePartitioning: true, Subscriptions: []localbus.Subscription{{Name: "s"}}}}})
	var sent []*sb.Message
	for i := range partitions * each {
		sent = append(sent, text(fmt.Sprint(i)))
	}
	f.ok(f.sendBatch("t", sent...))
	r := f.receiver("t/Subscriptions/s")
	peek := func(from int64) []*sb.ReceivedMessage {
		page, err := r.PeekMessages(f.ctx, 100, &sb.PeekMessagesOptions{FromSequenceNumber: &from})
		f.ok(err)
		return page
	}

	answered := map[int64]bool{}
	for range partitions {
		page := peek(0)
		f.equal(len(page), each)
		for i, m := range page {
			f.equal(*m.SequenceNumber, partition(page[0])<<48+int64(i+1))
		}
		f.equal(bodies(peek(*page[1].SequenceNumber)), bodies(page[1:]))
		answered[partition(page[0])] = true
	}
	f.equal(len(answered), partitions)

	for _, want := range sent { // no partition starves
		m := f.receive(r)
		f.equal(m.Body, want.Body)
		f.ok(r.DeadLetterMessage(f.ctx, m, nil))
	}
	f.equal(len(f.peek("t/Subscriptions/s/$DeadLetterQueue")), each)
}

func TestPartitionsWithDuplicateDetectionRefuseABatchOfDifferentIDs(t *testing.T) {
	f := start(t, queues(localbus.Queue{Name: "q", EnablePartitioning: true, RequiresDuplicateDetection: true}))
	a, b := &sb.Message{MessageID: new("a"), Body: []byte("a")}, &sb.Message{MessageID: new("b"), Body: []byte("b")}
	f.refused(f.sendBatch("q", a, b), amqp.ErrCondNotAllowed, "distinct SessionId, PartitionKey, or MessageId")
	f.holds("q")

	a.PartitionKey, b.PartitionKey = new("k"), new("k")
	f.ok(f.sendBatch("q", a, b))
	f.holds("q", "a", "b")
}
