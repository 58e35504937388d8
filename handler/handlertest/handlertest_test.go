package handlertest_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/handler/handlertest"
	"github.com/sbfunc/sbfunc/trigger"
)

const saved = "testdata/dead-letters.jsonl"

func TestReplayLooksLikeAFirstDelivery(t *testing.T) {
	messages, err := handlertest.Load(saved)
	if err != nil {
		t.Fatal(err)
	}
	messages[0].Properties["small"] = int16(7)

	var got map[string]any
	handlertest.Run(t.Context(), func(_ context.Context, data *trigger.Data) (any, error) {
		got = data.Properties
		return nil, nil
	}, messages[0], handlertest.Settings{ConsumeImmediately: true})

	want := map[string]any{
		trigger.DeliveryCount:   int64(1),
		trigger.EnqueuedTimeUTC: time.Date(2026, 3, 14, 9, 27, 11, 0, time.UTC),
		trigger.MessageID:       "payment-7",
		trigger.ReplyTo:         "sb://example.servicebus.windows.net/replies",
		trigger.SequenceNumber:  int64(14918173765664845),
		"rate":                  3.0,
		"small":                 int64(7),
		"tenant":                "acme",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestEachAttemptGetsAFreshMessage(t *testing.T) {
	errBusy := errors.New("busy")
	result := handlertest.Run(t.Context(), func(_ context.Context, data *trigger.Data) (any, error) {
		tenant := data.Properties["tenant"]
		if data.DeliveryCount() < 3 {
			clear(data.Properties)
			return nil, errBusy
		}
		return tenant, nil
	}, &trigger.Data{Properties: map[string]any{"tenant": "acme"}},
		handlertest.Settings{RetryOnError: true, RetryDelay: []time.Duration{time.Hour}, Reply: true})

	if len(result.Attempts) != 3 || !errors.Is(result.Attempts[1].Err, errBusy) || result.Attempts[1].Hold != time.Hour {
		t.Errorf("attempts: %+v", result.Attempts)
	}
	if result.DeadLetter != nil || len(result.Replies) != 1 || result.Replies[0].Body != "acme" {
		t.Errorf("result: %+v", result)
	}
}

func TestLoad(t *testing.T) {
	clean, err := os.ReadFile(saved)
	if err != nil {
		t.Fatal(err)
	}
	want, _ := handlertest.Load(saved)
	powerShell, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(clean)

	for name, test := range map[string]struct{ content, wantErr string }{
		"UTF-16":            {content: string(powerShell)},
		"BOM and CRLF":      {content: "\ufeff\r\n" + strings.ReplaceAll(string(clean), "\n", "\r\n")},
		"comment and comma": {content: "// from March\n" + strings.Replace(string(clean), "}}", ",}},", 1)},
		"empty":             {"\n", "holds no message"},
		"bad second line":   {string(clean) + "{oops", "line 2: write each message"},
		"a bare body":       {`{"orderId": 1}`, "line 1: write each message"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "saved.jsonl")
			if err := os.WriteFile(path, []byte(test.content), 0o600); err != nil {
				t.Fatal(err)
			}
			got, err := handlertest.Load(path)
			if test.wantErr != "" {
				if err == nil || !strings.Contains(err.Error(), test.wantErr) {
					t.Errorf("got error %v, want %q", err, test.wantErr)
				}
			} else if diff := cmp.Diff(want, got); diff != "" {
				t.Error(err, diff)
			}
		})
	}
}

func failing(context.Context, *trigger.Data) (any, error) { return nil, errors.New("failed") }

func TestSettingsAreJudgedAsAtStartUp(t *testing.T) {
	for want, s := range map[string]handlertest.Settings{
		"a consumed message cannot be retried": {ConsumeImmediately: true, RetryOnError: true},
		"isSessionsEnabled rules out":          {ConsumeImmediately: true, Sessions: true},
		"SBFUNC_MAX_ATTEMPTS":                  {MaxAttempts: -1},
		"SBFUNC_RETRY_DELAY":                   {RetryDelay: []time.Duration{-time.Second}},
		"SBFUNC_DEFAULT_REPLY_QUEUE":           {DefaultReplyQueue: "$cbs"},
	} {
		t.Run(want, func(t *testing.T) {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("the panic is %s", got)
				}
			}()
			handlertest.Run(t.Context(), failing, &trigger.Data{}, s)
		})
	}
}

