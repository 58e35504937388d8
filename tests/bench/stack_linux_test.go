package bench

import (
	"context"
	"fmt"
	"os"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sbfunc/sbfunc/reply"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

// BenchmarkRequestToReply mostly measures the local bus and the local host.
func BenchmarkRequestToReply(b *testing.B) {
	const callers, calls = 32, 5000
	s := stack.Start(b, stack.App{
		Handler:   "./tests/bench/adapter",
		Functions: []stack.Function{{Name: "Orders", Entity: stack.Requests}},
		Host:      map[string]any{"extensions.serviceBus.maxConcurrentCalls": callers},
		Settings:  map[string]string{"SBFUNC_REPLY": "true", "SBFUNC_DEFAULT_REPLY_QUEUE": stack.DefaultReplies},
	})
	client, err := reply.NewClient(s.Client, stack.Requests, stack.Replies)
	must(b, err)
	ctx, cancel := context.WithTimeout(b.Context(), stack.Patience)
	defer cancel()
	defer client.Close(ctx)
	_, err = client.Call(ctx, "warm up")
	must(b, err)

	cpu := func() (handler, standIns, caller time.Duration) {
		return cpuTime(b, s.HandlerPID()), cpuTime(b, s.PID()), cpuTime(b, os.Getpid())
	}
	handlerBefore, standInsBefore, callerBefore := cpu()

	var group errgroup.Group
	group.SetLimit(callers)
	times, began := make([]float64, calls), time.Now()
	for i := range times {
		group.Go(func() error {
			sent := time.Now()
			_, err := client.Call(ctx, "order 1041")
			times[i] = time.Since(sent).Seconds() * 1e3
			return err
		})
	}
	must(b, group.Wait())

	fmt.Printf("\nRequest to reply, %d at once: %.0f/s, p50 %.1f ms, p99 %.1f ms\n",
		callers, calls/time.Since(began).Seconds(), median(times), percentile(times, 99))
	handler, standIns, caller := cpu()
	fmt.Printf("CPU for a call: handler %v, local bus and host %v, caller %v\n",
		(handler-handlerBefore)/calls, (standIns-standInsBefore)/calls, (caller-callerBefore)/calls)
}
