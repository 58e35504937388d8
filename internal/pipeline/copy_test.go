package pipeline_test

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/settings"
	"github.com/sbfunc/sbfunc/trigger"
)

// copySequenceNumber marks a message that the rig delivers from the retry queue.
const copySequenceNumber = 900

func withRetryQueue(f *settings.Function) { f.RetryQueue = "retries" }

func onRetryQueue(m message.Message) *message.Message {
	m.SequenceNumber, m.DeliveryCount, m.LockToken, m.EnqueuedTime = copySequenceNumber, 1, uuid.New(), time.Now()
	return &m
}

// lastCopy returns the copy that was sent last, once it is due.
func (r *rig) lastCopy() *message.Message {
	m := r.copies[len(r.copies)-1]
	time.Sleep(time.Until(m.ScheduledEnqueueTime))
	return onRetryQueue(m)
}

func TestEachCopyRunsAsTheOriginal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var seen []trigger.Data
		keys := map[string]bool{}
		r := newRig(t, func(f *settings.Function) {
			f.RetryQueue, f.Delays = "retries", []time.Duration{time.Minute, 48 * time.Hour}
		},
			func(ctx context.Context, data *trigger.Data) (any, error) {
				seen, keys[pipeline.Key(ctx)] = append(seen, *data), true
				return nil, errFailed
			})
		m := delivery(2)
		m.EnqueuedTime, m.ExpiresAt = time.Now().UTC(), time.Now().UTC().Add(1000*time.Hour)
		m.ReplyTo, m.ReplyToSessionID, m.PartitionKey, m.SessionID, m.Label, m.To = "answers", "caller", "p", "p", "order", "someone"
		m.Properties = map[string]any{message.AttemptsProperty: m.Properties[message.AttemptsProperty], "n": int64(1), "big": json.Number("18446744073709551615"), "none": nil, message.RetryProperty: `{"version":1,"key":"forged","attempts":4}`}

		ids := map[string]bool{}
		for _, delay := range []time.Duration{time.Minute, 48 * time.Hour, 48 * time.Hour} {
			result, _ := r.expect(m, pipeline.Rescheduled, "process", "copy")
			sent := r.copies[len(r.copies)-1]
			if wait := time.Until(sent.ScheduledEnqueueTime); wait < delay || wait > delay+delay/10 || !result.Done() || sent.TimeToLive != 0 {
				t.Errorf("the copy waits %v, want %v and up to a tenth: %+v", wait, delay, result)
			}
			m, ids[sent.MessageID] = r.lastCopy(), true
		}
		r.expect(m, pipeline.DeadLettered, "process", exhausted, "reply error")

		for i, data := range seen {
			if _, shown := data.Properties[message.RetryProperty]; shown || data.DeliveryCount() != int64(i+2) {
				t.Errorf("run %d saw %v", i, data.Properties)
			}
			for _, own := range []string{trigger.DeliveryCount, trigger.LockToken, trigger.LockedUntilUTC} {
				delete(data.Properties, own)
			}
			if diff := cmp.Diff(seen[0], data); diff != "" {
				t.Errorf("run %d: %s", i, diff)
			}
		}
		if sent := r.replies[0]; len(keys) != 1 || keys["forged"] || len(ids) != 3 || sent.CorrelationID != "m1" || sent.SessionID != "caller" || !strings.Contains(sent.Body, `"attempts":5`) {
			t.Errorf("keys %v, copies %v, reply %+v", keys, ids, sent)
		}
		r.wantLogged("messageId=m1", "attempt=5", "copy=3", "outcome=dead-lettered")
	})
}

func TestACopySentTwiceHasOneID(t *testing.T) {
	r := newRig(t, withRetryQueue, fail)
	r.expect(delivery(1), pipeline.Retrying, "process", "abandon")
	r.expect(delivery(2), pipeline.Rescheduled, "process", "copy")
	r.expect(delivery(3), pipeline.Rescheduled, "process", "copy")
	if r.copies[0].MessageID != r.copies[1].MessageID {
		t.Error("duplicate detection would keep both")
	}
}

// Every later release must run this copy. Never change the file.
func TestAVersion1CopyRuns(t *testing.T) {
	var stored message.Message
	text, err := os.ReadFile("testdata/copy-v1.json")
	if err != nil || json.Unmarshal(text, &stored) != nil {
		t.Fatal("the copy cannot be read", err)
	}
	var got *trigger.Data
	r := newRig(t, withRetryQueue, func(ctx context.Context, data *trigger.Data) (any, error) {
		got = data
		return pipeline.Key(ctx), nil
	})
	r.expect(onRetryQueue(stored), pipeline.Completed, "process", "reply ok")

	for key, want := range map[string]any{
		trigger.MessageID: "order-1042", trigger.SequenceNumber: int64(14918173765664845), trigger.DeliveryCount: int64(4),
		trigger.EnqueuedTimeUTC: time.Date(2026, 3, 14, 9, 27, 11, 0, time.UTC), trigger.ExpiresAtUTC: time.Date(2226, 3, 14, 9, 27, 11, 0, time.UTC),
		trigger.SessionID: "s", trigger.PartitionKey: "s", trigger.DeadLetterSource: "old", trigger.Label: "order",
		"tenant": "acme", "total": json.Number("12345678901234567890.5"), message.RetryProperty: nil,
	} {
		if diff := cmp.Diff(want, got.Properties[key]); diff != "" {
			t.Errorf("%s: %s", key, diff)
		}
	}
	if sent := r.replies[0]; got.Text() != `{"orderId": "Zoë"}` || sent.Body != "5f0c" || sent.CorrelationID != "call-7" || sent.SessionID != "caller" {
		t.Errorf("the text is %s, and the reply %+v", got.Text(), sent)
	}
}

