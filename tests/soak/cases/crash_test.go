package cases

import (
	"context"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/tests/soak/cases/order"
)

// The one case that is quick: under the host, a crash's messages come back at once.
func TestACrashHarmsOnlyItsOwnMessage(t *testing.T) {
	everyMode.where(func(m mode) bool { return m == mode{} }).run(t, func(tr *trial) {
		tr.set("MAX_ATTEMPTS", "2")
		tr.crashAmong(3, 1, order.Panic, "exit status 2", "panic: as ordered")
	})
}

// crashAmong has one message crash, with neighbours in its function and bystanders in another. Both kinds
// are in the midst of their work whenever it does. Its waits are cut, since it has to use up its attempts.
func (tr *trial) crashAmong(neighbours, bystanders int, crash order.Order, cause ...string) {
	const culprit = "culprit"
	tr.set("RETRY_DELAY", "100ms")
	healthy, others := series("healthy", neighbours), series("bystander", bystanders)
	tr.direct = func(ctx context.Context, r run) order.Order {
		switch {
		case r.InChild():
		case r.ID == culprit:
			pause(ctx, 200*time.Millisecond) // for the others to start
		case tr.crashes() < r.number && r.number <= 2:
			pause(ctx, 2*time.Second)
		}
		if r.ID == culprit {
			return crash
		}
		return order.Succeed
	}
	tr.sendTo(order.Bystander, others...)
	tr.send(append([]string{culprit}, healthy...)...)
	in := tr.startInstance()
	tr.drain()

	tr.wantUnharmed(append(healthy, others...)...)
	tr.wantVerdict(culprit, message.Crashed, tr.policy().MaxAttempts, cause...)
	if crashes, starts := tr.crashes(), len(in.handlers()); crashes > 2 || starts != crashes+1 {
		tr.fault(culprit, "crashed the handler %d times, which started %d times; want two crashes at most", crashes, starts)
	}
}
