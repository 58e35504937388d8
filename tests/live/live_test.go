// Package live_test checks against a real broker what the local bus can only
// model. make test-live runs it there, and make test runs it on sbfunc bus.
package live_test

import (
	"context"
	"flag"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/servicebus"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

const connectionVariable = "LIVE_CONNECTION"

// The flag keeps make test off a namespace even when the variable is set.
var live = flag.Bool("live", false, "run TestLive against the broker in "+connectionVariable)

// The entities of emulator.json. The suite touches no others.
const (
	requests     = "sbfunc-test-requests"
	consumed     = "sbfunc-test-consumed"
	ordered      = "sbfunc-test-ordered"
	replies      = "sbfunc-test-replies"
	events       = "sbfunc-test-events"
	subscription = events + "/Subscriptions/all"

	requestsLock = 5 * time.Second // the shortest that Azure allows
)

// Each function takes two connections and the test one. Microsoft's emulator allows ten.
var liveApp = stack.App{
	Functions: []stack.Function{
		{Name: "requests", Entity: requests},
		{Name: "consumed", Entity: consumed},
		{Name: "ordered", Entity: ordered, Sessions: true},
		{Name: "events", Entity: subscription},
	},
	Settings: map[string]string{
		"SBFUNC_REPLY":               "true",
		"SBFUNC_REPLY_ERRORS":        "true",
		"SBFUNC_DEFAULT_REPLY_QUEUE": replies,
		"SBFUNC_REPLY_ALLOW":         "sbfunc-test-*",

		"SBFUNC_REQUESTS_RETRY_ON_ERROR":      "true",
		"SBFUNC_CONSUMED_CONSUME_IMMEDIATELY": "true",
		"SBFUNC_ORDERED_RETRY_ON_ERROR":       "true",
		"SBFUNC_ORDERED_RETRY_DELAY":          "1s",
	},
}

func TestLive(t *testing.T) {
	if !*live {
		t.Skip("make test-live runs this test")
	}
	bus := connect(t)
	t.Run("abandoning by lock token, with a property", func(t *testing.T) { testAbandoning(t, stack.Connect(t, bus.ConnectionString)) })
	s := stack.StartOn(t, liveApp.Write(t), bus)
	// The first question to the broker can take longer than the handler waits for it.
	if !t.Run("renewing by lock token", func(t *testing.T) { testRenewing(t, s.For(t)) }) {
		t.Log("without it the handler assumes locks of a minute, so the five attempts fail too")
	}

	var running sync.WaitGroup // t.Parallel would run only one for each core, and they all wait
	for name, test := range map[string]func(*testing.T, *stack.Stack){
		"dead-lettering by lock token":     testDeadLettering,
		"dead-lettering in a subscription": testSubscription,
		"completing by lock token":         testCompleting,
		"replies in sessions":              testReplies,
		"replies that the broker refuses":  testRefusedReplies,
		"five attempts":                    testFiveAttempts,
		"a process longer than its lock":   testLongProcess,
		"a session trigger":                testSessionTrigger,
	} {
		running.Go(func() { t.Run(name, func(t *testing.T) { test(t, s.For(t)) }) })
	}
	running.Wait()
}

// connect fails early, with the fix, and without quoting the connection.
func connect(t *testing.T) *stack.Bus {
	t.Helper()
	value := strings.TrimSpace(os.Getenv(connectionVariable))
	if !strings.Contains(value, "=") {
		t.Fatalf("set %s to a connection string, such as 'Endpoint=sb://…;SharedAccessKeyName=…;SharedAccessKey=…': see docs/guarantees.md", connectionVariable)
	}
	connection, err := app.ParseConnection(connectionVariable, value)
	check(t, err)
	client, err := servicebus.NewClient(connection, &azservicebus.ClientOptions{RetryOptions: azservicebus.RetryOptions{MaxRetries: -1}})
	check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), stack.Patience)
	defer cancel()
	defer client.Close(ctx)

	for _, entity := range []string{requests, consumed, ordered, replies, subscription} {
		// A dead-letter queue can be peeked without a session.
		receiver, err := servicebus.NewReceiver(client, app.ParseEntity(stack.DeadLetters(entity)))
		check(t, err)
		if _, err := receiver.PeekMessages(ctx, 1, nil); err != nil {
			t.Fatalf("cannot read %s: check %s, and create the test entities as docs/guarantees.md shows: %v", entity, connectionVariable, err)
		}
	}
	return stack.Connect(t, value)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
