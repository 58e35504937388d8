package outcomes_test

import (
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/tests/fixture/script"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

// withNoHost returns an app for stack.LaunchHandler, which would otherwise pose as the host.
func withNoHost(app stack.App) stack.App {
	app.Settings["SBFUNC_STANDALONE"], app.Settings["FUNCTIONS_CUSTOMHANDLER_PORT"] = "true", ""
	return app
}

func probe(t *testing.T, handler *stack.Program, path string) int {
	t.Helper()
	response, err := http.Get("http://" + stack.ParseFields(handler.AwaitLine("msg=listening"))["address"] + path) //nolint:noctx // it is on loopback
	check(t, err)
	defer response.Body.Close()
	return response.StatusCode
}

func runsIn(t *testing.T, dir string) []script.Run {
	t.Helper()
	runs, err := script.Runs(dir)
	check(t, err)
	return runs
}

func TestThreeInstancesCompeteAndOneIsKilled(t *testing.T) {
	t.Parallel()
	const room, messages = 4, 30
	app := withNoHost(stack.App{
		Host:     map[string]any{"extensions.serviceBus.maxConcurrentCalls": room},
		Settings: replying(),
	})
	dir := app.Write(t)
	broker, bus := stack.ServeBus(t, stack.Real, stack.Entities(t, dir))
	var instances []*stack.Program
	for range 3 {
		instances = append(instances, stack.LaunchHandler(t, app, dir, bus.ConnectionString))
	}
	var requests []*azservicebus.Message
	for i := range messages {
		requests = append(requests, script.Script{Gate: "go"}.Message(fmt.Sprint("m", i)))
	}
	bus.Send(stack.Requests, requests...)
	stack.Await(t, "every instance to be full", func() bool { return len(runsIn(t, dir)) == 3*room })
	killed := instances[0]
	killed.Kill()
	stack.WriteFile(t, "", script.GateFile(dir, "go"), "")
	stack.Await(t, "only its messages to be left", func() bool { return len(bus.Peek(stack.Requests)) == room })
	check(t, broker.ExpireLocks(stack.Requests))
	bus.AwaitHolds(stack.Requests)

	deliveries, interrupted := map[string][]int64{}, map[string]bool{}
	for _, run := range runsIn(t, dir) {
		deliveries[run.MessageID] = append(deliveries[run.MessageID], run.DeliveryCount)
		if run.PID == killed.PID() {
			interrupted[run.MessageID] = true
		}
	}
	equal(t, "the killed instance's messages", len(interrupted), room)
	var replied []string
	for _, m := range bus.Peek(stack.DefaultReplies) {
		replied = append(replied, stack.Value(m.CorrelationID))
	}
	equal(t, "replies", len(replied), messages)
	for i := range messages {
		id, want := fmt.Sprint("m", i), []int64{1}
		if interrupted[id] {
			want = append(want, 2)
		}
		equal(t, "the deliveries of "+id, deliveries[id], want)
		equal(t, "a reply to "+id, slices.Contains(replied, id), true)
	}
}

func TestStandaloneDrainsAndExitsWithZero(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send this signal")
	}
	t.Parallel()
	app := withNoHost(stack.App{Settings: replying("HEALTH_ADDRESS=127.0.0.1:0")})
	dir := app.Write(t)
	_, bus := stack.ServeBus(t, stack.Real, stack.Entities(t, dir))
	handler := stack.LaunchHandler(t, app, dir, bus.ConnectionString)
	bus.Send(stack.Requests, script.Script{Gate: "go"}.Message("running"))
	stack.Await(t, "the run", func() bool { return len(runsIn(t, dir)) == 1 })
	equal(t, "readiness", probe(t, handler, "/readyz"), http.StatusOK)

	exited := make(chan int, 1)
	go func() { exited <- handler.Stop() }()
	stack.Await(t, "the end of readiness", func() bool { return probe(t, handler, "/readyz") == http.StatusServiceUnavailable })
	equal(t, "health", probe(t, handler, "/healthz"), http.StatusOK)
	bus.Send(stack.Requests, succeeding.Message("late"))
	stack.WriteFile(t, "", script.GateFile(dir, "go"), "")

	equal(t, "the exit code", <-exited, 0)
	wantResult(t, bus.Receive(stack.DefaultReplies), "running", "running")
	bus.AssertHolds(stack.Requests, "late")
	late := bus.Receive(stack.Requests)
	equal(t, "the delivery of the message that came too late", late.DeliveryCount, 1)
}

func TestStandaloneRefusesAHostAndAPortThatIsTaken(t *testing.T) {
	t.Parallel()
	dir := stack.App{}.Write(t)
	broker, bus := stack.ServeBus(t, stack.Real, stack.Entities(t, dir))
	for want, app := range map[string]stack.App{
		"a Functions host started this program": {Settings: settings("STANDALONE=true")},
		"SBFUNC_HEALTH_ADDRESS":                 withNoHost(stack.App{Settings: settings("HEALTH_ADDRESS=" + broker.AMQPAddr())}),
	} {
		handler := stack.LaunchHandler(t, app, dir, bus.ConnectionString)
		equal(t, "the exit code", handler.Wait(), 1)
		handler.AwaitLine("level=ERROR", want)
	}
}
