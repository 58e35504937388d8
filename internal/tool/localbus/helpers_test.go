package localbus_test

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	sb "github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/Azure/go-amqp"
	"github.com/google/go-cmp/cmp"

	"github.com/sbfunc/sbfunc/internal/tool/localbus"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/bustest"
)

const patience = 60 * time.Second

var noRetries = &sb.ClientOptions{RetryOptions: sb.RetryOptions{MaxRetries: -1}}

// A fixture is a bus and a client that does not retry, so that each refusal shows at once.
type fixture struct {
	*testing.T
	ctx    context.Context
	bus    *localbus.Bus
	client *sb.Client
}

func queues(q ...localbus.Queue) localbus.Config { return localbus.Config{Queues: q} }

var (
	plainQueue   = queues(localbus.Queue{Name: "q"})
	sessionQueue = queues(localbus.Queue{Name: "q", RequiresSession: true})
)

func start(t *testing.T, cfg localbus.Config) fixture {
	t.Parallel()
	bus, _ := bustest.Start(t, cfg)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return fixture{t, ctx, bus, bustest.Connect(t, bus, noRetries)}
}

func (f fixture) elsewhere() fixture {
	f.client = bustest.Connect(f, f.bus, noRetries)
	return f
}

func (f fixture) ok(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

// wholeBytes keeps cmp from going byte by byte, which takes seconds under the race detector.
var wholeBytes = cmp.Comparer(func(a, b []byte) bool { return reflect.DeepEqual(a, b) })

func (f fixture) equal(got, want any) {
	f.Helper()
	if diff := cmp.Diff(want, got, wholeBytes); diff != "" {
		f.Fatalf("(-want +got):\n%s", diff)
	}
}

// refused checks an error's AMQP condition, and that it explains itself.
func (f fixture) refused(err error, condition amqp.ErrCond, text string) {
	f.Helper()
	if e, ok := errors.AsType[*amqp.Error](err); !ok || e.Condition != condition || !strings.Contains(e.Description, text) {
		f.Fatalf("got error %v, want %s with %q", err, condition, text)
	}
}

func (f fixture) failed(err error, code sb.Code) {
	f.Helper()
	if e, ok := errors.AsType[*sb.Error](err); !ok || e.Code != code {
		f.Fatalf("got error %v, want code %s", err, code)
	}
}

func (f fixture) mentions(err error, text string) {
	f.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		f.Fatalf("got error %v, want one with %q", err, text)
	}
}

func (f fixture) eventually(what string, holds func() bool) {
	f.Helper()
	for !holds() {
		select {
		case <-time.After(10 * time.Millisecond):
		case <-f.ctx.Done():
			f.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (f fixture) sender(entity string) *sb.Sender {
	f.Helper()
	s, err := f.client.NewSender(entity, nil)
	f.ok(err)
	return s
}

func (f fixture) send(entity string, messages ...*sb.Message) {
	f.Helper()
	s := f.sender(entity)
	for _, m := range messages {
		f.ok(s.SendMessage(f.ctx, m, nil))
	}
	f.ok(s.Close(f.ctx))
}

func (f fixture) sendBatch(entity string, messages ...*sb.Message) error {
	f.Helper()
	s := f.sender(entity)
	batch, err := s.NewMessageBatch(f.ctx, nil)
	f.ok(err)
	for _, m := range messages {
		f.ok(batch.AddMessage(m, nil))
	}
	return s.SendMessageBatch(f.ctx, batch, nil)
}

func (f fixture) receiver(path string) *sb.Receiver {
	f.Helper()
	r, err := f.client.NewReceiverForQueue(path, nil)
	f.ok(err)
	return r
}

func (f fixture) session(id string) *sb.SessionReceiver {
	f.Helper()
	s, err := f.client.AcceptSessionForQueue(f.ctx, "q", id, nil)
	f.ok(err)
	return s
}

type receiver interface {
	ReceiveMessages(context.Context, int, *sb.ReceiveMessagesOptions) ([]*sb.ReceivedMessage, error)
}

func (f fixture) receive(r receiver) *sb.ReceivedMessage {
	f.Helper()
	messages, err := r.ReceiveMessages(f.ctx, 1, nil)
	f.ok(err)
	f.equal(len(messages), 1)
	return messages[0]
}

func (f fixture) peek(path string) []*sb.ReceivedMessage {
	f.Helper()
	r := f.receiver(path)
	messages, err := r.PeekMessages(f.ctx, 100, nil)
	f.ok(err)
	f.ok(r.Close(f.ctx))
	return messages
}

func (f fixture) holds(path string, want ...string) {
	f.Helper()
	f.equal(bodies(f.peek(path)), want)
}

func bodies(messages []*sb.ReceivedMessage) []string {
	var all []string
	for _, m := range messages {
		all = append(all, string(m.Body))
	}
	return all
}

func text(body string) *sb.Message { return &sb.Message{Body: []byte(body)} }

func inSession(id, body string) *sb.Message { return &sb.Message{SessionID: &id, Body: []byte(body)} }