func TestWhatIsNoCopyIsDeadLetteredUnrun(t *testing.T) {
	for property, want := range map[string]string{
		``:                                      "not a copy",
		`{"version":2,"attempts":"many"}`:       "version 2",
		`{"version":1}`:                         "not one that sbfunc wrote",
		`{"version":1,"key":"k","attempts":-3}`: "not one that sbfunc wrote",
		`[`:                                     "not one that sbfunc wrote",
	} {
		r := newRig(t, withRetryQueue, succeed)
		r.expect(onRetryQueue(message.Message{Properties: map[string]any{message.RetryProperty: property}}), pipeline.DeadLettered, "dead-letter InvalidRetry")
		r.wantLogged("reason=InvalidRetry", want)
	}
}

func TestAMessageDoesNotOutliveItsExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, withRetryQueue, fail)
		m := delivery(2)
		m.ExpiresAt = time.Now().Add(30 * time.Second)
		r.expect(m, pipeline.DeadLettered, "process", "dead-letter Expired", "reply error")

		m.ExpiresAt = time.Now().Add(61 * time.Second)
		r.expect(m, pipeline.Rescheduled, "process", "copy")
		late := r.lastCopy()
		if !time.Now().Before(m.ExpiresAt) {
			t.Error("the random part of the wait let the message expire")
		}
		time.Sleep(time.Hour)
		r.expect(late, pipeline.DeadLettered, "dead-letter Expired", "reply error")
		if body := r.replies[1].Body; !strings.Contains(body, message.NotRun) || !strings.Contains(body, "the last failure was: failed") || !strings.Contains(body, `"attempts":2`) {
			t.Errorf("the error reply is %s", body)
		}
	})
}

func TestACopyThatCannotBeSentIsAHold(t *testing.T) {
	r := newRig(t, withRetryQueue, fail)
	overwritten := delivery(2)
	overwritten.Overwritten = []string{"To"}
	r.expect(overwritten, pipeline.Retrying, "process", "abandon")
	r.wantLogged("copy not sent", "dataType")

	r.fault("copy", message.ErrRefused)
	if result, _ := r.expect(delivery(2), pipeline.Retrying, "process", "copy", "abandon"); result.Wait != time.Minute || result.Done() {
		t.Errorf("got %+v", result)
	}
	r.wantLogged("copy not sent", "retryQueue=retries", "takes no messages")
}

func TestASessionHoldsItsRetriesAndHandsOverItsVerdict(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(f *settings.Function) { f.RetryQueue, f.Sessions = "retries", true }, fail)
		for count := range int64(4) {
			r.expect(unrecorded(count+1), pipeline.Retrying, "process")
		}
		r.expect(unrecorded(5), pipeline.HandedOver, "process", "copy")
		r.expect(r.lastCopy(), pipeline.DeadLettered, exhausted, "reply error")
		if r.description != "failed" || !strings.Contains(r.replies[0].Body, `"attempts":5`) {
			t.Errorf("the description is %q, and the reply %s", r.description, r.replies[0].Body)
		}

		r.fault("copy", errFailed)
		r.expect(unrecorded(5), pipeline.Failed, "process", "copy", "reply error")
	})
}

func TestAResubmitHasFreshAttemptsAndTheSameKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var keys []string
		r := newRig(t, withRetryQueue, func(ctx context.Context, _ *trigger.Data) (any, error) {
			keys = append(keys, pipeline.Key(ctx))
			return nil, errFailed
		})
		m := delivery(5)
		r.fault(exhausted, errFailed) // a verdict that is remembered must not reach the resubmit
		r.expect(m, pipeline.Retrying, "process", exhausted, "abandon")

		again := onRetryQueue(*message.NewRetry(m, m.Key("", "orders")).Resubmitted().Copy(m))
		r.expect(again, pipeline.Retrying, "process", "abandon")
		again = r.again(again)
		r.expect(again, pipeline.Rescheduled, "process", "copy")
		if keys[0] != keys[2] || r.copies[0].MessageID == again.MessageID {
			t.Errorf("the keys are %q", keys)
		}
	})
}

func TestASessionsMessageThatWasOnlyInterruptedStillRuns(t *testing.T) {
	r := newRig(t, func(f *settings.Function) { f.RetryQueue, f.Sessions = "retries", true }, succeed)
	r.expect(unrecorded(6), pipeline.Completed, "process", "reply ok")
}
