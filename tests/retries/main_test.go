// Package retries_test follows messages through a retry queue, under the local host and
// standalone. What needs faults or figures is in tests/soak.
package retries_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/servicebus"
	"github.com/sbfunc/sbfunc/internal/tool/inprocess"
	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/reply"
	"github.com/sbfunc/sbfunc/tests/internal/stack"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == asProgram {
		os.Exit(program())
	}
	inprocess.UseOneCore()
	m.Run()
}

var ways = map[string]bool{"host": false, "standalone": true}

func TestRetryQueue(t *testing.T) {
	t.Parallel()
	for name, run := range map[string]func(*testing.T, *rig){
		"duplicate detection swallows no retry":  duplicateDetection,
		"a session passes its poison message":    poisonInSession,
		"an interrupted session's message runs":  interruptedInSession,
		"a sender's bookkeeping is not believed": forgedBookkeeping,
		"a message at the size limit is held":    tooLargeToCopy,
		"a missing retry queue leaves it held":   missingRetryQueue,
		"a full retry queue leaves it held":      fullRetryQueue,
	} {
		for way, standalone := range ways {
			t.Run(name+"/"+way, func(t *testing.T) {
				t.Parallel()
				stack.Simulate(t, func(t *testing.T, m stack.Machine) { run(t, start(t, m, newApp(), standalone)) })
			})
		}
	}
}

// These cases need other programs. They share one app, in which each has functions of its own.
func TestRetryQueueInTheBuiltPrograms(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	check(t, err)
	server := httptest.NewServer(http.HandlerFunc(flakyEndpoint))
	t.Cleanup(server.Close)
	a := newApp()
	a.Settings["SBFUNC_COMMAND_COMMAND"], a.Settings["SBFUNC_ENDPOINT_URL"] = `"`+self+`" `+asProgram, server.URL

	for way, standalone := range ways {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			shared := start(t, stack.Real, a, standalone)
			for name, run := range map[string]func(*testing.T, *rig){
				"one subscription is resubmitted alone":   subscriptionAlone,
				"a command sees the original in a copy":   commandIsRetried,
				"an endpoint sees the original in a copy": endpointIsRetried,
			} {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					run(t, &rig{shared.For(t), t, standalone})
				})
			}
		})
	}
}

type rig struct {
	*stack.Stack
	t          *testing.T
	standalone bool
}

// The functions that have a retry queue. Each listens on the queue of its name, but for billing.
const (
	detecting = "detecting"
	billing   = "billing"
	accounts  = "accounts"
	transfers = "transfers"
	public    = "public"
	large     = "large"
	missing   = "missing"
	full      = "full"
	command   = "command"
	endpoint  = "endpoint"
)

const (
	topic   = "events"
	auditor = "auditor" // the topic's other function
)

func subscription(function string) string { return topic + "/Subscriptions/" + function }

func retryQueue(function string) string { return function + "-retries" }

func newApp() stack.App {
	detection := map[string]any{"RequiresDuplicateDetection": true}
	a := stack.App{
		Functions: []stack.Function{{Name: auditor, Entity: subscription(auditor)}},
		Entities: []stack.Entity{
			{Path: detecting, Properties: detection},
			{Path: retryQueue(detecting), Properties: detection},
			{Path: retryQueue(billing), Properties: detection},
			{Path: retryQueue(full), Properties: map[string]any{"MaxSizeInMegabytes": 1}},
		},
		Settings: map[string]string{
			"SBFUNC_RETRY_ON_ERROR":      "true",
			"SBFUNC_RETRY_DELAY":         "30ms",
			"SBFUNC_REPLY":               "true",
			"SBFUNC_REPLY_ERRORS":        "true",
			"SBFUNC_DEFAULT_REPLY_QUEUE": stack.DefaultReplies,
			// Nothing may empty the full retry queue, or look for the missing one.
			"AzureWebJobs.full-retry.Disabled":    "true",
			"AzureWebJobs.missing-retry.Disabled": "true",
		},
	}
	for _, name := range []string{detecting, billing, accounts, transfers, public, large, missing, full, command, endpoint} {
		owner := stack.Function{Name: name, Entity: name, Sessions: name == accounts || name == transfers}
		if name == billing {
			owner.Entity = subscription(name)
		}
		a.Functions = append(a.Functions, owner, stack.Function{Name: name + "-retry", Entity: retryQueue(name)})
		a.Settings["SBFUNC_"+strings.ToUpper(name)+"_RETRY_QUEUE"] = retryQueue(name)
	}
	return a
}

func start(t *testing.T, m stack.Machine, a stack.App, standalone bool) *rig {
	dir := m.Write(t, a)
	config := stack.Entities(t, dir)
	config.Queues = slices.DeleteFunc(config.Queues, func(q localbus.Queue) bool { return q.Name == retryQueue(missing) })
	_, bus := stack.ServeBus(t, m, config)
	return &rig{m.StartOn(t, dir, bus, standalone), t, standalone}
}

// request sends m, and asks for its replies in the session of its id.
func (r *rig) request(entity string, m *azservicebus.Message) {
	r.t.Helper()
	m.ReplyTo, m.ReplyToSessionID = new(stack.Replies), m.MessageID
	r.Send(entity, m)
}

// awaitReply returns the body of the next reply to a request.
func (r *rig) awaitReply(id, status string) []byte {
	r.t.Helper()
	m := r.ReceiveInSession(stack.Replies, id)
	if got := m.ApplicationProperties[reply.StatusProperty]; got != status || stack.Value(m.CorrelationID) != id {
		r.t.Fatalf("%q has the reply %v %s, for %q; want the status %s", id, got, m.Body, stack.Value(m.CorrelationID), status)
	}
	return m.Body
}

// awaitGivingUp expects the error reply that follows the fifth failure.
func (r *rig) awaitGivingUp(id string) {
	r.t.Helper()
	var failure reply.Error
	check(r.t, json.Unmarshal(r.awaitReply(id, reply.StatusError), &failure))
	if failure.Reason != reply.ReasonMaxAttemptsExceeded || failure.Attempts != 5 {
		r.t.Errorf("the error reply to %q is %+v, want five attempts exceeded", id, failure)
	}
}

// deadCopy returns the one dead letter of a function's retry queue, and its bookkeeping.
func (r *rig) deadCopy(function, id string) (*azservicebus.ReceivedMessage, message.Retry) {
	r.t.Helper()
	dead := r.Peek(stack.DeadLetters(retryQueue(function)))
	if len(dead) != 1 {
		r.t.Fatalf("%s has %d dead letters, want one", retryQueue(function), len(dead))
	}
	retry, err := message.ReadRetry(servicebus.FromSDK(dead[0]))
	check(r.t, err)
	if retry.MessageID != id {
		r.t.Errorf("the dead letter is a copy of %q, want %q", retry.MessageID, id)
	}
	return dead[0], retry
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
