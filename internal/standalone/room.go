package standalone

import (
	"context"
	"time"
)

// room counts the places that are taken, of as many as its capacity.
type room chan struct{}

// reserve waits for a free place, and takes up to most. For linger after the first, it also
// waits for those that are still taken. It returns 0 if ctx ends or broken is closed first.
func (r room) reserve(ctx context.Context, broken <-chan struct{}, most int, linger time.Duration) (places int) {
	if ctx.Err() != nil {
		return 0
	}
	select {
	case r <- struct{}{}:
	case <-broken:
		return 0
	case <-ctx.Done():
		return 0
	}
	var enough <-chan time.Time
	for places = 1; places < min(most, cap(r)); places++ {
		if r.tryReserve() {
			continue
		}
		if linger == 0 {
			return places
		}
		if enough == nil {
			enough = time.After(linger)
		}
		select {
		case r <- struct{}{}:
		case <-enough:
			return places
		}
	}
	return places
}

func (r room) tryReserve() bool {
	select {
	case r <- struct{}{}:
		return true
	default:
		return false
	}
}

func (r room) free(places int) {
	for range places {
		<-r
	}
}
