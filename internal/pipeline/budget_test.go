package pipeline_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/settings"
	"github.com/sbfunc/sbfunc/trigger"
)

func TestTheProcessEndsBeforeTheHostsLimits(t *testing.T) {
	for name, test := range map[string]struct {
		change func(*settings.Function)
		want   time.Duration
	}{
		"functionTimeout": {nil, 9*time.Minute + 30*time.Second},
		"a short one":     {func(f *settings.Function) { f.FunctionTimeout = 10 * time.Second }, 8 * time.Second},
		"lock renewal":    {func(f *settings.Function) { f.MaxAutoLockRenewal = 5 * time.Minute }, 4*time.Minute + 30*time.Second},
		"no renewal":      {func(f *settings.Function) { f.MaxAutoLockRenewal = 0 }, 48 * time.Second},
		"its own timeout": {func(f *settings.Function) { f.Timeout = time.Second }, time.Second},
		"too long a one":  {func(f *settings.Function) { f.Timeout = time.Hour }, 9*time.Minute + 30*time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, test.change, untilCancelled)
			result, took := r.expect(delivery(5), pipeline.DeadLettered, "process", "dead-letter MaxAttemptsExceeded", "reply error")
			if took != test.want || !strings.HasPrefix(result.Err.Error(), "timed out after "+test.want.String()) {
				t.Errorf("%s: ended after %v with %v, want %v", name, took, result.Err, test.want)
			}
		})
	}
}

func TestAWaitEndsWithTheBudgetsOfTwoDeliveries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil, func(context.Context, *trigger.Data) (any, error) {
			time.Sleep(time.Minute)
			return nil, pipeline.RetryAfter(time.Hour, nil)
		})
		result, took := r.expect(delivery(1), pipeline.Retrying, "process", "abandon")
		// The next delivery may wait for half of its budget, less the minute that the process takes.
		if took != 9*time.Minute+30*time.Second || result.Wait != 8*time.Minute+30*time.Second+3*time.Minute+45*time.Second {
			t.Errorf("the delivery took %v, and the wait is %v", took, result.Wait)
		}
	})
}

func TestAStalledBrokerCannotOutlastTheHostsTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, nil, func(ctx context.Context, _ *trigger.Data) (any, error) {
			<-ctx.Done()
			return "done at the last moment", nil
		})
		r.fault("reply ok", errStall)
		r.fault("abandon", errStall)
		if result, took := r.handle(t.Context(), delivery(1)); took >= 10*time.Minute || result.Outcome != pipeline.Postponed {
			t.Errorf("took %v, and ended as %+v", took, result)
		}
	})
}

func TestAProcessThatIgnoresItsDeadlineKeepsItsSlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		r := newRig(t, func(f *settings.Function) { f.MaxConcurrent, f.Timeout = 1, time.Second },
			func(context.Context, *trigger.Data) (any, error) {
				<-release
				return nil, nil
			})

		if _, took := r.expect(delivery(1), pipeline.Retrying, "process", "abandon"); took > 2*time.Second {
			t.Errorf("answered after %v", took)
		}
		// Waiting for a slot is not the message's fault, even on its last attempt.
		if _, took := r.expect(delivery(5), pipeline.Interrupted, "abandon"); took != 9*time.Minute+29*time.Second {
			t.Errorf("waited %v for a slot, want the budget less the timeout", took)
		}
		close(release)
		r.expect(delivery(6), pipeline.Completed, "process", "reply ok")
	})
}

func TestInterruption(t *testing.T) {
	slowly := func(context.Context, *trigger.Data) (any, error) {
		time.Sleep(3 * time.Second)
		return nil, nil
	}
	for name, test := range map[string]struct {
		consume bool
		process pipeline.Process
		want    pipeline.Outcome
	}{
		"is not a failure":             {false, untilCancelled, pipeline.Interrupted},
		"does not waste finished work": {false, slowly, pipeline.Completed},
		"does not stop a consumed message": {true, func(ctx context.Context, _ *trigger.Data) (any, error) {
			time.Sleep(time.Minute)
			return nil, ctx.Err()
		}, pipeline.Completed},
	} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, func(f *settings.Function) { f.ConsumeImmediately = test.consume }, test.process)
			ctx, hangUp := context.WithCancel(t.Context())
			time.AfterFunc(time.Second, hangUp)

			result, _ := r.handle(ctx, delivery(5))

			if replied := len(r.replies) > 0; result.Outcome != test.want || replied != (test.want == pipeline.Completed) {
				t.Errorf("%s: got %+v after %q", name, result, r.steps)
			}
		})
	}
}
