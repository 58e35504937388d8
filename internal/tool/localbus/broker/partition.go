package broker

import (
	"cmp"
	"hash/crc32"
	"math/bits"
)

const (
	partitionCount = 16
	// firstPartition is high enough to put every sequence number past 2^53, where a float loses digits.
	firstPartition = 51
	// A sequence number has its partition's id above these bits. The id is 0 on an entity without partitions.
	countBits = 48
)

func partitionOf(sequenceNumber int64) int64 { return sequenceNumber >> countBits }

// turn orders messages for receivers. It takes from each partition in turn, so that none starves.
func turn(sequenceNumber int64) int64 {
	return int64(bits.RotateLeft64(uint64(sequenceNumber), 64-countBits))
}

// partitionKey is what decides a message's partition, or "" if any will do.
func (e *Entity) partitionKey(m *Message) string {
	key := cmp.Or(m.SessionID, m.PartitionKey)
	if key == "" && e.settings.RequiresDuplicateDetection {
		return m.MessageID
	}
	return key
}

func (e *Entity) nextSequenceNumber(m *Message) int64 {
	var partition int64
	switch key := e.partitionKey(m); {
	case !e.settings.EnablePartitioning:
	case key != "":
		partition = firstPartition + int64(crc32.ChecksumIEEE([]byte(key))%partitionCount)
	default:
		partition = firstPartition + e.keyless%partitionCount
		e.keyless++
	}
	e.numbered[partition]++
	return partition<<countBits | e.numbered[partition]
}

// checkOnePartition refuses a batch that duplicate detection would have to look for in several partitions.
func (e *Entity) checkOnePartition(batch []Message) error {
	if !e.settings.EnablePartitioning || !e.settings.RequiresDuplicateDetection {
		return nil
	}
	for i := 1; i < len(batch); i++ {
		if key := e.partitionKey(&batch[i]); key == "" || key != e.partitionKey(&batch[0]) {
			// The second sentence is Azure's.
			return e.notAllowed("refuses the batch. Batching brokered messages with distinct SessionId, PartitionKey, or MessageId " +
				"is not supported for an entity with partitioning and duplicate detection enabled.")
		}
	}
	return nil
}

// peekStart chooses the partition that answers a peek, and returns its first message from a sequence number on.
// That is the number's own partition while it has more. After that, the later ones take turns at "answering first".
func (e *Entity) peekStart(messages *index, from int64) (start int64, ok bool) {
	var starts []int64
	for next := messages.Iter(); next.Seek(from); from = (partitionOf(next.Key()) + 1) << countBits {
		if starts == nil && partitionOf(next.Key()) == partitionOf(from) {
			return next.Key(), true
		}
		starts = append(starts, next.Key())
	}
	if starts == nil {
		return 0, false
	}
	e.peeks++
	return starts[e.peeks%len(starts)], true
}
