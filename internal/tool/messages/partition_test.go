package messages

import "testing"

// The local bus always answers from the partition that a peek names, so this is the only test of a broker that does not.
func TestACursorKnowsWhenAPartitionKeptSilent(t *testing.T) {
	const first = 60<<countBits | 1
	for _, answers := range []bool{true, false} {
		at, read := newCursor(0), false
		if at.accepts(first) {
			t.Fatal("it went on from partition 60, past those before it")
		}
		for at.leavePartition() {
			if answers && partitionOf(at.next) == partitionOf(first) {
				read = at.accepts(first)
			}
		}
		if read != answers || at.missed == answers {
			t.Errorf("where the partition answers is %t, read is %t and missed is %t", answers, read, at.missed)
		}
	}
}
