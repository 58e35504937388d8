package apptest

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/reply"
	"github.com/sbfunc/sbfunc/trigger"
)

func TestAnOrderGoesFromHTTPToBothSubscriptions(t *testing.T) {
	t.Parallel()
	accept := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := handler.Send(r.Context(), "orders", handler.Message{Body: "tea"}); err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
		}
	})
	s := startShop(t, func(ctx context.Context, data *trigger.Data) (any, error) {
		if handler.FunctionName(ctx) != "orders" {
			return nil, nil
		}
		return nil, handler.Send(ctx, "events", handler.Message{Body: data.Text(), Label: "Placed", Properties: map[string]any{"cups": 2}})
	}, handler.WithHTTP(accept))

	response, err := http.Post(s.URL()+"/api/orders", "", nil) //nolint:noctx // it is on loopback
	equal(t, "the error", err, nil)
	defer response.Body.Close()
	equal(t, "the status", response.StatusCode, http.StatusOK)

	event := s.Receive("events/subscriptions/AUDIT")
	equal(t, "the event", []any{event.Text(), event.Label(), event.Properties["cups"]}, []any{"tea", "Placed", int64(2)})
	s.Settle()
	equal(t, "the runs", s.ran(), []string{"orders tea", "invoice tea"})
}

func TestAdvanceClimbsARetryLadder(t *testing.T) {
	t.Parallel()
	s := startShop(t, failIfBad)
	s.Send("orders", handler.Message{MessageID: "1041", Body: "bad"})
	s.Advance(9 * time.Minute)
	equal(t, "runs before the first wait has ended", len(s.ran()), 2)
	s.Advance(2 * time.Minute)
	equal(t, "runs after it", len(s.ran()), 1)
	s.Advance(3 * time.Hour)
	equal(t, "runs after the second", len(s.ran()), 1)
	equal(t, "dead letters so far", len(s.DeadLetters("orders")), 0)

	s.Advance(2 * time.Hour)
	dead := s.DeadLetters("Orders")
	equal(t, "dead letters", len(dead), 1)
	equal(t, "the dead letter", []any{dead[0].MessageID(), dead[0].Text(), dead[0].Properties["DeadLetterReason"], dead[0].Properties["sbfunc-retry"]},
		[]any{"1041", "bad", reply.ReasonMaxAttemptsExceeded, nil})
}

func TestHoldsThatFillEverySlotAreSettled(t *testing.T) {
	t.Parallel()
	s := startShop(t, failIfBad)
	for i := range 4 {
		s.Send("events", handler.Message{Body: fmt.Sprint("bad ", i)})
	}
	s.Settle()
	s.Send("events", handler.Message{Body: "good"})
	s.Advance(59 * time.Second)
	equal(t, "runs before the holds end", len(s.ran()), 4*2)

	s.Advance(time.Hour) // far longer than a lock
	equal(t, "runs after them", len(s.ran()), 4*3+1)
	equal(t, "dead letters", len(s.DeadLetters("invoice")), 4)
}

func TestAHeldSessionWaitsWhileMoreSessionsThanSlotsRun(t *testing.T) {
	t.Parallel()
	s := startShop(t, failIfBad)
	s.Send("ledger", handler.Message{SessionID: "a", Body: "bad"})
	s.Send("ledger", handler.Message{SessionID: "a", Body: "behind"})
	for i := range 6 {
		s.Send("ledger", handler.Message{SessionID: fmt.Sprint(i), Body: "beside"})
	}
	s.Settle()
	equal(t, "the runs", slices.Sorted(slices.Values(s.ran())), append(slices.Repeat([]string{"ledger bad"}, 2), slices.Repeat([]string{"ledger beside"}, 6)...))

	s.Advance(3 * time.Minute)
	equal(t, "the later runs", s.ran(), []string{"ledger bad", "ledger bad", "ledger bad", "ledger behind"})
	equal(t, "dead letters", len(s.DeadLetters("ledger")), 1)
}

func TestABatchsFailuresAreRetriedAlone(t *testing.T) {
	t.Parallel()
	s := startShop(t, failIfBad)
	for _, body := range []string{"good", "bad", "good"} {
		s.Send("readings", handler.Message{Body: body})
	}
	s.Advance(time.Hour)
	equal(t, "runs", len(s.ran()), 2+5)
	equal(t, "dead letters", len(s.DeadLetters("readings")), 1)
}

func TestTimersSchedulesAndExpiryFollowTheClock(t *testing.T) {
	t.Parallel()
	s := startShop(t, failIfBad)
	s.Advance(72 * time.Hour)
	equal(t, "the timer's runs, with one retry", s.reports.Load(), 3+1)

	s.Send("outbox", handler.Message{Body: "stale", TimeToLive: time.Minute})
	s.Send("outbox", handler.Message{Body: "reminder", ScheduledEnqueueTime: time.Now().Add(time.Hour)})
	s.Advance(50 * time.Minute)
	s.Send("outbox", handler.Message{Body: "fresh"})
	s.Advance(10 * time.Minute)
	equal(t, "the first", s.Receive("outbox").Text(), "fresh")
	equal(t, "the second", s.Receive("outbox").Text(), "reminder")
}

