package faultproxy_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/bustest"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/faultproxy"
)

// start returns a proxy, and a send over a link that is already open.
func start(t *testing.T) (_ *faultproxy.Proxy, _ *localbus.Bus, send func(context.Context) error) {
	t.Parallel()
	bus, _ := bustest.Start(t, localbus.Config{Queues: []localbus.Queue{{Name: "q"}}})
	proxy := faultproxy.Start(t, bus.ConnectionString())
	client, err := azservicebus.NewClientFromConnectionString(proxy.ConnectionString, nil)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close(context.Background()) })
	sender, err := client.NewSender("q", nil)
	send = func(ctx context.Context) error { return sender.SendMessage(ctx, &azservicebus.Message{}, nil) }
	if err != nil || send(t.Context()) != nil {
		t.Fatal("the first send failed:", err)
	}
	return proxy, bus, send
}

func TestDelayCountsInEachDirection(t *testing.T) {
	const oneWay = 20 * time.Millisecond
	proxy, _, send := start(t)
	proxy.Delay(oneWay)
	began := time.Now()
	if err := send(t.Context()); err != nil || time.Since(began) < 2*oneWay {
		t.Errorf("a send took %v, with error %v", time.Since(began), err)
	}
	proxy.Delay(0)
}

func TestSilenceLosesNothing(t *testing.T) {
	proxy, bus, send := start(t)
	proxy.Silence(true)
	done := make(chan error, 1)
	go func() { done <- send(t.Context()) }()
	brief, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if err := send(brief); !errors.Is(err, context.DeadlineExceeded) || bus.Usage().Credits != 1 {
		t.Errorf("during the silence a send gave %v, and the bus has %d messages", err, bus.Usage().Credits)
	}
	proxy.Silence(false)
	if err := <-done; err != nil || proxy.Accepted() != 1 {
		t.Errorf("after the silence the send gave %v, on connection %d", err, proxy.Accepted())
	}
}
