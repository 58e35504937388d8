package localhost_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/tool/inprocess"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/internal/tool/localhost/worker"
)

// simulate runs test on a [queueRig] in memory, whose clock jumps ahead whenever everything waits.
func simulate(t *testing.T, q broker.Queue, test func(*rig)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		t.Cleanup(func() { time.Sleep(time.Hour) }) // for the calls whose callers have left
		q.Name = "q"
		r := newRigOn(t, new(inprocess.Network), broker.Config{Queues: []broker.Queue{q}})
		r.listenOn(q)
		test(r)
	})
}

func (r *rig) dialBus(ctx context.Context, _ azservicebus.NewWebSocketConnArgs) (net.Conn, error) {
	return r.network.Dial(ctx, "tcp", r.bus.AMQPAddr())
}

// inProcess takes the place of [fakeHandler].
func (r *rig) inProcess() worker.InProcess {
	const port = "8080"
	return worker.InProcess{Port: port, Dial: r.network.Dial, Main: func(ctx context.Context, _ []string, _, _ io.Writer) int {
		server := &http.Server{Handler: r}
		context.AfterFunc(ctx, func() { _ = server.Close() })
		_ = server.Serve(must(r.network.Listen("tcp", "127.0.0.1:"+port)))
		return 0
	}}
}
