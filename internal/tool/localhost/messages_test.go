package localhost_test

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/google/uuid"

	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
)

func TestFailureAbandonsAndSuccessCompletes(t *testing.T) {
	r := queueRig(t, broker.Queue{})
	r.start()
	r.send("q", "m")

	c := r.expect("m#1")
	if c.URL.Path != "/f" || !slices.Equal(c.TransferEncoding, []string{"chunked"}) || c.Data["message"] != "bQ==" ||
		uuid.Validate(c.Header.Get("X-Azure-Functions-InvocationId")) != nil || c.text("ExpiresAtUtc") != "9999-12-31T23:59:59" {
		t.Errorf("not the host's request: %s %q %v %v %v", c.URL, c.TransferEncoding, c.Header, c.Data, c.Metadata)
	}
	c.fail()
	r.expect("m#2").succeed()
	r.await("broker: q completed m")
	r.count("broker: q abandoned m", 1)
}

func TestWithoutAutoCompleteOnlyAFailureIsSettled(t *testing.T) {
	simulate(t, broker.Queue{LockDuration: 2 * time.Second}, func(r *rig) {
		r.start(serviceBus + "autoCompleteMessages=false")
		r.send("q", "m")
		r.expect("m#1").fail()
		r.expect("m#2").succeed()
		r.expect("m#3")
		r.count("broker: q abandoned m", 1)
		r.count("broker: q lock-expired m", 1)
	})
}

func TestGoesOnWhenTheHandlerSettledFirst(t *testing.T) {
	r := queueRig(t, broker.Queue{})
	r.start(serviceBus + "maxConcurrentCalls=1")
	r.send("q", "first", "second")

	c := r.expect("first#1")
	byToken := &azservicebus.ReceivedMessage{LockToken: uuid.MustParse(c.text("LockToken"))}
	r.check(must(r.client.NewReceiverForQueue("q", nil)).DeadLetterMessage(t.Context(), byToken, nil))
	c.fail()
	r.await(`level=ERROR msg="host: lock lost`)
	r.expect("second#1").succeed()
	r.await("broker: q completed second")
}

func TestValueBodyNeverReachesABinaryFunction(t *testing.T) {
	r := queueRig(t, broker.Queue{MaxDeliveryCount: 2})
	r.start()
	r.check(must(r.client.NewSender("q", nil)).SendAMQPAnnotatedMessage(t.Context(), &azservicebus.AMQPAnnotatedMessage{
		Body: azservicebus.AMQPAnnotatedMessageBody{Value: "text"},
	}, nil))
	r.await("broker: q dead-lettered")
	r.await("cannot bind an AMQP value body as binary")
	if len(r.calls) > 0 {
		t.Error("the handler was invoked")
	}
}

func TestRenewsRunningMessagesButNotPrefetchedOnes(t *testing.T) {
	simulate(t, broker.Queue{LockDuration: 3 * time.Second}, func(r *rig) {
		r.start(serviceBus+"maxConcurrentCalls=1", serviceBus+"prefetchCount=1")
		r.send("q", "running", "prefetched", "waiting")

		c := r.expect("running#1")
		r.await("broker: q lock-expired prefetched")
		r.count("broker: q delivered waiting", 0)
		c.succeed()
		r.await("broker: q completed running")
		r.expect("prefetched#1").succeed()
		r.await("host: lock lost")
	})
}

func TestRenewalEndsWithItsBudget(t *testing.T) {
	simulate(t, broker.Queue{LockDuration: time.Second}, func(r *rig) {
		r.start(serviceBus + "maxAutoLockRenewalDuration=00:00:01")
		r.send("q", "m")
		r.expect("m#1")
		r.expect("m#2")
	})
}

func TestMaxConcurrentCalls(t *testing.T) {
	r := queueRig(t, broker.Queue{})
	r.send("q", "1", "2", "3", "4")
	r.start(serviceBus + "maxConcurrentCalls=3")

	first, _, _ := r.next(), r.next(), r.next()
	first.succeed()
	r.expect("4#1")
	if _, after, _ := strings.Cut(r.logged(), "broker: q completed"); !strings.Contains(after, "broker: q delivered 4") {
		t.Error("the fourth message was received before a call had ended")
	}
}

