package reply_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	gocmp "github.com/google/go-cmp/cmp"
	"go.opentelemetry.io/otel/propagation"

	"github.com/sbfunc/sbfunc/internal/format/amqp"
	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/bustest"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/faultproxy"
	"github.com/sbfunc/sbfunc/reply"
)

const (
	patience = 90 * time.Second
	// linksEach is what the SDK attaches for a sender or a session: its own link, and two for management.
	linksEach = 3
)

// A desk is a client, and the other side of its calls.
type desk struct {
	*reply.Client
	t        *testing.T
	ctx      context.Context
	bus      *localbus.Bus
	sdk      *azservicebus.Client
	requests *azservicebus.Receiver
	replies  *azservicebus.Sender
	removed  atomic.Int64 // replies
}

func newDesk(t *testing.T, sessionLock time.Duration) *desk {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	d := &desk{t: t, ctx: ctx}
	d.bus = must(localbus.Start(localbus.Config{Queues: []localbus.Queue{
		{Name: "requests"}, {Name: "plain"}, {Name: "replies", RequiresSession: true, LockDuration: sessionLock},
	}}, localbus.Options{Observer: func(e broker.Event) {
		if e.Entity == "replies" && e.Kind == broker.Completed {
			d.removed.Add(1)
		}
	}}))
	t.Cleanup(func() { _ = d.bus.Close() })
	d.sdk = bustest.Connect(t, d.bus, nil)
	other := bustest.Connect(t, d.bus, nil)
	d.requests = must(other.NewReceiverForQueue("requests", nil))
	d.replies = must(other.NewSender("replies", nil))
	must(d.requests.PeekMessages(ctx, 1, nil)) // attach both, so that the number of links is steady
	must(d.replies.NewMessageBatch(ctx, nil))
	d.use(d.sdk)
	return d
}

func (d *desk) use(bus *azservicebus.Client) {
	client := must(reply.NewClient(bus, "requests", "replies"))
	d.t.Cleanup(func() { _ = client.Close(d.ctx) })
	d.Client = client
}

// throughProxy gives the desk a client whose connection can be broken, and whose SDK does not retry.
func (d *desk) throughProxy() *faultproxy.Proxy {
	proxy := faultproxy.Start(d.t, d.bus.ConnectionString())
	d.use(must(azservicebus.NewClientFromConnectionString(proxy.ConnectionString, &azservicebus.ClientOptions{RetryOptions: azservicebus.RetryOptions{MaxRetries: -1}})))
	return proxy
}

// roundTrip makes a whole call, and returns its request.
func (d *desk) roundTrip(request any) *azservicebus.ReceivedMessage {
	d.t.Helper()
	m, wait := d.begin(d.ctx, request)
	d.answer(m, reply.StatusOK, "done")
	d.want("done", wait)
	return m
}

func (d *desk) want(body string, wait func() (*reply.Response, error)) {
	d.t.Helper()
	if got, err := wait(); err != nil || string(got.Body) != body {
		d.t.Errorf("got %+v and %v, want %q", got, err, body)
	}
}

func (d *desk) await(what string, condition func() bool) {
	d.t.Helper()
	for !condition() {
		if d.ctx.Err() != nil {
			d.t.Fatal("gave up waiting for " + what)
		}
		time.Sleep(2 * time.Millisecond)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// begin starts a call, and returns its request and a way to wait for its end.
func (d *desk) begin(ctx context.Context, request any) (*azservicebus.ReceivedMessage, func() (*reply.Response, error)) {
	wait := sync.OnceValues(func() (*reply.Response, error) { return d.Call(ctx, request) })
	go func() { _, _ = wait() }()
	return d.next(), wait
}

func (d *desk) next() *azservicebus.ReceivedMessage {
	m := must(d.requests.ReceiveMessages(d.ctx, 1, nil))[0]
	d.check(d.requests.CompleteMessage(d.ctx, m, nil))
	return m
}

func (d *desk) answer(request *azservicebus.ReceivedMessage, status, body string) {
	d.check(d.replies.SendMessage(d.ctx, &azservicebus.Message{
		SessionID: request.ReplyToSessionID, CorrelationID: cmp.Or(request.CorrelationID, &request.MessageID), Body: []byte(body), ContentType: new("text/csv"), Subject: new("quote"),
		ApplicationProperties: map[string]any{reply.StatusProperty: status},
	}, nil))
}

func (d *desk) check(err error) {
	d.t.Helper()
	if err != nil {
		d.t.Fatal(err)
	}
}

func (d *desk) links() int {
	_, links := d.bus.Open()
	return links
}

func (d *desk) awaitLinks(want int) {
	d.t.Helper()
	d.await(fmt.Sprint(want, " links"), func() bool { return d.links() == want })
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got the error %v, want one with %q", err, part)
		}
	}
}

