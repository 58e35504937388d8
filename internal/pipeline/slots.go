package pipeline

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

// slotsHeld are an attempt's slots: its process's, and that of a batch's call which it makes.
type slotsHeld struct {
	mu   sync.Mutex
	of   []chan struct{}
	room [2]chan struct{}
}

func (s *slotsHeld) take(ctx context.Context, slots chan struct{}, latest time.Time) error {
	if ctx.Err() != nil {
		return interrupt(whyCancelled(ctx))
	}
	select {
	case slots <- struct{}{}: // the usual case needs no timer
	default:
		select {
		case slots <- struct{}{}:
		case <-ctx.Done():
			return interrupt(whyCancelled(ctx))
		case <-time.After(time.Until(latest)):
			return tooLate(fmt.Errorf("%w for one of the %d slots: raise SBFUNC_MAX_CONCURRENT, lower maxConcurrentCalls, or look for a process that ignores its context", errWaitedTooLong, cap(slots)))
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.of == nil {
		s.of = s.room[:0]
	}
	s.of = append(s.of, slots)
	return nil
}

// release gives back one of slots, if one is held.
func (s *slotsHeld) release(slots chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.Index(s.of, slots); i >= 0 {
		s.of = slices.Delete(s.of, i, i+1)
		<-slots
	}
}

func (s *slotsHeld) any() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.of) > 0
}