func TestSessionsAndReplyAllow(t *testing.T) {
	result := handlertest.Run(t.Context(), failing, &trigger.Data{}, handlertest.Settings{Sessions: true, ReplyErrors: true})
	if result.DeadLetter.Reason != "MaxDeliveryCountExceeded" || !strings.Contains(result.Replies[0].Body, "ProcessFailed") {
		t.Errorf("in a session: %+v", result)
	}
	result = handlertest.Run(t.Context(), failing, &trigger.Data{Properties: map[string]any{trigger.ReplyTo: "payroll"}},
		handlertest.Settings{Reply: true, ReplyAllow: []string{"replies-*"}})
	if result.DeadLetter.Reason != "InvalidReplyTo" {
		t.Errorf("outside the list: %+v", result)
	}
}

func TestTheTestsOwnDeadlineIsNoFailure(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	result := handlertest.Run(ctx, func(ctx context.Context, _ *trigger.Data) (any, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	}, &trigger.Data{}, handlertest.Settings{})
	if result.DeadLetter != nil || len(result.Attempts) != 1 || !errors.Is(result.Attempts[0].Err, context.DeadlineExceeded) {
		t.Errorf("got %+v", result)
	}
}

func TestOnlyARepeatHasTheSameIdempotencyKey(t *testing.T) {
	key := func(data *trigger.Data, s handlertest.Settings) (key string) {
		handlertest.Run(t.Context(), func(ctx context.Context, _ *trigger.Data) (any, error) {
			key = handler.IdempotencyKey(ctx)
			return nil, nil
		}, data, s)
		return key
	}
	named := func(id, body string) *trigger.Data {
		return &trigger.Data{Body: body, Properties: map[string]any{trigger.MessageID: id}}
	}
	payment, byID := &trigger.Data{Body: "100"}, handlertest.Settings{IdentifyBy: trigger.MessageID}
	for name, test := range map[string]struct {
		first, second *trigger.Data
		settings      handlertest.Settings
		same          bool
	}{
		"the same message":           {first: payment, second: payment, same: true},
		"an equal one with an id":    {first: named("a", "100"), second: named("a", "100"), same: true},
		"a sender's repeat":          {named("a", "100"), named("a", "100.0"), byID, true},
		"another of the same amount": {first: payment, second: &trigger.Data{Body: "100"}},
		"the same, identified by id": {payment, &trigger.Data{Body: "100"}, byID, false},
		"another with the same id":   {first: named("a", "100"), second: named("a", "200")},
	} {
		if same := key(test.first, test.settings) == key(test.second, test.settings); same != test.same {
			t.Errorf("%s has the same key: %v", name, same)
		}
	}
}

func TestASendMustFitTheNamespace(t *testing.T) {
	large := func(ctx context.Context, _ *trigger.Data) (any, error) {
		return nil, handler.Send(ctx, "events", handler.Message{Body: make([]byte, 2<<20)})
	}
	got := handlertest.Run(t.Context(), large, new(trigger.Data), handlertest.Settings{RetryOnError: true})
	if len(got.Attempts) != 1 || got.DeadLetter == nil || got.DeadLetter.Reason != "SendFailed" {
		t.Errorf("on Standard, got %+v", got.Attempts)
	}
	if got := handlertest.Run(t.Context(), large, new(trigger.Data), handlertest.Settings{MaxMessageSize: 100 << 20}); len(got.Sent) != 1 {
		t.Errorf("on Premium, got %+v", got.Attempts)
	}
}

func TestAPostponementSpendsNoAttemptAndTheCleanUpCanSend(t *testing.T) {
	runs := 0
	got := handlertest.Run(t.Context(), func(context.Context, *trigger.Data) (any, error) {
		if runs++; runs <= 9 {
			return nil, handler.Postpone(time.Hour, nil)
		}
		return nil, errors.New("declined")
	}, new(trigger.Data), handlertest.Settings{FinalFailure: func(ctx context.Context, _ *trigger.Data, f handler.Failure) error {
		return handler.Send(ctx, "events", handler.Message{Body: f.Attempts})
	}})
	if len(got.Attempts) != 10 || got.Attempts[8].Hold != time.Hour || len(got.Sent) != 1 || got.Sent[0].Body != "1" {
		t.Errorf("got %+v", got)
	}
}

func TestACleanUpThatKeepsFailingIsNotWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, calls := time.Now(), 0
		got := handlertest.Run(t.Context(), failing, new(trigger.Data), handlertest.Settings{FinalFailure: func(context.Context, *trigger.Data, handler.Failure) error {
			calls++
			return errors.New("no refund")
		}})
		if took := time.Since(start); took > 0 || calls < 2 || !strings.Contains(got.DeadLetter.Description, "no refund") {
			t.Errorf("after %v and %d calls, got %+v", took, calls, got.DeadLetter)
		}
	})
}
