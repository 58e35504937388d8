package isolate_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/handler/envelope"
	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/isolate"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/settings"
	"github.com/sbfunc/sbfunc/trigger"
)

const cannotStartTwice = "CANNOT_START_TWICE"

func TestMain(m *testing.M) {
	if !isolate.IsChild() {
		m.Run()
		return
	}
	if os.Getenv(cannotStartTwice) != "" {
		log.Fatal("listen: address already in use")
	}
	err := isolate.Serve(context.Background(), func(ctx context.Context, job []byte) ([]byte, error) {
		return pipeline.RunJob(ctx, job, func(string) (*pipeline.Pipeline, error) { return newRig(0).Pipeline, nil })
	})
	if err != nil {
		log.Fatal(err)
	}
}

func overflow(depth int) int { return overflow(depth+1) + 1 } //nolint:staticcheck // it is meant to

func process(ctx context.Context, data *trigger.Data) (any, error) {
	switch data.Label() {
	case "exit":
		os.Exit(3)
	case "goroutine":
		go panic("boom")
		time.Sleep(time.Hour)
	case "overflow":
		debug.SetMaxStack(1 << 20)
		return overflow(0), nil
	case "deaf":
		time.Sleep(time.Hour)
	case "routed":
		return handler.Route(handler.Routes{"urn:message:Shop:Price": func(context.Context, *trigger.Data) (any, error) {
			return map[string]bool{"inChild": isolate.IsChild()}, nil
		}}, envelope.MassTransit)(ctx, data)
	case "declined":
		return nil, handler.DeadLetter("Declined", errors.New("no funds"))
	}
	event := handler.Message{Body: []byte{0xff}, Properties: map[string]any{"n": int32(1), "key": handler.IdempotencyKey(ctx)}}
	return strconv.FormatBool(isolate.IsChild()), handler.Send(ctx, "events", event)
}

// rig is a pipeline that gives one attempt, and is its own broker and log.
type rig struct {
	*pipeline.Pipeline
	pipeline.Lock

	mu   sync.Mutex
	sent []*message.Message
	log  strings.Builder
}

func newRig(timeout time.Duration) *rig {
	r := new(rig)
	r.Pipeline = pipeline.New(pipeline.Config{
		Function: settings.Function{
			Function: app.Function{Name: "orders"}, Policy: settings.Policy{MaxAttempts: 1}, Timeout: timeout,
			FunctionTimeout: time.Hour, MaxAutoLockRenewal: app.Unlimited, MaxConcurrent: 8, LockDuration: time.Minute,
			Reply: true, ReplyRules: settings.ReplyRules{Default: "replies"},
		},
		Process: process, Sender: r, Destination: pipeline.Destination{Sender: r}, Log: slog.New(slog.NewTextHandler(r, nil)),
		Quarantine: pipeline.NewQuarantine(isolate.Launcher{Stdout: io.Discard, Stderr: io.Discard}.Start),
	})
	return r
}

func (r *rig) Send(_ context.Context, _ string, messages ...*message.Message) (int, error) {
	r.sent = append(r.sent, messages...)
	return len(messages), nil
}

func (r *rig) DeadLetter(context.Context, string, string) error { return nil }

func (r *rig) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(line)
}

// handle delivers a message, none of whose earlier deliveries left a record.
func (r *rig) handle(t *testing.T, label string, deliveryCount int64) pipeline.Result {
	m := &message.Message{MessageID: label, Label: label, SequenceNumber: 1, DeliveryCount: deliveryCount}
	return r.Handle(t.Context(), &pipeline.Way{Answered: true}, pipeline.Delivery{Message: m, Lease: pipeline.NewLease(r), Arrived: time.Now()})[0]
}

func TestACrashHarmsOnlyItsMessageAndSaysWhy(t *testing.T) {
	for label, want := range map[string]string{
		"exit":      "exit status 3",
		"goroutine": "exit status 2: panic: boom",
		"overflow":  "exit status 2: fatal error: stack overflow",
	} {
		r := newRig(0)
		if got := r.handle(t, label, 3); got.Reason != message.Crashed || !strings.HasSuffix(got.Err.Error(), want) {
			t.Errorf("%s: got %+v", label, got)
		}
		if label != "exit" && !strings.Contains(r.log.String(), "isolate_test.process") {
			t.Errorf("%s: the log has no trace: %s", label, r.log.String())
		}
		if r.handle(t, "next", 1); r.sent[1].Body != "true" {
			t.Errorf("%s: the next message ran in the parent", label)
		}
	}
}

func TestASuspectEndsInAChildAsItWouldInTheParent(t *testing.T) {
	r := newRig(0)
	r.handle(t, "healthy", 3)
	r.handle(t, "healthy", 2)
	if diff := cmp.Diff(r.sent[0], r.sent[2]); diff != "" || r.sent[1].Body != "true" || r.sent[3].Body != "false" {
		t.Errorf("the replies are %q and %q, and the events differ by %s", r.sent[1].Body, r.sent[3].Body, diff)
	}
	if got := r.handle(t, "declined", 3); got.Reason != "Declined" || got.Err.Error() != "no funds" {
		t.Errorf("got %+v", got)
	}
}

func TestAChildThatIgnoresItsDeadlineIsKilled(t *testing.T) {
	if got := newRig(100*time.Millisecond).handle(t, "deaf", 3); !strings.Contains(fmt.Sprint(got.Err), "was killed") || got.Reason != message.ProcessFailed {
		t.Errorf("got %+v", got)
	}
}

func TestAMainThatCannotStartTwiceRunsTheMessageItself(t *testing.T) {
	t.Setenv(cannotStartTwice, "yes")
	r := newRig(0)
	if r.handle(t, "healthy", 3); r.sent[1].Body != "false" || !strings.Contains(r.log.String(), "not isolated") || !strings.Contains(r.log.String(), "address already in use") {
		t.Errorf("the reply is %q, and the log:\n%s", r.sent[1].Body, r.log.String())
	}
}

func TestARouteInAChildIsLoggedAndAnsweredInItsCallersForm(t *testing.T) {
	r := newRig(0)
	m := &message.Message{Label: "routed", SequenceNumber: 1, DeliveryCount: 3, ContentType: "application/vnd.masstransit+json", Body: `{
		"messageType": ["urn:message:Shop:Price"], "message": {}, "responseAddress": "queue:caller",
		"headers": {"MT-Request-AcceptType": ["urn:message:Shop:Priced"]}}`}
	r.Handle(t.Context(), &pipeline.Way{Answered: true}, pipeline.Delivery{Message: m, Lease: pipeline.NewLease(r), Arrived: time.Now()})
	if len(r.sent) != 1 || !strings.Contains(r.sent[0].Body, `["urn:message:Shop:Priced"],"message":{"inChild":true}`) ||
		!strings.Contains(r.log.String(), "type=urn:message:Shop:Price ") {
		t.Errorf("sent %+v, and logged %s", r.sent, &r.log)
	}
}
