package messages

import "math"

const (
	// A sequence number has its partition's id above these bits, and counts within that partition.
	countBits = 48
	// maxPartitions is how many an entity may have. Their ids are consecutive, and need not start at 0.
	maxPartitions = 16
)

func partitionOf(sequenceNumber int64) int64 { return sequenceNumber >> countBits }

// A cursor is where a scan peeks next. A peek answers from one partition: the one that its
// sequence number names while that has more, and after that any later one. To go on from
// the last answer would skip partitions, so the cursor asks each that may exist in turn.
type cursor struct {
	next int64
	// The least and the greatest partition id that is known to exist. They are 0 without partitions.
	lowest, highest int64
	// promised has the partitions that answered out of turn, and have not yet been read.
	promised map[int64]bool
	// missed means that one of those did not answer in its turn, so others may have kept silent too.
	missed bool
}

func newCursor(from int64) *cursor {
	return &cursor{next: from, lowest: partitionOf(from), highest: partitionOf(from), promised: map[int64]bool{}}
}

// accepts reports whether a message comes next in order, and if so moves past it.
func (c *cursor) accepts(sequenceNumber int64) bool {
	id := partitionOf(sequenceNumber)
	if c.highest == 0 || id < c.lowest {
		c.lowest = id
	}
	c.highest = max(c.highest, id)
	switch {
	case sequenceNumber < c.next:
		c.missed = true
	case id > partitionOf(c.next):
		c.promised[id] = true
	default:
		delete(c.promised, id)
		c.next = sequenceNumber + 1
		return true
	}
	return false
}

// leavePartition moves to the next partition that may exist, and reports whether there is one.
func (c *cursor) leavePartition() bool {
	id := partitionOf(c.next)
	c.missed = c.missed || c.promised[id]
	id = max(id+1, c.highest-maxPartitions+1)
	c.next = id << countBits
	return c.highest > 0 && id <= min(max(c.highest, c.lowest+maxPartitions-1), partitionOf(math.MaxInt64))
}
