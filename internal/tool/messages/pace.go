package messages

import (
	"context"
	"math"
	"time"

	"golang.org/x/time/rate"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/servicebus"
)

const (
	// DefaultMaxOps is a tenth of what the Standard tier allows a whole namespace in a second.
	// Each message that is sent, received or peeked at is one operation.
	DefaultMaxOps = 100
	busyPatience  = 2 * time.Minute
)

// A pace is a number of messages a second.
type pace struct{ limiter *rate.Limiter }

// newPace takes 0 for no limit.
func newPace(perSecond float64, burst int) pace {
	if perSecond == 0 {
		return pace{rate.NewLimiter(rate.Inf, math.MaxInt32)}
	}
	return pace{rate.NewLimiter(rate.Limit(perSecond), max(1, burst))}
}

// namespacePace leaves the local bus alone, unless the user has asked otherwise.
func namespacePace(c app.Connection, maxOps uint16) pace {
	if maxOps == 0 && !c.IsLoopback() {
		maxOps = DefaultMaxOps
	}
	return newPace(float64(maxOps), int(maxOps))
}

// most is how many messages one call may carry.
func (p pace) most() int { return p.limiter.Burst() }

// charge counts n messages, and returns how long it is until they are paid for.
func (p pace) charge(n int) time.Duration {
	return p.limiter.ReserveN(time.Now(), min(n, p.most())).Delay()
}

// call makes one exchange with the broker, which reports how many messages it carried. It keeps
// to the namespace's pace, and tries again for as long as it is worth waiting for a busy broker.
func (t *Target) call(ctx context.Context, notify Notifier, exchange func() (carried int, err error)) error {
	for waited := time.Duration(0); ; {
		if err := sleep(ctx, t.pace.charge(1)); err != nil {
			return err
		}
		carried, err := exchange()
		t.pace.charge(max(carried-1, 0)) // which the next call waits for
		wait := servicebus.BusyWait(err)
		if wait == 0 || waited >= busyPatience {
			return err
		}
		if waited == 0 {
			notify.notef("%s is busy, so this waits for it.", t.Namespace())
		}
		if err := sleep(ctx, wait); err != nil {
			return err
		}
		waited += wait
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-ctx.Done():
		case <-time.After(d):
		}
	}
	return ctx.Err()
}
