package pipeline_test

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/settings"
	"github.com/sbfunc/sbfunc/reply"
	"github.com/sbfunc/sbfunc/trigger"
)

const exhausted = "dead-letter MaxAttemptsExceeded"

func TestNoErrorReplyUnlessTheDeadLetterWasAccepted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil, fail)
		r.fault(exhausted, errFailed)
		if _, took := r.expect(delivery(5), pipeline.Retrying, "process", exhausted, "abandon"); took != time.Minute {
			t.Errorf("it was held for %v", took)
		}
		r = newRig(t, nil, fail)
		r.fault(exhausted, message.ErrLockLost)
		if _, took := r.expect(delivery(5), pipeline.Retrying, "process", exhausted); took != 0 {
			t.Errorf("with its lock lost, it was held for %v", took)
		}
	})
}

func TestAConsumedMessageRunsOnlyOnceItIsGone(t *testing.T) {
	r := newRig(t, func(f *settings.Function) { f.ConsumeImmediately, f.MaxConcurrent = true, 1 }, fail)
	r.fault("complete", message.ErrLockLost)
	r.expect(delivery(1), pipeline.Interrupted, "complete", "abandon")
	if log := r.log.String(); !strings.Contains(log, `level=ERROR msg="attempt ended"`) || !strings.Contains(log, "must be sent again") {
		t.Errorf("no error says that the message may be gone:\n%s", log)
	}

	r.fault("complete", nil)
	r.expect(delivery(2), pipeline.Failed, "complete", "process", "reply error")

	misaddressed := delivery(1)
	misaddressed.ReplyTo = "$cbs"
	r.expect(misaddressed, pipeline.DeadLettered, "dead-letter InvalidReplyTo")
}

func TestASessionsVerdictStands(t *testing.T) {
	r := newRig(t, func(f *settings.Function) { f.Sessions = true }, func(context.Context, *trigger.Data) (any, error) {
		return nil, pipeline.DeadLetter("Fraud", nil)
	})
	r.expect(delivery(1), pipeline.Failed, "process", "reply error")
	if result, _ := r.expect(delivery(2), pipeline.Skipped); result.Wait != 0 || result.Reason != "Fraud" {
		t.Errorf("got %+v", result)
	}

	sameID := unrecorded(6)
	sameID.SequenceNumber++
	r.expect(sameID, pipeline.Failed, "process", "reply error")
}

func TestWhatCannotBeDeadLetteredHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		noToken := delivery(5)
		noToken.LockToken = uuid.Nil
		for m, change := range map[*message.Message]func(*settings.Function){
			noToken:     nil,
			delivery(0): nil,
			delivery(1): func(f *settings.Function) { f.Entity.DeadLetters = true },
		} {
			if result, _ := newRig(t, change, fail).expect(m, pipeline.Retrying, "process"); result.Wait != time.Minute {
				t.Errorf("%+v: hold %v", m, result.Wait)
			}
		}
	})
}

func TestAManualRunTouchesNoBroker(t *testing.T) {
	change := func(f *settings.Function) { f.ConsumeImmediately, f.LockDuration = true, 0 }
	newRig(t, change, succeed).expect(&message.Message{Manual: true}, pipeline.Completed, "process")
	newRig(t, askBroker, fail).expect(&message.Message{Manual: true}, pipeline.Failed, "process")
}

func TestAProcessCannotBreakThePipeline(t *testing.T) {
	for want, process := range map[string]pipeline.Process{
		"panic: boom":    func(context.Context, *trigger.Data) (any, error) { panic("boom") },
		"runtime.Goexit": func(context.Context, *trigger.Data) (any, error) { runtime.Goexit(); return nil, nil },
		"nil pointer":    func(context.Context, *trigger.Data) (any, error) { return nil, (*fs.PathError)(nil) },
	} {
		r := newRig(t, func(f *settings.Function) { f.MaxConcurrent = 1 }, process)
		r.expect(delivery(1), pipeline.Retrying, "process", "abandon")
		r.expect(delivery(5), pipeline.DeadLettered, "process", exhausted, "reply error")

		if sent := r.replies[0].Body; !strings.Contains(sent, want) || strings.Contains(sent, "goroutine") {
			t.Errorf("the error reply is %s, want %q and no stack", sent, want)
		}
		if want != "runtime.Goexit" && !strings.Contains(r.logged(), `stack="goroutine`) {
			t.Errorf("no stack in the log: %s", r.logged())
		}
	}
}