func TestEachFunctionHasItsOwnEntityAndConnection(t *testing.T) {
	r := newRig(t, broker.Config{Queues: []broker.Queue{{Name: "q"}}})
	first := r.client
	r.startBus(broker.Config{Topics: []broker.Topic{{Name: "events", Subscriptions: []broker.Subscription{{Name: "audit", MaxDeliveryCount: 1}}}}}, "127.0.0.1:0")
	r.function("disabled", `"queueName": "q"`)
	r.function("orders", `"queueName": "q"`)
	r.function("audit", `"topicName": "events", "subscriptionName": "audit", "connection": "Second"`)
	r.function("rescue", `"topicName": "events", "subscriptionName": "audit/$DeadLetterQueue", "connection": "Second"`)
	r.start("Second="+r.bus.ConnectionString(), "AzureWebJobs.disabled.Disabled=true")

	answer := func(path string, status int) {
		t.Helper()
		c := r.next()
		if c.URL.Path != path {
			t.Fatalf("%s went to %s, want %s", c, c.URL.Path, path)
		}
		c.answer(status, "{}")
	}
	r.send("events", "event")
	answer("/audit", http.StatusInternalServerError)
	answer("/rescue", http.StatusOK)
	r.await("broker: events/Subscriptions/audit/$DeadLetterQueue completed event")
	r.client = first
	r.send("q", "1", "2")
	answer("/orders", http.StatusOK)
	answer("/orders", http.StatusOK)
}

func TestSurvivesTheBusGoingAway(t *testing.T) {
	for name, sessions := range map[string]bool{"plain": false, "sessions": true} {
		t.Run(name, func(t *testing.T) {
			queue := broker.Queue{Name: "q", RequiresSession: sessions}
			r := queueRig(t, queue)
			r.start()
			r.send("q", "a/before")
			r.expect("a/before#1").succeed()
			r.await("host: completed")

			addr := r.bus.AMQPAddr()
			r.bus.Close()
			r.await("host: cannot receive")
			r.startBus(broker.Config{Queues: []broker.Queue{queue}}, addr)
			r.send("q", "a/after")
			r.expect("a/after#1").succeed()
			r.await("broker: q completed a/after")
		})
	}
}

func TestMissingEntityIsNamed(t *testing.T) {
	r := queueRig(t, broker.Queue{})
	r.function("lost", `"queueName": "nowhere"`)
	r.start()
	r.await("function=lost entity=nowhere")
	r.send("q", "m")
	r.expect("m#1")
}

func TestBacklogIsDeliveredExactlyOnce(t *testing.T) {
	const batches, perBatch = 5, 100
	r := queueRig(t, broker.Queue{})
	r.start(serviceBus+"maxConcurrentCalls=16", serviceBus+"prefetchCount=16")
	sender := must(r.client.NewSender("q", nil))
	for b := range batches {
		batch := must(sender.NewMessageBatch(t.Context(), nil))
		for i := range perBatch {
			r.check(batch.AddMessage(&azservicebus.Message{MessageID: new(strconv.Itoa(b*perBatch + i))}, nil))
		}
		r.check(sender.SendMessageBatch(t.Context(), batch, nil))
	}
	for range batches * perBatch {
		r.next().succeed()
	}
	r.awaitCount("broker: q completed", batches*perBatch)
	r.count("broker: q delivered", batches*perBatch)
}

func TestUnderCoreToolsAnInvocationHasALength(t *testing.T) {
	r := queueRig(t, broker.Queue{})
	r.start("FUNCTIONS_CORETOOLS_ENVIRONMENT=true")
	r.send("q", "m")
	if c := r.expect("m#1"); c.ContentLength <= 0 || c.TransferEncoding != nil {
		t.Errorf("the length is %d, and the encoding %q", c.ContentLength, c.TransferEncoding)
	}
}

func TestAMessageThatTheHandlerAbandonedSpendsOneDelivery(t *testing.T) {
	for name, trigger := range map[string]string{"alone": "", "in a batch": `, "cardinality": "many"`} {
		t.Run(name, func(t *testing.T) {
			r := queueRig(t, broker.Queue{})
			r.function("f", `"queueName": "q"`+trigger)
			r.start()
			r.send("q", "m")

			first := r.next()
			token := uuidPattern.FindString(first.text("LockToken") + first.text("LockTokenArray"))
			r.check(must(r.client.NewReceiverForQueue("q", nil)).AbandonMessage(t.Context(), &azservicebus.ReceivedMessage{LockToken: uuid.MustParse(token)},
				&azservicebus.AbandonMessageOptions{PropertiesToModify: map[string]any{"note": "kept"}}))
			first.fail()
			r.await(`level=ERROR msg="host: lock lost`)

			second := r.next()
			if !strings.Contains(fmt.Sprint(second.Metadata), "kept") {
				t.Errorf("the second delivery lacks the property: %v", second.Metadata)
			}
			second.succeed()
			r.await(`msg="host: completed" function=f messageId=m delivery=2`)
			r.count("broker: q abandoned m", 1)
		})
	}
}

var uuidPattern = regexp.MustCompile(`[[:xdigit:]-]{36}`)
