package customhandler_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/customhandler"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/settings"
	"github.com/sbfunc/sbfunc/trigger"
)

func batchFile(t testing.TB, name, file string) []byte {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", "batch", name, file))
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestEachMessageOfABatchDecodesToWhatWasSent(t *testing.T) {
	lockedUntil := time.Date(2026, 3, 14, 9, 30, 0, 0, time.UTC)
	for name, binding := range map[string]customhandler.Binding{"binary": binary, "string": text} {
		var sent []sample
		if err := json.Unmarshal(batchFile(t, name, "sent.json"), &sent); err != nil {
			t.Fatal(err)
		}
		got, err := customhandler.DecodeBatch(batchFile(t, name, "request.json"), binding)
		if err != nil || len(got) != len(sent) {
			t.Fatalf("%s: %d messages, %v", name, len(got), err)
		}
		for i, s := range sent {
			if diff := cmp.Diff(s.sent(lockedUntil), *got[i].Data(lockedUntil)); diff != "" || got[i].Manual {
				t.Errorf("%s, message %d: %s", name, i, diff)
			}
		}
	}
}

func TestABatchThatDoesNotAddUpIsRefusedWhole(t *testing.T) {
	good := batchFile(t, "binary", "request.json")
	for want, change := range map[string][2]string{
		"Metadata.DeliveryCountArray must":           {"[1,1,1,3]", "[1,1,1]"},
		"Metadata.SequenceNumberArray must":          {"[132,", "[131,132,"},
		"Metadata.TransactionPartitionKeyArray must": {`"TransactionPartitionKeyArray":"[null,`, `"TransactionPartitionKeyArray":"[`},
		"Metadata.LockTokenArray must be a lock":     {"LockTokenArray", "Other"},
		"Data.message must":                          {"b3JkZXIg", "hunter2!"},
		"10000 messages at most":                     {`"message":"[`, `"message":"[` + strings.Repeat(`\"\",`, 10_000)},
	} {
		messages, err := customhandler.DecodeBatch(bytes.Replace(good, []byte(change[0]), []byte(change[1]), 1), binary)
		if messages != nil || err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %d messages and %v, want %q", len(messages), err, want)
		}
	}
}

// lockBook is a broker whose locks last 6 s. It writes down what is done to each message.
type lockBook struct {
	sendErr error

	mu    sync.Mutex
	calls map[string][]string // by the first two digits of the lock token
}

type bookedLock struct {
	*lockBook
	token uuid.UUID
}

func (b *lockBook) Send(context.Context, string, ...*message.Message) (int, error) {
	return 1, b.sendErr
}

func (l bookedLock) note(call string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	name := l.token.String()[:2]
	l.calls[name] = append(l.calls[name], call)
	return nil
}

func (l bookedLock) Renew(context.Context) (time.Time, error) {
	return time.Now().Add(6 * time.Second), l.note("renew")
}
func (l bookedLock) Abandon(context.Context, map[string]any) error        { return l.note("abandon") }
func (l bookedLock) Complete(context.Context) error                       { return l.note("complete") }
func (l bookedLock) DeadLetter(_ context.Context, reason, _ string) error { return l.note(reason) }

func newBatchHandler(book *lockBook, log *slog.Logger, process pipeline.Process) http.Handler {
	f := settings.Function{
		Function:   app.Function{Name: "Orders", Batch: true},
		Policy:     settings.Policy{RetryOnError: true, MaxAttempts: 5},
		RetryQueue: "retries", FunctionTimeout: time.Hour, MaxAutoLockRenewal: time.Second, MaxConcurrent: 32, LockDuration: 6 * time.Second,
	}
	return customhandler.NewHandler([]customhandler.Function{{
		Name: f.Name, Binding: binary, Way: &pipeline.Way{Answered: true, Together: true, Unrenewed: true},
		Pipeline: pipeline.New(pipeline.Config{Function: f, Process: process, Sender: book, Log: log}),
		Lock:     func(token uuid.UUID) pipeline.Lock { return bookedLock{book, token} },
	}}, log)
}

func TestABatchsStatusAndLocks(t *testing.T) {
	const done, slow, fraud, failing = "05", "21", "7d", "d5"
	for name, test := range map[string]struct {
		takes   time.Duration
		sendErr error
		status  int
		calls   map[string][]string
	}{
		"each has an outcome": {0, nil, http.StatusOK, map[string][]string{fraud: {"Fraud"}}},
		"one has no copy": {0, errors.New("full"), http.StatusInternalServerError, map[string][]string{
			done: {"complete"}, slow: {"complete"}, fraud: {"Fraud"}, failing: {"abandon"},
		}},
		"one is slow": {5 * time.Second, nil, http.StatusOK, map[string][]string{
			done: {"renew", "renew"}, slow: {"renew", "renew"}, fraud: {"Fraud"}, failing: {"renew", "renew"},
		}},
	} {
		synctest.Test(t, func(t *testing.T) {
			book := &lockBook{sendErr: test.sendErr, calls: map[string][]string{}}
			h := newBatchHandler(book, slog.New(slog.DiscardHandler), func(_ context.Context, data *trigger.Data) (any, error) {
				switch data.LockToken()[:2] {
				case slow:
					time.Sleep(test.takes)
				case fraud:
					return nil, pipeline.DeadLetter("Fraud", nil)
				case failing:
					return nil, fmt.Errorf("attempt %d failed", data.DeliveryCount())
				}
				return nil, nil
			})
			start := time.Now()
			w := post(t.Context(), h, bytes.NewReader(batchFile(t, "binary", "request.json")))
			synctest.Wait() // for the renewals to end
			if diff := cmp.Diff(test.calls, book.calls); diff != "" || w.Code != test.status || time.Since(start) != test.takes {
				t.Errorf("%s: got %d after %v: %s", name, w.Code, time.Since(start), diff)
			}
		})
	}
}

func FuzzDecodeBatch(f *testing.F) {
	f.Add(batchFile(f, "binary", "request.json"), true)
	f.Add(batchFile(f, "string", "request.json"), false)
	f.Fuzz(func(t *testing.T, payload []byte, isBinary bool) {
		messages, err := customhandler.DecodeBatch(payload, customhandler.Binding{Name: "message", Binary: isBinary})
		for _, m := range messages {
			if err != nil || m.Manual != (m.LockToken == uuid.Nil) {
				t.Errorf("got %+v, %v", m, err)
			}
		}
	})
}
