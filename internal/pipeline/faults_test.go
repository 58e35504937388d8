package pipeline_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/settings"
	"github.com/sbfunc/sbfunc/reply"
	"github.com/sbfunc/sbfunc/trigger"
)

func (r *rig) wantLogged(parts ...string) {
	r.t.Helper()
	for line := range strings.Lines(r.logged()) {
		if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(line, part) }) {
			return
		}
	}
	r.t.Errorf("no line has %q:\n%s", parts, r.logged())
}

func TestStuckProcessesInHalfOfTheSlotsAskForARestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		r := newRig(t, func(f *settings.Function) { f.Timeout = time.Second }, func(_ context.Context, data *trigger.Data) (any, error) {
			if data.MessageID() == "slow" {
				time.Sleep(time.Minute)
				return nil, nil
			}
			<-release
			panic("too late")
		})
		for i, id := range []string{"slow", "a", "b", "c", "d"} {
			if r.stopping.Err() != nil {
				t.Fatalf("it restarted after %d messages", i)
			}
			m := delivery(1)
			m.MessageID = id
			r.expect(m, pipeline.Retrying, "process", "abandon")
			time.Sleep(time.Hour)
		}
		if r.stopping.Err() == nil {
			t.Error("4 of 8 slots are stuck, and it did not restart")
		}
		close(release)
		synctest.Wait()
		r.wantLogged("level=ERROR", "restarts", `messageIds="[a b c d]"`)
		r.wantLogged("level=WARN", "returned after its attempt", "messageId=slow", "succeeded=true")
		r.wantLogged("level=ERROR", "returned after its attempt", "messageId=d", "panic: too late", `stack="goroutine`)
	})
}

func TestANilPointerInsideAnErrorIsAFailure(t *testing.T) {
	var nothing *fs.PathError
	for reason, err := range map[string]error{
		"MaxAttemptsExceeded": errors.Join(errFailed, fmt.Errorf("open: %w", nothing)),
		"Fraud":               pipeline.DeadLetter("Fraud", nothing),
	} {
		r := newRig(t, nil, func(context.Context, *trigger.Data) (any, error) { return nil, err })
		r.expect(delivery(5), pipeline.DeadLettered, "process", "dead-letter "+reason, "reply error")
		if !strings.Contains(r.description, "holds a nil pointer") {
			t.Errorf("the description is %q", r.description)
		}
	}
}

func TestAVerdictOutlastsAFailedDeadLettering(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil, func(context.Context, *trigger.Data) (any, error) { return nil, pipeline.DeadLetter("Fraud", errFailed) })
		r.fault("dead-letter Fraud", errFailed)
		r.expect(delivery(1), pipeline.Retrying, "process", "dead-letter Fraud", "abandon")
		r.fault("dead-letter Fraud", nil)
		r.expect(delivery(2), pipeline.DeadLettered, "dead-letter Fraud", "reply error")
		if r.description != errFailed.Error() {
			t.Errorf("the description is %q", r.description)
		}
	})
}

type slowJSON time.Duration

func (s slowJSON) MarshalJSON() ([]byte, error) {
	time.Sleep(time.Duration(s))
	return []byte("1"), nil
}

func TestEncodingCountsAgainstTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(f *settings.Function) { f.Timeout = time.Second }, func(context.Context, *trigger.Data) (any, error) {
			return slowJSON(time.Hour), nil
		})
		if result, took := r.expect(delivery(1), pipeline.Retrying, "process", "abandon"); took > 2*time.Second || !strings.Contains(result.Err.Error(), "timed out") {
			t.Errorf("ended after %v with %v", took, result.Err)
		}
		time.Sleep(time.Hour)
	})
}

func TestAConsumedProcessHearsOfShutdown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(f *settings.Function) { f.ConsumeImmediately = true }, untilCancelled)
		time.AfterFunc(time.Second, func() { r.stop(nil) })
		if _, took := r.expect(delivery(1), pipeline.Failed, "complete", "process", "reply error"); took != time.Second {
			t.Errorf("it ended after %v", took)
		}
		r.wantLogged("level=ERROR", "shutting down")
	})
}

func TestTheCallersOwnDeadlineIsNotTheProcesssFault(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if result, _ := newRig(t, nil, untilCancelled).handle(ctx, delivery(5)); result.Outcome != pipeline.Interrupted {
			t.Errorf("got %+v", result)
		}
	})
}

func TestNoErrorReplyGoesWhereTheResultWasRefused(t *testing.T) {
	for fault, want := range map[error]string{message.ErrRefused: "takes no messages", message.ErrNeedsSession: "no ReplyToSessionId"} {
		r := newRig(t, nil, succeed)
		r.fault("reply ok", fault)
		r.expect(delivery(1), pipeline.DeadLettered, "process", "reply ok", "dead-letter ReplyFailed")
		r.wantLogged("error reply not sent", want)
		if !strings.Contains(r.description, want) {
			t.Errorf("the description is %q", r.description)
		}
	}
}

func TestAReplyThatCanNeverBeSentIsNotTried(t *testing.T) {
	r := newRig(t, nil, func(context.Context, *trigger.Data) (any, error) { return reply.Message{Label: "\xff"}, nil })
	r.expect(delivery(1), pipeline.DeadLettered, "process", "dead-letter ReplyFailed", "reply error")
	r.wantLogged("Label is not valid UTF-8")
}

func TestWithOnlyErrorRepliesABadReplyToStopsNoWork(t *testing.T) {
	errorsOnly := func(f *settings.Function) { f.Reply = false }
	m := delivery(5)
	m.ReplyTo = "$cbs"
	newRig(t, errorsOnly, succeed).expect(m, pipeline.Completed, "process")
	r := newRig(t, errorsOnly, fail)
	r.expect(m, pipeline.DeadLettered, "process", exhausted)
	r.wantLogged("error reply skipped", "$cbs")
}

func TestSecretsAreHiddenWhereverAProcesssTextLeaves(t *testing.T) {
	r := newRig(t, nil, func(ctx context.Context, _ *trigger.Data) (any, error) {
		err := errors.New("the key hunter2 was refused")
		pipeline.Logger(ctx).With("key", "hunter2").WithGroup("g").Info("trying hunter2",
			"error", err, "pointer", struct{ Key *string }{new("hunter2")}, "bytes", []byte("hunter2"), slog.Group("more", "config", struct{ Key string }{"hunter2"}))
		return nil, pipeline.DeadLetter("hunter2", err)
	})
	r.expect(delivery(1), pipeline.DeadLettered, "process", "dead-letter [secret]", "reply error")
	r.wantLogged(`g.pointer="{\"Key\":\"[secret]\"}"`)
	if all := r.logged() + r.description + r.replies[0].Body; strings.Contains(all, "hunter2") || r.description != "the key [secret] was refused" {
		t.Error(all)
	}
}
