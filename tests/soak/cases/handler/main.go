// Command handler is the product, with a process that asks the test what to do.
package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/internal/isolate"
	"github.com/sbfunc/sbfunc/tests/soak/cases/order"
	"github.com/sbfunc/sbfunc/trigger"
)

func main() {
	if address := os.Getenv(order.AddressSetting); address != "" {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			log.Fatal(err)
		}
		defer listener.Close()
	}
	handler.Start(handler.Functions{order.Single: process, order.Bystander: process, order.Batch: handler.Batch(processAll)})
}

func processAll(_ context.Context, items []*handler.Item) error {
	var runs sync.WaitGroup
	for _, item := range items {
		runs.Go(func() { item.Result, item.Err = process(item.Context(), item.Data) })
	}
	runs.Wait()
	return nil
}

func process(ctx context.Context, data *trigger.Data) (any, error) {
	given, err := ask(ctx, data.MessageID())
	if err != nil {
		return nil, err
	}
	switch given {
	case order.Succeed:
		return "done", nil
	case order.Fail:
		return nil, errors.New("failed as ordered")
	case order.Oversend:
		return "done", errors.Join(
			handler.Send(ctx, order.Events, handler.Message{Label: data.MessageID()}),
			handler.Send(ctx, order.Events, handler.Message{Label: data.MessageID(), Body: make([]byte, 2<<20)}),
		)
	case order.Exit:
		os.Exit(3)
	case order.Panic:
		go panic("as ordered")
	case order.Overflow:
		debug.SetMaxStack(8 << 20) // the default of a gigabyte only takes longer
		recurse()
	case order.Exhaust:
		return nil, exhaustMemory()
	}
	time.Sleep(time.Hour)
	return nil, nil
}

var endless = true

func recurse() {
	if endless {
		recurse()
	}
}

func ask(ctx context.Context, id string) (order.Order, error) {
	run := order.Run{ID: id, PID: os.Getpid(), Handler: os.Getpid()}
	if isolate.IsChild() {
		run.Handler = os.Getppid()
	}
	body, _ := json.Marshal(run) // plain values cannot fail
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, os.Getenv(order.DirectorSetting), bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	given, err := io.ReadAll(response.Body)
	return order.Order(given), err
}
