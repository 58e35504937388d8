package pipeline_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/settings"
	"github.com/sbfunc/sbfunc/trigger"
)

// timed is a process that fails, and notes when it ran.
type timed struct {
	start time.Time
	runs  []time.Duration
}

func (p *timed) process(context.Context, *trigger.Data) (any, error) {
	p.runs = append(p.runs, time.Since(p.start))
	return nil, errFailed
}

func (p *timed) wantTheUsualWaits(t *testing.T) {
	t.Helper()
	if want := []time.Duration{0, 0, time.Minute, 2 * time.Minute, 3 * time.Minute}; !slices.Equal(p.runs, want) {
		t.Errorf("it ran at %v, want %v", p.runs, want)
	}
}

func TestRestartsSpendNoAttemptAndShortenNoWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, m := timed{start: time.Now()}, unrecorded(7)
		for {
			r := newRig(t, nil, p.process) // a new instance, which remembers nothing
			ctx, stop := context.WithCancelCause(t.Context())
			time.AfterFunc(25*time.Second, func() { stop(pipeline.ErrShutdown) })
			if result, _ := r.handle(ctx, m); result.Outcome == pipeline.DeadLettered {
				if !strings.Contains(r.replies[0].Body, `"attempts":5`) {
					t.Errorf("the error reply is %s", r.replies[0].Body)
				}
				break
			}
			m = r.again(m)
		}
		p.wantTheUsualWaits(t)
	})
}

func TestWithNoRecordTheInstanceCounts(t *testing.T) {
	for _, sessions := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			p := timed{start: time.Now()}
			r := newRig(t, func(f *settings.Function) { f.Sessions = sessions }, p.process)
			r.fault("abandon", errFailed)
			if result := r.toItsEnd(delivery(1)); result.Reason != message.MaxAttemptsExceeded {
				t.Errorf("got %+v", result)
			}
			p.wantTheUsualWaits(t)
		})
	}
}

func TestARecordThatSbfuncCannotHaveWrittenIsIgnored(t *testing.T) {
	for name, test := range map[string]struct {
		count  int64
		record string
	}{
		"on a first delivery":  {1, `{"version":1,"sequenceNumber":7,"failures":4,"orderly":4}`},
		"above the deliveries": {2, `{"version":1,"sequenceNumber":7,"failures":4,"orderly":4}`},
		"another message's":    {5, `{"version":1,"sequenceNumber":8,"failures":4,"orderly":4,"due":"2999-01-01T00:00:00Z"}`},
		"negative":             {5, `{"version":1,"sequenceNumber":7,"failures":-9,"orderly":4}`},
		"not JSON":             {5, `4`},
	} {
		r, m := newRig(t, nil, fail), unrecorded(test.count)
		m.Properties[message.AttemptsProperty] = test.record
		if r.expect(m, pipeline.Retrying, "process", "abandon"); !strings.Contains(r.logged(), " attempt=1 ") {
			t.Errorf("%s: %s", name, r.logged())
		}
	}
}

func TestNoRecordIsBelievedWhereNoneCanBeWritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(f *settings.Function) { f.Sessions = true }, fail)
		if r.expect(delivery(5), pipeline.Retrying, "process"); !strings.Contains(r.logged(), " attempt=1 ") {
			t.Error(r.logged())
		}
	})
}

// Every later release must believe these. Never change them.
func TestVersion1RecordsAreBelieved(t *testing.T) {
	const key = "5f0c5f0c5f0c5f0c5f0c5f0c5f0c5f0c5f0c5f0c5f0c5f0c5f0c5f0c5f0c5f0c"
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil, func(ctx context.Context, data *trigger.Data) (any, error) {
			if pipeline.Key(ctx) != key || data.Properties[message.AttemptsProperty] != nil || data.Properties[message.KeyProperty] != nil {
				t.Errorf("it ran with the key %s and %v", pipeline.Key(ctx), data.Properties)
			}
			return nil, errFailed
		})
		m := unrecorded(9)
		m.Properties["sbfunc-attempts"] = `{"version":1,"sequenceNumber":7,"failures":4,"orderly":6,"due":"2000-01-01T00:00:42Z"}`
		m.Properties["sbfunc-key"] = `{"version":1,"key":"` + key + `","entity":"orders","messageId":"first"}`
		if _, took := r.expect(m, pipeline.DeadLettered, "process", exhausted, "reply error"); took != 42*time.Second || r.replies[0].CorrelationID != "first" {
			t.Errorf("it waited %v, and the reply is %+v", took, r.replies[0])
		}
	})
}

func TestPostponingSpendsNoAttempt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, runs := time.Now(), 0
		r := newRig(t, func(f *settings.Function) { f.MaxAttempts, f.ThrottleAfter = 1, 1 }, func(context.Context, *trigger.Data) (any, error) {
			if runs++; runs <= 30 {
				return nil, pipeline.Postpone(time.Minute, errFailed)
			}
			return nil, nil
		})
		if result := r.toItsEnd(delivery(1)); result.Outcome != pipeline.Completed || time.Since(start) != 30*time.Minute || strings.Contains(r.logged(), "throttle") {
			t.Errorf("got %+v after %v", result, time.Since(start))
		}
	})
}

func TestAnExpiryThatIsNotAfterTheEnqueueTimeIsIgnored(t *testing.T) {
	m := delivery(2)
	m.EnqueuedTime = time.Now()
	m.ExpiresAt = m.EnqueuedTime.Add(-time.Hour)
	newRig(t, withRetryQueue, fail).expect(m, pipeline.Rescheduled, "process", "copy")
}

func TestIdentifyByGivesARepeatTheSameKeyAndItsOwnReply(t *testing.T) {
	var keys []string
	r := newRig(t, func(f *settings.Function) { f.IdentifyBy = "order" }, func(ctx context.Context, _ *trigger.Data) (any, error) {
		keys = append(keys, pipeline.Key(ctx))
		return nil, send(ctx, "events", message.Message{})
	})
	for i, order := range []any{"a", "a", "b", nil, nil} {
		m := delivery(1)
		m.SequenceNumber, m.Properties["order"] = int64(i+1), order
		r.expect(m, pipeline.Completed, "process", "send events", "reply ok")
	}
	if keys[0] != keys[1] || r.sentIDs[0] != r.sentIDs[1] || r.replies[0].MessageID == r.replies[1].MessageID || len(slices.Compact(keys)) != 4 {
		t.Errorf("the keys are %q, and the events %q", keys, r.sentIDs)
	}
}
