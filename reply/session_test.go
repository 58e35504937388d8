package reply_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"

	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/reply"
)

// repeatedIDs are the ways in which a caller can choose what its reply is correlated by.
var repeatedIDs = map[string]*azservicebus.Message{
	"CorrelationID": {CorrelationID: new("basket")},
	"MessageID":     {MessageID: new("1041")},
}

func TestCallersWhoChooseTheSameIDGetTheirOwnReplies(t *testing.T) {
	for name, request := range repeatedIDs {
		t.Run(name, func(t *testing.T) {
			const callers = reply.MaxShared + 3
			d := newDesk(t, 0)
			idle := d.links()
			var requests [callers]*azservicebus.ReceivedMessage
			var waits [callers]func() (*reply.Response, error)
			for i := range callers {
				requests[i], waits[i] = d.begin(d.ctx, request)
			}
			for i := callers - 1; i >= 0; i-- {
				d.answer(requests[i], reply.StatusOK, fmt.Sprint(i))
			}
			for i, wait := range waits {
				d.want(fmt.Sprint(i), wait)
			}
			if sent := requests[callers-1]; text(sent.CorrelationID) != text(request.CorrelationID) {
				t.Errorf("the request went with the CorrelationId %q", text(sent.CorrelationID))
			}
			d.awaitLinks(idle + (reply.MaxShared+1)*linksEach) // the other sessions have closed
		})
	}
}

func TestAReplyThatComesTwiceOrLateReachesNoOtherCall(t *testing.T) {
	for name, request := range repeatedIDs {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, 0)
			answered, abandoned := d.roundTrip(request), d.giveUp(request)
			next, wait := d.begin(d.ctx, request)
			d.answer(answered, reply.StatusOK, "twice")
			d.answer(abandoned, reply.StatusOK, "late")
			d.await("both to be removed", func() bool { return d.removed.Load() == 3 })
			d.answer(next, reply.StatusOK, "mine")
			d.want("mine", wait)
		})
	}
}

// A process may pass its own request's id on, as the CorrelationID of a call through the same client.
func TestAnIDThatTheClientMadeIsNotTakenTwice(t *testing.T) {
	d := newDesk(t, 0)
	first := d.giveUp("tea")
	second, wait := d.begin(d.ctx, &azservicebus.Message{CorrelationID: &first.MessageID})
	d.answer(first, reply.StatusOK, "late")
	d.await("it to be removed", func() bool { return d.removed.Load() == 1 })
	d.answer(second, reply.StatusOK, "mine")
	d.want("mine", wait)
}

func TestLateRepliesDoNotPileUp(t *testing.T) {
	const callers = 2 * reply.MaxShared // so that some have a session to themselves
	d := newDesk(t, 0)
	var abandoned []*azservicebus.ReceivedMessage
	for range callers {
		abandoned = append(abandoned, d.giveUp("tea"), d.giveUp(repeatedIDs["CorrelationID"]))
	}
	for _, request := range abandoned {
		d.answer(request, reply.StatusOK, "late")
	}
	d.await("all to be removed", func() bool { return d.removed.Load() == 2*callers })
}

// giveUp makes a call that ends once its request has arrived.
func (d *desk) giveUp(request any) *azservicebus.ReceivedMessage {
	ctx, cancel := context.WithCancel(d.ctx)
	m, wait := d.begin(ctx, request)
	cancel()
	_, err := wait()
	wantError(d.t, err, "may still run")
	return m
}

func TestCallsShareOneSession(t *testing.T) {
	d := newDesk(t, 0)
	first := d.roundTrip("tea")
	for i := range 5 {
		if m := d.roundTrip(&azservicebus.Message{CorrelationID: new(fmt.Sprint(i))}); *m.ReplyToSessionID != *first.ReplyToSessionID {
			t.Errorf("call %d opened another session", i)
		}
	}
}

// answerWithID is answer from a function that correlates its reply in its own way.
func (d *desk) answerWithID(request *azservicebus.ReceivedMessage, id *string, body string) {
	changed := *request
	changed.CorrelationID = id
	if id == nil {
		d.check(d.replies.SendMessage(d.ctx, &azservicebus.Message{SessionID: request.ReplyToSessionID, Body: []byte(body)}, nil))
	} else {
		d.answer(&changed, reply.StatusOK, body)
	}
}