func TestCallReturnsAndRemovesTheReply(t *testing.T) {
	d := newDesk(t, 0)
	request, wait := d.begin(d.ctx, "tea")
	d.answer(request, reply.StatusOK, "tea,2")
	want := &reply.Response{Body: []byte("tea,2"), ContentType: "text/csv", Label: "quote", Properties: map[string]any{"ReplyStatus": "ok"}}
	if diff := gocmp.Diff(want, must(wait())); diff != "" {
		t.Error(diff)
	}
	if d.check(d.Close(d.ctx)); d.removed.Load() != 1 {
		t.Error("the reply is still in its queue")
	}
}

func TestKindsOfRequest(t *testing.T) {
	d := newDesk(t, 0)
	shaped := reply.Message{Body: "a,b", ContentType: "text/csv", Label: "rows", Properties: map[string]any{"n": int64(2)}, TimeToLive: time.Hour}
	for _, test := range []struct {
		request any
		want    string
	}{
		{"tea", "tea|text/plain; charset=utf-8||map[]|0s"},
		{[]byte("tea"), "tea|application/octet-stream||map[]|0s"},
		{map[string]int{"n": 2}, `{"n":2}|application/json||map[]|0s`},
		{nil, "|||map[]|0s"},
		{shaped, "a,b|text/csv|rows|map[n:2]|1h0m0s"},
		{&shaped, "a,b|text/csv|rows|map[n:2]|1h0m0s"},
		{reply.Message{TimeToLive: 50 * 24 * time.Hour}, "|||map[]|0s"}, // not wrapped round to 7 hours
		{azservicebus.Message{Body: []byte("raw")}, "raw|||map[]|0s"},
	} {
		m, wait := d.begin(d.ctx, test.request)
		d.answer(m, reply.StatusOK, "")
		must(wait())
		got := fmt.Sprintf("%s|%s|%s|%v|%v", m.Body, text(m.ContentType), text(m.Subject), m.ApplicationProperties, *m.TimeToLive)
		if got != test.want {
			t.Errorf("%#v was sent as %s, want %s", test.request, got, test.want)
		}
	}
	badProperty := reply.Message{Properties: map[string]any{"customer": struct{ Name string }{"Ann"}}}
	for _, request := range []any{make(chan int), badProperty, (*reply.Message)(nil), (*azservicebus.Message)(nil)} {
		_, err := d.Call(d.ctx, request)
		wantError(t, err, "encode the request")
	}
}

func TestSDKMessageIsCopiedAndTraced(t *testing.T) {
	const parent = "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01"
	d := newDesk(t, 0)
	ctx := propagation.TraceContext{}.Extract(d.ctx, propagation.MapCarrier{"traceparent": parent, "tracestate": "a=b"})
	request := &azservicebus.Message{MessageID: new("1041"), SessionID: new("ann"), ApplicationProperties: map[string]any{"region": "eu"}}
	m, wait := d.begin(ctx, request)
	d.answer(m, reply.StatusOK, "")
	must(wait())

	want := map[string]any{"region": "eu", "traceparent": parent, "Diagnostic-Id": parent, "tracestate": "a=b"}
	if diff := gocmp.Diff(want, m.ApplicationProperties); diff != "" {
		t.Error(diff)
	}
	if m.MessageID != "1041" || *m.SessionID != "ann" || *m.ReplyTo != "replies" {
		t.Errorf("sent id %s in session %s with ReplyTo %s", m.MessageID, *m.SessionID, *m.ReplyTo)
	}
	if request.ReplyTo != nil || len(request.ApplicationProperties) != 1 {
		t.Errorf("the caller's message was changed: %+v", request)
	}
}

func TestErrorReplies(t *testing.T) {
	d := newDesk(t, 0)
	request, wait := d.begin(d.ctx, "tea")
	d.answer(request, reply.StatusError, `{"reason": "OutOfStock", "message": "no tea", "attempts": 2}`)
	_, err := wait()
	if got, ok := errors.AsType[*reply.Error](err); !ok || *got != (reply.Error{Reason: "OutOfStock", Message: "no tea", Attempts: 2}) {
		t.Errorf("got %#v", err)
	}

	request, wait = d.begin(d.ctx, "tea")
	d.answer(request, reply.StatusError, "boom")
	_, err = wait()
	wantError(t, err, "not in the form", "boom")
}

