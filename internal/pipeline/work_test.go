package pipeline_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/program"
	"github.com/sbfunc/sbfunc/internal/settings"
	"github.com/sbfunc/sbfunc/trigger"
)

func (r *rig) count(step string) (n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.steps {
		if s == step {
			n++
		}
	}
	return n
}

func TestAnOutageDelaysFinishedWorkAndRepeatsNoneOfIt(t *testing.T) {
	for _, step := range []string{"send b", "reply ok"} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, func(f *settings.Function) { f.RetryOnError = false }, sending(nil, "a", "b"))
			r.fault(step, errStall)
			time.AfterFunc(time.Hour, func() { r.fault(step, nil) })
			result := r.toItsEnd(delivery(1))
			if result.Outcome != pipeline.Completed || r.count("process") != 1 || r.count("send a") != 1 || r.count("reply error") != 0 || len(r.sentIDs) != 2 {
				t.Errorf("got %+v after %q", result, r.steps)
			}
		})
	}
}

func TestWorkIsRememberedWhileTheHostsCompletionsAreLost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil, func(context.Context, *trigger.Data) (any, error) {
			time.Sleep(50 * time.Second)
			return nil, nil
		})
		r.expect(unrecorded(1), pipeline.Completed, "process", "reply ok")
		r.expect(unrecorded(2), pipeline.Completed)
		r.expect(unrecorded(3), pipeline.Completed)
	})
}

func TestAMessageThatHasEndedIsForgotten(t *testing.T) {
	for want, process := range map[pipeline.Outcome]pipeline.Process{pipeline.Completed: succeed, pipeline.DeadLettered: fail} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, nil, process)
			if result := r.toItsEnd(delivery(2)); result.Outcome != want || r.Remembered() != 0 {
				t.Errorf("got %s with %d things remembered, want %s with none", result.Outcome, r.Remembered(), want)
			}
		})
	}
}

func TestAMissingEntityIsRetriedWithoutTheProcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil, sending(nil, "a", "a", "b"))
		r.fault("send b", message.ErrRefused)
		if result := r.toItsEnd(delivery(1)); result.Reason != message.SendFailed || r.count("process") != 1 || r.count("send a") != 1 || r.count("send b") != 5 {
			t.Errorf("got %+v after %q", result, r.steps)
		}
		if !strings.Contains(r.description, "message 3 of 3") || !strings.Contains(r.description, `the first 2 did go out (2 to "a")`) {
			t.Errorf("the description is %q", r.description)
		}

		r = newRig(t, func(f *settings.Function) { f.RetryOnError = false }, sending(nil, "b"))
		r.fault("send b", message.ErrRefused)
		r.expect(delivery(1), pipeline.DeadLettered, "process", "send b", "dead-letter SendFailed", "reply error")
	})
}

func TestASendThatNoRetryCanCureIsFinalAtOnce(t *testing.T) {
	r := newRig(t, nil, sending(nil, "a", "b"))
	r.fault("send b", message.ErrUnsendable)
	r.expect(delivery(1), pipeline.DeadLettered, "process", "send a", "send b", "dead-letter SendFailed", "reply error")
}

func TestMiddlewareThatCallsAgainSendsNothingFromTheCallThatFailed(t *testing.T) {
	calls := 0
	again := func(next pipeline.Process) pipeline.Process {
		return func(ctx context.Context, data *trigger.Data) (any, error) {
			if _, err := next(ctx, data); err == nil || send(ctx, "audit", message.Message{}) != nil {
				t.Error("the first call did not fail, or middleware cannot send")
			}
			return next(ctx, data)
		}
	}
	r := newRig(t, nil, program.Chain(func(ctx context.Context, data *trigger.Data) (any, error) {
		if calls++; calls == 1 {
			return sending(errFailed, "failed")(ctx, data)
		}
		return sending(nil, "succeeded")(ctx, data)
	}, []program.Middleware{again}))
	r.expect(delivery(1), pipeline.Completed, "process", "send audit", "send succeeded", "reply ok")
}

