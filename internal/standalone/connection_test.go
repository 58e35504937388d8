package standalone_test

import (
	"bytes"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/tool/localbus"
)

func TestWorkSurvivesALostConnection(t *testing.T) {
	simulate(t, localbus.Queue{}, func(t *testing.T, r *rig) {
		r.send(ten...)
		r.start(r.gated)
		r.awaitRuns(4) // so nothing is being received

		r.proxy.Refuse(true)
		r.proxy.Cut()
		r.awaitReady(false)
		if status := r.probe("/healthz"); status != http.StatusOK {
			t.Errorf("/healthz answers %d, so the handler would be restarted in vain", status)
		}
		close(r.gate)
		r.awaitLog("a call to the broker failed, and is tried again")

		r.proxy.Refuse(false)
		r.awaitReady(true)
		r.awaitCompleted(10)
		r.want("ran", r.ran(), ten...)
		r.wantNoDeliverySpent()
	})
}

func TestAStalledConnectionIsReplaced(t *testing.T) {
	simulate(t, localbus.Queue{}, func(_ *testing.T, r *rig) {
		r.host.MaxConcurrentCalls = 1
		r.send("a", "b")
		r.start(r.gated)
		r.awaitRuns(1)
		r.proxy.Stall()
		close(r.gate)
		r.awaitCompleted(2)
		r.want("ran", r.ran(), "a", "b")
		r.wantNoDeliverySpent()
	})
}

// withAndWithoutSessions runs test on a rig whose function has sessions, and on one whose function has none.
func withAndWithoutSessions(t *testing.T, test func(t *testing.T, sessions bool)) {
	t.Parallel()
	t.Run("messages", func(t *testing.T) { test(t, false) })
	t.Run("sessions", func(t *testing.T) { test(t, true) })
}

func TestAMissingEntityIsNamedAndWaitedFor(t *testing.T) {
	withAndWithoutSessions(t, func(t *testing.T, sessions bool) {
		simulate(t, localbus.Queue{Name: "other", RequiresSession: sessions}, func(_ *testing.T, r *rig) {
			r.start(succeed)
			r.awaitLog("orders does not exist in 127.0.0.1")
			r.awaitReady(false)

			must(r.bus.Apply(localbus.Config{Queues: []localbus.Queue{{Name: queue, RequiresSession: sessions}}}))
			r.awaitReady(true) // with no message to show that it can receive
			r.send("a")
			r.awaitCompleted(1)

			must(r.bus.Apply(localbus.Config{}))
			r.awaitReady(false)
		})
	})
}

func TestAMismatchOfSessionsIsNamed(t *testing.T) {
	withAndWithoutSessions(t, func(t *testing.T, sessions bool) {
		simulate(t, localbus.Queue{RequiresSession: !sessions}, func(_ *testing.T, r *rig) {
			r.function.Sessions = sessions
			r.start(succeed)
			r.awaitLog("check that isSessionsEnabled in function.json matches it")
			r.awaitReady(false)
		})
	})
}

func TestARefusedSignInIsNamed(t *testing.T) {
	withAndWithoutSessions(t, func(t *testing.T, sessions bool) {
		r := newRig(t, localbus.Queue{RequiresSession: sessions})
		address := r.bus.AMQPAddr()
		r.function.Connection = must(app.ParseConnection("Bus", strings.Replace(r.bus.ConnectionString(), address, refuseTokens(t, address), 1)))
		r.start(succeed)
		r.awaitLog("refused the sign-in of Bus: it needs a valid key with the Listen right")
		r.awaitReady(false)
	})
}

// refuseTokens returns the address of a proxy to a local bus, which itself takes any token.
func refuseTokens(t *testing.T, bus string) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", bus)
			if err != nil {
				return
			}
			go func() {
				defer server.Close()
				_, _ = io.Copy(server, client)
			}()
			go func() { _, _ = io.Copy(unauthorized{client}, server) }()
		}
	}()
	return listener.Addr().String()
}

type unauthorized struct{ io.Writer }

func (u unauthorized) Write(p []byte) (int, error) {
	const status = "status-code\x71\x00\x00" // and the low bytes of an int32
	return u.Writer.Write(bytes.ReplaceAll(p, []byte(status+"\x00\xca"), []byte(status+"\x01\x91")))
}