func TestCallWaitsThroughRetries(t *testing.T) {
	t.Parallel()
	s := startShop(t, failIfBad)
	response, err := s.Call("orders", "tea")
	equal(t, "the error", err, nil)
	equal(t, "the reply", string(response.Body), "tea")

	_, err = s.Call("orders", reply.Message{Body: "bad"})
	failure, _ := errors.AsType[*reply.Error](err)
	equal(t, "the error reply", failure, &reply.Error{Reason: reply.ReasonMaxAttemptsExceeded, Message: "the warehouse is down", Attempts: 5})

	if _, err := s.Call("nowhere", "tea"); err == nil {
		t.Error("a call to a missing queue succeeded")
	}
}

func TestRunTwiceRepeatsEachSuccessAndNoFailure(t *testing.T) {
	t.Parallel()
	s := startShop(t, failIfBad)
	s.Send("orders", handler.Message{Body: "before"})
	s.Settle()
	equal(t, "the runs before", s.ran(), []string{"orders before"})

	s.RunTwice()
	for entity, function := range map[string]string{"orders": "orders", "events": "invoice", "ledger": "ledger", "readings": "readings"} {
		s.Send(entity, handler.Message{Body: "tea", SessionID: "a"})
		s.Settle()
		equal(t, "the runs", s.ran(), []string{function + " tea", function + " tea"})
	}
	s.Send("readings", handler.Message{Body: "bad"})
	s.Advance(time.Hour)
	equal(t, "runs of a failure", len(s.ran()), 5)
}

func TestAFailedWaitSaysWhereTheMessagesAre(t *testing.T) {
	t.Parallel()
	wantFailure(t, func(t testing.TB) {
		s := startShop(t, failIfBad)
		s.Send("orders", handler.Message{MessageID: "1041", Body: "bad"})
		s.Send("events", handler.Message{Body: "bad"})
		s.Receive("outbox")
	}, "outbox has no message", "1 held", "orders-retry: 0 waiting, 0 locked, 1 scheduled", "events/Subscriptions/audit: 1 waiting", "messageId=1041", "the warehouse is down")

	wantFailure(t, func(t testing.TB) {
		s := startShop(t, func(ctx context.Context, _ *trigger.Data) (any, error) { <-ctx.Done(); return nil, ctx.Err() })
		s.Send("orders", handler.Message{})
		s.await("a run", func() bool { running, _ := s.clock.load(); return running == 1 })
		s.patience = time.Millisecond
		s.Settle()
	}, "gave up after 1ms", "1 running", "orders: 0 waiting, 1 locked")
}

func TestMistakesAreNamed(t *testing.T) {
	t.Parallel()
	for want, mistake := range map[string]func(*shop){
		"needs SBFUNC_REPLY":          func(s *shop) { _, _ = s.Call("events", "tea") },
		"not in emulator.json":        func(s *shop) { s.Receive("nowhere") },
		"a function of the app takes": func(s *shop) { s.Receive("orders") },
		`a folder named "order"`:      func(s *shop) { s.DeadLetters("order") },
		"could not be found":          func(s *shop) { s.Send("nowhere", handler.Message{}) },
	} {
		wantFailure(t, func(t testing.TB) { mistake(startShop(t, failIfBad)) }, want)
	}
	wantFailure(t, func(t testing.TB) { Start(t, "testdata", nil) }, "it has no host.json")
	wantFailure(t, func(t testing.TB) { Start(t, shopDir, nil) }, "cannot start", "has no process")
}

func TestNoConnectionIsLeftAsItWas(t *testing.T) {
	dir := t.TempDir()
	equal(t, "the error", os.WriteFile(filepath.Join(dir, "local.settings.json"), []byte(`{
		"Values": {
			"Keyed": " endpoint=SB://127.0.0.2;SharedAccessKeyName=k;SharedAccessKey=k",
			"AzureWebJobsSignedIn:fullyQualifiedNamespace": "127.0.0.3",
			"SBFUNC_MAX_ATTEMPTS": "2"
		},
		"ConnectionStrings": {"Listed": "Endpoint=sb://127.0.0.4;SharedAccessKeyName=k;SharedAccessKey=k"}
	}`), 0o600), nil)
	t.Setenv("Keyed", "Endpoint=sb://127.0.0.5;SharedAccessKeyName=k;SharedAccessKey=k")
	t.Setenv("Outside", "Endpoint=sb://127.0.0.6;SharedAccessKeyName=k;SharedAccessKey=k")
	t.Setenv("SBFUNC_MAX_ATTEMPTS", "3")

	environ, err := localSettings(dir)
	equal(t, "the error", err, nil)
	env := app.NewEnv(environ)
	for _, name := range []string{"Keyed", "SignedIn", "Listed"} {
		c, err := env.Connection(name)
		equal(t, "the error", err, nil)
		equal(t, name, c.ConnectionString(), busConnection)
	}
	equal(t, "the environment's connection is there", strings.Contains(strings.Join(environ, " "), "127.0.0.6"), false)
	equal(t, "the environment's setting", env.Get("SBFUNC_MAX_ATTEMPTS"), "3")
}
