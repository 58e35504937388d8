package program

import (
	"io"
	"sync"
	"time"
)

// A write to a pipe is a large part of what a message costs in a batch or with no host. So
// a line that can wait does, for this long or until this much has gathered.
const (
	maxLineWait  = 5 * time.Millisecond
	maxLineBytes = 32 << 10
)

// lineBuffer keeps lines in order, whether they are written at once or through [later].
type lineBuffer struct {
	out io.Writer

	mu      sync.Mutex
	waiting []byte
}

func (b *lineBuffer) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.flushLocked()
	return b.out.Write(line)
}

func (b *lineBuffer) flush() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.flushLocked()
}

func (b *lineBuffer) flushLocked() {
	if len(b.waiting) > 0 {
		_, _ = b.out.Write(b.waiting) // there is nowhere to report a log that fails
		b.waiting = b.waiting[:0]
	}
}

// later writes its lines within maxLineWait.
type later struct{ *lineBuffer }

func (l later) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.waiting) == 0 {
		time.AfterFunc(maxLineWait, l.flush)
	}
	if l.waiting = append(l.waiting, line...); len(l.waiting) >= maxLineBytes {
		l.flushLocked()
	}
	return len(line), nil
}