func TestEachOf200CallersGetsItsOwnReply(t *testing.T) {
	const callers = 200
	d := newDesk(t, 0)
	idle := d.links()
	var calls sync.WaitGroup
	for i := range callers {
		calls.Go(func() {
			response, err := d.Call(d.ctx, fmt.Sprint(i))
			if err != nil || string(response.Body) != fmt.Sprint("re ", i) {
				t.Errorf("caller %d got %+v, %v", i, response, err)
			}
		})
	}
	var waiting []*azservicebus.ReceivedMessage
	for range callers {
		waiting = append(waiting, d.next())
	}
	for _, request := range slices.Backward(waiting) {
		d.answer(request, reply.StatusOK, "re "+string(request.Body))
	}
	calls.Wait()
	d.awaitLinks(idle + 2*linksEach) // one session, and the sender
	d.check(d.Close(d.ctx))
	d.awaitLinks(idle)
}

func TestGivingUpAtAnyMomentLeaksNoLink(t *testing.T) {
	d := newDesk(t, 0)
	idle := d.links()
	ctx, cancel := context.WithCancel(d.ctx)
	_, gaveUp := d.begin(ctx, "impatient")
	cancel()
	_, err := gaveUp()
	if wantError(t, err, "may still run"); !errors.Is(err, context.Canceled) {
		t.Errorf("%v does not wrap the context's error", err)
	}
	d.awaitLinks(idle + 2*linksEach)

	patient, wait := d.begin(d.ctx, "patient")
	var calls sync.WaitGroup
	for i := range 60 {
		calls.Go(func() {
			ctx, cancel := context.WithTimeout(d.ctx, time.Duration(i*i)*5*time.Microsecond)
			defer cancel()
			if _, err := d.Call(ctx, "impatient"); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got %v, want the context's error", err)
			}
		})
	}
	calls.Wait()
	d.answer(patient, reply.StatusOK, "")
	must(wait())
	d.awaitLinks(idle + 2*linksEach)
}

func TestNothingIsSentWhenNoReplyCouldArrive(t *testing.T) {
	d := newDesk(t, 0)
	idle := d.links()
	for _, names := range [][2]string{{"requests", "missing"}, {"requests", "plain"}, {"missing", "replies"}} {
		client := must(reply.NewClient(d.sdk, names[0], names[1]))
		_, err := client.Call(d.ctx, "tea")
		wantError(t, err, "not sent")
		d.check(client.Close(d.ctx))
	}
	ended, cancel := context.WithCancel(d.ctx)
	cancel()
	_, err := d.Call(ended, "tea")
	wantError(t, err, "not sent")
	d.check(d.Close(d.ctx))

	if sent := must(d.requests.PeekMessages(d.ctx, 1, nil)); len(sent) > 0 {
		t.Error("a request was sent")
	}
	d.awaitLinks(idle)
	_, err = reply.NewClient(d.sdk, "requests", "")
	wantError(t, err, "reply queue")
}

// Azure ends the link when a queue is disabled, and takes a new one once it is enabled again.
func TestCallsRecoverFromALinkThatTheBrokerEnded(t *testing.T) {
	d := newDesk(t, 0)
	proxy := d.throughProxy()
	const senderChannel = 2 // the session takes channels 0 and 1
	idle := d.links()
	d.roundTrip("tea")
	d.await("the reply to be removed", func() bool { return d.removed.Load() == 1 })
	proxy.Interject(amqp.Frame{Channel: senderChannel, Body: &amqp.Detach{Closed: true, Error: &amqp.Error{Condition: "com.microsoft:entity-disabled"}}})
	d.awaitLinks(idle + 2*linksEach - 1)

	_, err := d.Call(d.ctx, "tea")
	wantError(t, err, "entity-disabled")
	d.roundTrip("tea")
	d.check(d.Close(d.ctx))
	d.awaitLinks(idle)
}

func TestCloseEndsCalls(t *testing.T) {
	d := newDesk(t, 0)
	idle := d.links()
	_, wait := d.begin(d.ctx, "tea")
	d.check(d.Close(d.ctx))
	_, err := wait()
	wantError(t, err, "closed", "may still run")
	_, err = d.Call(d.ctx, "tea")
	wantError(t, err, "closed")
	d.check(d.Close(d.ctx))
	d.awaitLinks(idle)
}

func text(s *string) string {
	if s == nil {
		return ""
	}
	return *s
}
