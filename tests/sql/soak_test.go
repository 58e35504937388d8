//go:build servers && linux

package sql_test

import (
	"flag"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/internal/tool/localbus/faultproxy"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

var (
	messages = flag.Int("messages", 1200, "how many payments the soak makes")
	seed     = flag.Uint64("seed", 1, "chooses the order of the soak's faults")
)

// Two instances share the payments, one under the local host and one with none. Retries
// are off, so a fault that cost a message an attempt would show as a dead letter.
func TestSoak(t *testing.T) {
	onEach(t, []engine{postgres}, func(t *testing.T, d *database) {
		r := newRig(t, d, stack.App{Entities: []stack.Entity{{Path: payments, LockDuration: 5 * time.Second}}})
		busProxy := faultproxy.Start(t, r.ConnectionString)
		databaseProxy, connection := d.proxy()
		r.settings[stack.Connection], r.settings[connectionSetting], r.settings[quietSetting] = busProxy.ConnectionString, connection, "true"
		instances := map[bool]*stack.Program{false: r.start(false), true: r.start(true)}
		kill := func(standalone bool) {
			must(t, syscall.Kill(instances[standalone].HandlerPID(), syscall.SIGKILL))
			instances[standalone].Kill()
			instances[standalone] = r.start(standalone)
		}
		faults := []struct {
			name   string
			strike func()
		}{
			{"host and handler killed", func() { kill(false) }},
			{"standalone handler killed", func() { kill(true) }},
			{"bus cut", func() { busProxy.Cut() }},
			{"database cut", func() { databaseProxy.Cut() }},
			{"database's answers dropped", func() {
				databaseProxy.DropAnswers()
				time.Sleep(100 * time.Millisecond)
				databaseProxy.Cut()
			}},
			{"locks lost", func() { must(t, r.bus.ExpireLocks(payments)) }},
		}

		// Each fault strikes in the midst of its own share of the payments.
		share := min(*messages/len(faults), 2000)
		random, strikes := rand.New(rand.NewPCG(*seed, 0)), map[string]int{}
		var cents int64
		for sent, turn := 0, 0; sent < *messages; turn = (turn + 1) % len(faults) {
			if turn == 0 {
				random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })
			}
			n := min(share, *messages-sent)
			cents += r.sendMany(payments, sent, n)
			r.drain(sent + n/10 + random.IntN(n/4+1))
			faults[turn].strike()
			strikes[faults[turn].name]++
			sent += n
			r.drain(sent)
		}
		t.Logf("seed %d, after %v: %s", *seed, strikes, r.audit(*messages, cents))
	})
}

// drain waits until so many payments are settled.
func (r *rig) drain(n int) {
	for last, since := -1, time.Now(); ; time.Sleep(5 * time.Millisecond) {
		switch now := r.settled(payments); {
		case now >= n:
			return
		case now > last:
			last, since = now, time.Now()
		case time.Since(since) > stack.Patience:
			r.t.Fatalf("%d payments are settled, want %d", now, n)
		}
	}
}
