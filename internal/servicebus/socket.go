package servicebus

import (
	"context"
	"fmt"
	"net"
	"runtime"
	"sync"
	"time"
)

const enoughToWrite = 4 << 10

// socket is a source's connection. It reports its own end, which nothing else would while
// no call is waiting. It also gathers writes, since the SDK makes a system call for each
// settlement. Each call waits for the broker's answer, so few bytes can pile up.
type socket struct {
	net.Conn
	hangUp context.CancelCauseFunc

	mu      sync.Mutex
	pending []byte
	// due has a value while pending waits to be written.
	due chan struct{}

	flushing sync.Mutex
	spare    []byte
}

// newSocket returns a socket that is closed when alive ends.
func newSocket(alive context.Context, hangUp context.CancelCauseFunc, conn net.Conn) *socket {
	s := &socket{Conn: conn, hangUp: hangUp, due: make(chan struct{}, 1)}
	context.AfterFunc(alive, func() { _ = conn.Close() })
	go func() {
		for {
			select {
			case <-s.due:
				yieldWhileGrowing(enoughToWrite, s.size)
				s.flush()
			case <-alive.Done():
				return
			}
		}
	}()
	return s
}

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	s.check(err)
	return n, err
}

// Write cannot fail. A write that does ends the connection, and so the reader's wait.
func (s *socket) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.pending) == 0 {
		select {
		case s.due <- struct{}{}:
		default:
		}
	}
	s.pending = append(s.pending, p...)
	return len(p), nil
}

// SetWriteDeadline does nothing, because one call's deadline must not end the write of others.
func (s *socket) SetWriteDeadline(time.Time) error { return nil }

// Close first sends the SDK's goodbye.
func (s *socket) Close() error {
	_ = s.Conn.SetWriteDeadline(time.Now().Add(closeTimeout)) // fails only if it is closed
	s.flush()
	s.hangUp(errLinkClosed)
	return nil
}

func (s *socket) size() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.pending)
}

func (s *socket) flush() {
	s.flushing.Lock()
	defer s.flushing.Unlock()
	s.mu.Lock()
	s.pending, s.spare = s.spare[:0], s.pending
	s.mu.Unlock()
	if len(s.spare) > 0 {
		_, err := s.Conn.Write(s.spare)
		s.check(err)
	}
}

func (s *socket) check(err error) {
	if err != nil {
		s.hangUp(fmt.Errorf("the connection was lost: %w", err))
	}
}

// yieldWhileGrowing lets the goroutines that are ready to run add to a batch, until it
// has enough. It waits for no other, and so adds no delay on a quiet queue.
func yieldWhileGrowing(enough int, size func() int) {
	for before, now := 0, size(); before < now && now < enough; before, now = now, size() {
		runtime.Gosched()
	}
}
