package reply_test

import (
	"context"
	"net"
	"sync/atomic"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/app"
)

// mutedConn swallows what is written to it while muted is set.
type mutedConn struct {
	net.Conn
	muted *atomic.Bool
}

func (c mutedConn) Write(p []byte) (int, error) {
	if c.muted.Load() {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

// Each half of a call is shown to wait for nothing from the other direction. So a call
// costs its caller one round trip, however busy the machine that runs this test is.
func TestACallTakesOneRoundTrip(t *testing.T) {
	t.Run("the request goes though the client hears nothing", func(t *testing.T) {
		d := newDesk(t, 0)
		proxy := d.throughProxy()
		d.roundTrip("first")
		proxy.DropAnswers()
		if m, _ := d.begin(d.ctx, "second"); string(m.Body) != "second" || proxy.Accepted() != 1 {
			t.Errorf("%q arrived, on connection %d", m.Body, proxy.Accepted())
		}
		proxy.Cut()
	})

	t.Run("the reply returns though the broker hears nothing", func(t *testing.T) {
		d := newDesk(t, 0)
		var muted atomic.Bool
		conns := make(chan net.Conn, 1)
		address := must(app.ParseConnection("test", d.bus.ConnectionString())).Namespace
		d.use(must(azservicebus.NewClientFromConnectionString(d.bus.ConnectionString(), &azservicebus.ClientOptions{
			NewWebSocketConn: func(context.Context, azservicebus.NewWebSocketConnArgs) (net.Conn, error) {
				conn, err := net.Dial("tcp", address)
				if err == nil && len(conns) == 0 {
					conns <- conn
				}
				return mutedConn{conn, &muted}, err
			},
		})))
		d.roundTrip("first")
		request, wait := d.begin(d.ctx, "second")
		muted.Store(true)
		d.answer(request, "ok", "done")
		d.want("done", wait)
		muted.Store(false)
		d.check((<-conns).Close()) // it has lost frames
	})
}