type explosive struct{}

func (explosive) MarshalJSON() ([]byte, error) { panic("boom") }

func TestAResultThatCannotBeSentDoesNotRunAgain(t *testing.T) {
	for _, result := range []any{math.NaN(), explosive{}, reply.Message{Properties: map[string]any{"at": struct{}{}}}} {
		r := newRig(t, nil, func(context.Context, *trigger.Data) (any, error) { return result, nil })
		r.expect(delivery(1), pipeline.DeadLettered, "process", "dead-letter ReplyFailed", "reply error")
	}
}

func TestAProcessCannotRedirectItsReply(t *testing.T) {
	r := newRig(t, nil, func(_ context.Context, data *trigger.Data) (any, error) {
		data.Properties[trigger.ReplyToSessionID], data.Properties[trigger.MessageID] = "other", "other"
		return reply.Message{Properties: map[string]any{reply.StatusProperty: "other"}}, nil
	})
	m := delivery(1)
	m.ReplyToSessionID = "caller"
	r.expect(m, pipeline.Completed, "process", "reply ok")
	if sent := r.replies[0]; sent.SessionID != "caller" || sent.CorrelationID != "m1" {
		t.Errorf("got %+v", sent)
	}
}

func TestOnlyARepeatHasTheSameReplyID(t *testing.T) {
	id := func(process pipeline.Process, entity string, change func(*message.Message)) string {
		r := newRig(t, func(f *settings.Function) { f.Entity.Subscription = entity }, process)
		m := delivery(5)
		change(m)
		r.handle(t.Context(), m)
		return r.replies[0].MessageID
	}
	unchanged := func(*message.Message) {}
	first := id(succeed, "a", unchanged)
	if repeat := id(succeed, "a", func(m *message.Message) { m.DeliveryCount++ }); repeat != first {
		t.Errorf("a repeat has the id %s, not %s", repeat, first)
	}
	seen := map[string]bool{first: true}
	for i, other := range []string{
		id(fail, "a", unchanged),
		id(succeed, "b", unchanged),
		id(succeed, "a", func(m *message.Message) { m.SequenceNumber++ }),
		id(succeed, "a", func(m *message.Message) { m.EnqueuedTime = time.Unix(1, 0) }),
		id(succeed, "a", func(m *message.Message) { m.MessageID = "m2" }),
		id(succeed, "a", func(m *message.Message) { m.SequenceNumber, m.Body = 0, "one" }),
		id(succeed, "a", func(m *message.Message) { m.SequenceNumber, m.Body = 0, "two" }),
	} {
		if seen[other] {
			t.Errorf("reply %d would be dropped as a duplicate", i)
		}
		seen[other] = true
	}
}

func TestAnErrorsTextFitsTheBrokerAndItsLogLine(t *testing.T) {
	r := newRig(t, nil, func(context.Context, *trigger.Data) (any, error) {
		return nil, errors.New("\xff\n\x1b" + strings.Repeat("🚚", 5000))
	})
	r.expect(delivery(5), pipeline.DeadLettered, "process", exhausted, "reply error")

	// .NET counts each of these trucks as two characters.
	if want := "\ufffd\n\x1b" + strings.Repeat("🚚", 2046); r.description != want {
		t.Errorf("the description has %d bytes, want %d", len(r.description), len(want))
	}
	log := r.logged()
	if strings.Count(log, "\n") != 2 || strings.Contains(log, "\x1b") || strings.Contains(log, "secret body") ||
		!strings.Contains(log, "messageId=m1 attempt=5 outcome=dead-lettered duration=") {
		t.Errorf("logged %.300q", log)
	}
}

func TestAnAttemptThatCouldVanishIsLoggedBeforeItRuns(t *testing.T) {
	for _, test := range []struct {
		count         int64
		consume, want bool
	}{{1, false, false}, {2, false, true}, {1, true, true}} {
		var r *rig
		r = newRig(t, func(f *settings.Function) { f.ConsumeImmediately = test.consume }, func(context.Context, *trigger.Data) (any, error) {
			return strings.Contains(r.logged(), "messageId=m1"), nil
		})
		r.handle(t.Context(), delivery(test.count))
		if got := r.replies[0].Body == "true"; got != test.want {
			t.Errorf("%+v: logged %q", test, r.logged())
		}
	}
}