func TestALostLockEndsTheProcessAndNothingIsSent(t *testing.T) {
	for name, test := range map[string]struct {
		process pipeline.Process
		next    []string
	}{
		"it fails": {func(ctx context.Context, data *trigger.Data) (any, error) {
			if data.DeliveryCount() > 2 {
				return nil, nil
			}
			return untilCancelled(ctx, data)
		}, []string{"process", "reply ok"}},
		"it succeeds all the same": {func(ctx context.Context, data *trigger.Data) (any, error) {
			<-ctx.Done()
			return sending(nil, "a")(ctx, data)
		}, []string{"send a", "reply ok"}},
	} {
		synctest.Test(t, func(t *testing.T) {
			r, m, start := newRig(t, withRetryQueue, test.process), delivery(2), time.Now()
			r.fault("renew", message.ErrLockLost)
			d := r.delivery(m)
			d.Lease.Keep(r, start.Add(30*time.Second), r.Log, slog.String("messageId", m.MessageID))
			result := r.Handle(t.Context(), new(pipeline.Way), d)[0]
			if result.Outcome != pipeline.Interrupted || time.Since(start) != 10*time.Second || strings.Join(r.steps, " ") != "process renew" {
				t.Errorf("%s: got %+v after %v and %q", name, result, time.Since(start), r.steps)
			}
			r.steps = nil
			r.expect(r.again(m), pipeline.Completed, test.next...)
		})
	}
}

func TestACopyKeepsThePropertiesTypesIfTheBrokerTellsThem(t *testing.T) {
	r, m := newRig(t, withRetryQueue, fail), delivery(2)
	m.Properties["blob"] = strings.Repeat("QUFB", 25<<10/3) // 25 KB, which is too much as base64
	r.peek = func(context.Context, int64) (*message.Message, error) {
		return &message.Message{MessageID: m.MessageID, Typed: map[string]any{"blob": make([]byte, 25<<10)}}, nil
	}
	if r.expect(m, pipeline.Rescheduled, "process", "copy"); r.copies[0].Typed["blob"] == nil {
		t.Error("the copy has the property as text")
	}

	m.Properties["blob"] = "QUFB"
	r.peek = func(context.Context, int64) (*message.Message, error) { return nil, errFailed }
	if r.expect(m, pipeline.Rescheduled, "process", "copy"); r.copies[1].Properties["blob"] != "QUFB" {
		t.Errorf("the copy has %v", r.copies[1].Properties)
	}
}

func TestASlowFirstConnectionCostsACopyNoTypes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, m := newRig(t, withRetryQueue, fail), delivery(2)
		m.Properties["blob"] = "QUFB"
		r.peek = func(ctx context.Context, _ int64) (*message.Message, error) {
			time.Sleep(15 * time.Second)
			return &message.Message{MessageID: m.MessageID, Typed: map[string]any{"blob": []byte("AAA")}}, ctx.Err()
		}
		if r.expect(m, pipeline.Rescheduled, "process", "copy"); r.copies[0].Typed["blob"] == nil {
			t.Error("the copy has the property as text")
		}
	})
}

func TestTheFinalFailuresCleanUpComesBeforeTheDeadLetter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, calls := newRig(t, nil, fail), 0
		r.FinalFailure = func(ctx context.Context, data *trigger.Data, failure pipeline.Failure) error {
			if failure.Reason != message.MaxAttemptsExceeded || failure.Attempts != 5 || !errors.Is(failure.Err, errFailed) || data.MessageID() != "m1" {
				t.Errorf("got %+v", failure)
			}
			err := send(ctx, "cancelled", message.Message{})
			if calls++; calls < 3 {
				return errFailed
			}
			return err
		}
		r.expect(delivery(4), pipeline.Retrying, "process", "abandon")
		r.expect(delivery(5), pipeline.DeadLettered, "process", "send cancelled", exhausted, "reply error")

		r.FinalFailure = func(context.Context, *trigger.Data, pipeline.Failure) error { panic("no refund") }
		_, took := r.expect(delivery(5), pipeline.DeadLettered, "process", exhausted, "reply error")
		if took > time.Minute || !strings.HasPrefix(r.description, "failed; ") || !strings.Contains(r.description, "no refund") {
			t.Errorf("after %v, the description is %q", took, r.description)
		}
	})
}
