//go:build soak

package cases

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/tests/soak/cases/order"
)

// These start thousands of children. A bus that is starved for seconds is an outage of its
// own, so only some of them run at once, and no other case runs beside them.
func TestCrashes(t *testing.T) {
	places := make(chan struct{}, 12)
	t.Run("one-in-twenty", func(t *testing.T) { everyMode.runWithin(t, places, (*trial).crashOneInTwenty) })
	for crash, cause := range map[order.Order][]string{
		order.Exit:     {"exit status 3"},
		order.Panic:    {"exit status 2", "panic: as ordered"},
		order.Overflow: {"exit status 2", "stack overflow"},
		order.Exhaust:  {"exit status 2", "memory"},
	} {
		t.Run(string(crash), func(t *testing.T) {
			if crash == order.Exhaust && runtime.GOOS != "linux" {
				t.Skip("only Linux keeps to a cap on a program's memory")
			}
			everyMode.runWithin(t, places, func(tr *trial) { tr.crashAmong(200, 32, crash, cause...) })
		})
	}
}

func (tr *trial) crashOneInTwenty() {
	healthy, culprits := series("healthy", 950), series("culprit", 50)
	tr.set("RETRY_DELAY", "100ms")
	tr.direct = func(_ context.Context, r run) order.Order {
		if r.is("culprit") {
			return order.Exit
		}
		return order.Succeed
	}
	tr.send(spread(healthy, culprits)...)
	tr.startInstance()
	tr.drain()

	tr.wantUnharmed(healthy...)
	attempts := tr.policy().MaxAttempts
	for _, id := range culprits {
		tr.wantVerdict(id, message.Crashed, attempts, "exit status 3")
	}
}

// afterTwoCrashes is a process that makes its message a suspect, and then obeys the order.
func afterTwoCrashes(then order.Order) func(context.Context, run) order.Order {
	return func(_ context.Context, r run) order.Order {
		if r.number <= 2 {
			return order.Exit
		}
		return then
	}
}

func TestMainCannotStartTwice(t *testing.T) {
	everyMode.run(t, func(tr *trial) {
		// Another address than the one on which every other test takes its free ports.
		host := map[bool]string{true: "127.0.0.2", false: "127.0.0.1"}[runtime.GOOS == "linux"]
		listener, err := net.Listen("tcp", host+":0")
		must(tr.t, err)
		must(tr.t, listener.Close())
		tr.environ = append(tr.environ, order.AddressSetting+"="+listener.Addr().String())
		tr.direct = afterTwoCrashes(order.Succeed)
		tr.send("suspect")
		in := tr.startInstance()
		tr.drain()

		tr.wantUnharmed("suspect")
		tr.await("the log to say why", func() bool {
			return in.log.lines("is not isolated", "messageId=suspect", "address already in use") != nil
		})
	})
}

func TestChildrenDieWithTheirParent(t *testing.T) {
	everyMode.where(func(m mode) bool { return !m.sessions && !m.retryQueue }).run(t, func(tr *trial) {
		hang := afterTwoCrashes(order.Hang)
		tr.direct = func(ctx context.Context, r run) order.Order {
			if r.number > 3 {
				return order.Succeed
			}
			return hang(ctx, r)
		}
		tr.send("suspect")
		in := tr.startInstance()
		tr.await("a run that hangs", func() bool { return tr.life("suspect").count(order.Hang) == 1 })
		hanging := tr.runs("suspect")[2]
		child, err := os.FindProcess(hanging.PID)
		must(tr.t, err)
		if time.Sleep(time.Second); !hanging.InChild() || !isRunning(child) {
			tr.fault("suspect", "should be running in a child")
		}

		in.signal(os.Kill)
		tr.await("the child to die", func() bool { return !isRunning(child) })
		tr.drain()
		tr.wantUnharmed("suspect")
	})
}

// isRunning is false for an orphan that has ended, even in a container where nothing waits for it.
func isRunning(p *os.Process) bool {
	if runtime.GOOS == "linux" {
		_, err := os.Readlink(fmt.Sprint("/proc/", p.Pid, "/exe"))
		return err == nil
	}
	return !errors.Is(p.Signal(syscall.Signal(0)), os.ErrProcessDone)
}
