package customhandler_test

import (
	"context"
	"encoding/base64"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/customhandler"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/settings"
	"github.com/sbfunc/sbfunc/trigger"
)

// newHandler serves Orders with no side path, so a call to the broker would panic.
func newHandler(log io.Writer, process pipeline.Process) http.Handler {
	logger := slog.New(slog.NewTextHandler(log, nil))
	f := settings.Function{
		Function:        app.Function{Name: "Orders"},
		Policy:          settings.Policy{RetryOnError: true, MaxAttempts: 5},
		FunctionTimeout: time.Hour, MaxAutoLockRenewal: app.Unlimited, MaxConcurrent: 1, LockDuration: time.Minute,
	}
	return customhandler.NewHandler([]customhandler.Function{{
		Name:     f.Name,
		Binding:  customhandler.Binding{Name: "message", Binary: true},
		Way:      &pipeline.Way{Answered: true},
		Pipeline: pipeline.New(pipeline.Config{Function: f, Process: process, Log: logger}),
	}}, logger)
}

func payload(body string, count int) string {
	return `{"Data":{"message":"` + base64.StdEncoding.EncodeToString([]byte(body)) + `"},"Metadata":{"Client":{},"DeliveryCount":"` + strconv.Itoa(count) + `"}}`
}

func post(ctx context.Context, h http.Handler, body io.Reader) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodPost, "/Orders", body))
	return w
}

func TestPayloadsAroundTheBuffersSize(t *testing.T) {
	var got string
	h := newHandler(io.Discard, func(_ context.Context, data *trigger.Data) (any, error) {
		got = data.Body
		return nil, nil
	})
	for _, size := range []int{200, 16<<10 - 1, 16 << 10, 16<<10 + 1, 1 << 20} {
		want := strings.Repeat("0123456789", size)[:(size-100)*3/4]
		text := payload(want, 1)
		w := post(t.Context(), h, iotest.HalfReader(strings.NewReader(text+strings.Repeat(" ", size-len(text)))))
		if w.Code != http.StatusOK || w.Body.String() != "{}" || w.Header().Get("Content-Type") != "application/json" || got != want {
			t.Errorf("%d bytes: got %d %q, and a body of %d bytes", size, w.Code, w.Body, len(got))
		}
	}
}

func TestAHoldDelaysTheAnswerUntilTheHostHangsUp(t *testing.T) {
	for patience, want := range map[time.Duration]time.Duration{time.Hour: time.Minute, time.Second: time.Second} {
		synctest.Test(t, func(t *testing.T) {
			h := newHandler(io.Discard, func(context.Context, *trigger.Data) (any, error) { return nil, errors.New("failed") })
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			start := time.Now()
			if w := post(ctx, h, strings.NewReader(payload("", 2))); w.Code != http.StatusInternalServerError || time.Since(start) != want {
				t.Errorf("got %d after %v, want 500 after %v", w.Code, time.Since(start), want)
			}
		})
	}
}

func TestADeclaredLengthOverTheLimitIsNotRead(t *testing.T) {
	var log strings.Builder
	r := httptest.NewRequest(http.MethodPost, "/Orders", iotest.ErrReader(errors.New("it was read")))
	r.ContentLength = 160<<20 + 1
	w := httptest.NewRecorder()

	newHandler(&log, nil).ServeHTTP(w, r)

	if w.Code != http.StatusRequestEntityTooLarge || !strings.Contains(log.String(), "larger than 160 MiB") {
		t.Errorf("got %d, and logged %s", w.Code, &log)
	}
}
