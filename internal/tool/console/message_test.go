package console_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/envelopes"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/servicebus"
	"github.com/sbfunc/sbfunc/internal/tool/console/consoletest"
	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/reply"
)

func complete(ctx context.Context, r *azservicebus.Receiver, m *azservicebus.ReceivedMessage) error {
	return r.CompleteMessage(ctx, m, nil)
}

func deadLetter(ctx context.Context, r *azservicebus.Receiver, m *azservicebus.ReceivedMessage) error {
	return r.DeadLetterMessage(ctx, m, &azservicebus.DeadLetterOptions{Reason: new("Declined")})
}

func TestAMessagesPageFollowsIt(t *testing.T) {
	v := visit(t, false)
	v.Send("orders", &azservicebus.Message{MessageID: new("order-1")})
	link := v.await(ordersPage+"/waiting", "order-1").link("order-1")
	v.await(link, "order-1 active").assertLacks("has moved", "Resubmit…")

	v.Deliver("orders", deadLetter)
	dead := v.watch(link, "order-1 dead", "has moved", "orders/$DeadLetterQueue", "Declined")
	done := v.confirm(v.post(ordersPage+"/resubmit", dead.fields("actions")...), "Resubmit 1", "Resubmitted 1 of 1")
	v.watch(link, "order-1 retrying")
	v.await(done.link("order-1"), "order-1 retrying", "has moved")

	v.Deliver("orders-retry", complete)
	v.watch(link, "The message was not found", "it has been completed or deleted, or has expired").assert(http.StatusNotFound)
}

func TestAMessagesPageSaysWhenItIsOld(t *testing.T) {
	v := visit(t, false)
	proxy := v.behindProxy()
	v.Bury("orders", consoletest.Letters(1, 1, "order-%d", "Broken", "fault %d")...)
	v.await(ordersPage+"/dead/1", "order-1 dead")
	proxy.Stall()
	v.Advance(5 * time.Minute)
	v.poll(ordersPage+"/dead/1").assert(http.StatusOK, "order-1 dead", "Read 5 min ago")
	proxy.Cut()
}

func TestAPageDoesNotKeepTakingASession(t *testing.T) {
	const link = "/functions/Steps/waiting/1?id=pay"
	simulate(t, func(_ *testing.T, v *visitor) {
		v.AddFunction("Steps", localbus.Queue{Name: "steps", RequiresSession: true})
		v.Send("steps", &azservicebus.Message{MessageID: new("pay"), SessionID: new("order-1")})
		v.await(link, "pay active", "Read again")
		v.Advance(time.Hour)
		for range 3 {
			v.poll(link).assert(http.StatusOK, "pay active", "Read 60 min ago")
		}
	})
}

func TestAttemptsCountFailuresAndBookkeepingIsHidden(t *testing.T) {
	v := visit(t, false)
	v.Send("emails", &azservicebus.Message{MessageID: new("email-1"), ApplicationProperties: map[string]any{message.KeyProperty: "{}", "region": "eu"}})
	for delivery := 1; delivery <= 4; delivery++ { // of which restarts take three
		v.Deliver("emails", func(ctx context.Context, r *azservicebus.Receiver, m *azservicebus.ReceivedMessage) error {
			record := message.NewAttempts(servicebus.FromSDK(m))
			record.Orderly, record.Failures, record.Due = delivery, 1, time.Now().Add(50*time.Hour)
			return r.AbandonMessage(ctx, m, &azservicebus.AbandonMessageOptions{PropertiesToModify: map[string]any{message.AttemptsProperty: record.Property()}})
		})
	}
	link := v.await("/functions/Emails/waiting", "email-1 1 ", "in 2 days").link("email-1")
	v.await(link, "Attempts1", "Next attemptin 2 days", "region").assertLacks("sbfunc-")

	v.Deliver("emails", deadLetter)
	dead := v.await(link, "email-1 dead", "Attempts2", "region").assertLacks("sbfunc-")
	v.get(dead.link("Edit")).assert(http.StatusOK, "region").assertLacks("sbfunc-")
}

func TestTypesAreShownAndGroupUnknownType(t *testing.T) {
	v := visit(t, false)
	unrouted := func(id, kind string) consoletest.Letter {
		return consoletest.Letter{ID: id, Reason: reply.ReasonUnknownType, Description: envelopes.Unrouted([]string{kind}, []string{"Paid"}).Error()}
	}
	v.Bury("emails",
		unrouted("email-1", "order.shipped.v1"), unrouted("email-2", "order.shipped.v2"), unrouted("email-3", "order.shipped.v2"),
		consoletest.Letter{ID: "labelled", Label: "Refund", Reason: "Broken"},
		consoletest.Letter{
			ID: "event", Reason: "Broken", ContentType: "application/cloudevents+json",
			Body: `{"specversion": "1.0", "id": "1", "source": "/shop", "type": "com.shop.paid"}`,
		},
	)
	all := v.await("/functions/Emails/dead", "All 5", "UnknownType 3 order.shipped.v2 2 order.shipped.v1 1", "Refund", "com.shop.paid")
	v.await(all.link("event"), "Typecom.shop.paid")
	group := v.await(all.link("order.shipped.v2"), "All 2 dead letters in this group")
	v.confirm(v.post("/functions/Emails/delete", group.fields("whole")...), "Delete 2", "Deleted 2 of 2")
	v.assertHolds("emails/$DeadLetterQueue", "email-1", "labelled", "event")
}