// Unless dataType is binary, the host writes a body's fields over the ids that they are named after.
func TestABodyThatHidesTheIDsStillGetsItsReply(t *testing.T) {
	d := newDesk(t, 0)
	shared := d.roundTrip("tea")
	hiding := map[string]string{"messageId": "mine"}
	a, waitA := d.begin(d.ctx, hiding)
	b, waitB := d.begin(d.ctx, hiding)
	c, waitC := d.begin(d.ctx, &azservicebus.Message{CorrelationID: new("c"), Body: []byte(`{"correlationId": 1}`)})
	d.answerWithID(c, &c.MessageID, "c")
	d.answerWithID(b, nil, "b")
	d.answerWithID(a, nil, "a")
	d.want("a", waitA)
	d.want("b", waitB)
	d.want("c", waitC)

	d.roundTrip(hiding) // its reply has the id, so this function's ids cannot be hidden
	if m := d.roundTrip(hiding); *m.ReplyToSessionID != *shared.ReplyToSessionID {
		t.Error("the body still takes a session of its own")
	}
}

func TestRepliesWithNoIDMakeEachCallTakeItsOwnSession(t *testing.T) {
	d := newDesk(t, 0)
	first, wait := d.begin(d.ctx, "tea")
	d.answerWithID(first, nil, "first")
	d.want("first", wait)

	a, waitA := d.begin(d.ctx, "tea")
	b, waitB := d.begin(d.ctx, "tea")
	d.answerWithID(first, nil, "twice")
	d.answerWithID(b, nil, "b")
	d.answerWithID(a, nil, "a")
	d.want("a", waitA)
	d.want("b", waitB)
}

func TestTheSessionsLockIsRenewedBetweenReplies(t *testing.T) {
	d := newDesk(t, 5*time.Minute)
	proxy := d.throughProxy()
	d.RenewEvery(time.Millisecond)
	const calls = 20
	for range calls {
		d.roundTrip("tea")
	}
	d.await("the replies to be removed", func() bool { return d.removed.Load() == calls })
	if n := proxy.Accepted(); n != 1 {
		t.Errorf("it took %d connections", n)
	}
	proxy.Stall()
	d.await("a renewal", func() bool { return proxy.Dropped() > 100 }) // more than a settlement's answer
	proxy.Cut()
}

func TestWaitSurvivesALostSessionLock(t *testing.T) {
	d := newDesk(t, 0)
	request, wait := d.begin(d.ctx, "slow")
	d.check(d.bus.ExpireLocks("replies"))
	d.answer(request, reply.StatusOK, "done")
	d.want("done", wait)
	d.roundTrip("next")
}

func TestWaitSurvivesAnOutage(t *testing.T) {
	d := newDesk(t, 0)
	proxy := d.throughProxy()
	d.roundTrip("before")
	onItsWay, waitA := d.begin(d.ctx, "a")
	later, waitB := d.begin(d.ctx, "b")

	proxy.DropAnswers()
	d.answer(onItsWay, reply.StatusOK, "a")
	d.await("the reply to be lost", func() bool { return proxy.Dropped() > 100 })
	proxy.Refuse(true)
	proxy.Cut()
	d.answer(later, reply.StatusOK, "b")
	d.await("a try to be refused", func() bool { return proxy.Accepted() > 2 })
	proxy.Refuse(false)

	d.want("a", waitA)
	d.want("b", waitB)
	d.roundTrip("after")
}

func TestARequestWhoseAnswerWasLostStillGetsItsReply(t *testing.T) {
	d := newDesk(t, 0)
	proxy := d.throughProxy()
	d.roundTrip("before")
	proxy.DropAnswers()
	request, wait := d.begin(d.ctx, "tea")
	proxy.Cut()
	d.await("a new connection", func() bool { return proxy.Accepted() > 1 })
	d.answer(request, reply.StatusOK, "done")
	d.want("done", wait)
}

func TestWaitEndsWhenNoReplyCanArrive(t *testing.T) {
	for want, end := range map[string]func(*desk){
		"could not be found": func(d *desk) { must(d.bus.Apply(localbus.Config{Queues: []localbus.Queue{{Name: "requests"}}})) },
		"has been closed":    func(d *desk) { d.check(d.sdk.Close(d.ctx)) },
	} {
		t.Run(want, func(t *testing.T) {
			d := newDesk(t, 0)
			_, wait := d.begin(d.ctx, "tea")
			end(d)
			_, err := wait()
			wantError(t, err, "may still run", want)
		})
	}
}
