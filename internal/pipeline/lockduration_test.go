package pipeline_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/settings"
	"github.com/sbfunc/sbfunc/trigger"
)

func askBroker(f *settings.Function) { f.LockDuration = 0 }

func TestTheLockDurationIsAskedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, askBroker, func(_ context.Context, data *trigger.Data) (any, error) {
			if left := time.Until(data.LockedUntilUTC()); left != 20*time.Second {
				t.Errorf("locked for %v", left)
			}
			return nil, errFailed
		})
		var burst sync.WaitGroup
		for range 8 {
			burst.Go(func() {
				if result, _ := r.handle(t.Context(), delivery(2)); result.Wait != 20*time.Second {
					t.Errorf("hold %v", result.Wait)
				}
			})
		}
		burst.Wait()
		time.Sleep(time.Hour)
		r.handle(t.Context(), delivery(2))

		if asked := strings.Count(strings.Join(r.steps, " "), "renew"); asked != 1 {
			t.Errorf("asked %d times", asked)
		}
	})
}

func TestWithoutAnAnswerTheLockDurationIsAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, askBroker, fail)
		r.fault("renew", errStall)

		if result, took := r.expect(delivery(2), pipeline.Retrying, "renew", "process", "abandon"); took != 2*time.Second || result.Wait != time.Minute {
			t.Errorf("the first message took %v and holds %v", took, result.Wait)
		}
		if _, took := r.expect(delivery(2), pipeline.Retrying, "process", "abandon"); took != 0 {
			t.Errorf("the second message took %v", took)
		}

		time.Sleep(time.Minute)
		r.fault("renew", nil)
		if result, _ := r.expect(delivery(2), pipeline.Retrying, "renew", "process", "abandon"); result.Wait != 20*time.Second {
			t.Errorf("a minute later the hold is %v", result.Wait)
		}
	})
}

func TestASessionsLockDurationIsTheLongestSeen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(f *settings.Function) { f.LockDuration, f.Sessions = 0, true }, fail)
		for _, test := range []struct{ left, want time.Duration }{
			{-time.Hour, time.Minute}, {30 * time.Second, 30 * time.Second}, {12 * time.Second, 30 * time.Second}, {time.Hour, 30 * time.Second},
		} {
			m := delivery(2)
			m.MessageID = test.left.String()
			m.SessionLockedUntil = time.Now().Add(test.left)
			if result, _ := r.expect(m, pipeline.Retrying, "process"); result.Wait != test.want {
				t.Errorf("with %v left: hold %v, want %v", test.left, result.Wait, test.want)
			}
		}
	})
}
