package external_test

import (
	"bytes"
	"context"
	"log/slog"
	"strings"
	"testing"
	"time"

	"go.opentelemetry.io/otel/propagation"

	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/settings"
	"github.com/sbfunc/sbfunc/reply"
)

const (
	traceparent = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"
	patience    = time.Minute
	usualHold   = time.Hour
)

// loggedAttempt keeps its log, to be read once the process has returned.
type loggedAttempt struct {
	pipeline.Attempt
	bytes.Buffer
}

func (a *loggedAttempt) Logger() *slog.Logger { return slog.New(slog.NewTextHandler(a, nil)) }
func (a *loggedAttempt) Key() string          { return "key-1" }

func newAttempt(t *testing.T) (context.Context, *loggedAttempt) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": traceparent, "tracestate": "a=b"})
	log := &loggedAttempt{}
	return pipeline.NewContext(ctx, log), log
}

// decide returns what the pipeline makes of err on a second delivery, with retry on.
func decide(err error) pipeline.Decision {
	return pipeline.Decide(settings.Policy{RetryOnError: true, MaxAttempts: 5}, pipeline.Facts{Attempt: 2, Can: pipeline.Abilities{DeadLetter: true, Copy: true}, LockDuration: usualHold}, err)
}

var (
	retried  = pipeline.Decision{Action: pipeline.Reschedule, Wait: usualHold}
	rejected = pipeline.Decision{Action: pipeline.GiveUp, Reason: reply.ReasonRejected}
)

func checkFailure(t *testing.T, err error, want pipeline.Decision, texts ...string) {
	t.Helper()
	if got := decide(err); got.Action != want.Action || got.Reason != want.Reason || got.Wait != want.Wait {
		t.Fatalf("%v leads to %+v, want %+v", err, got, want)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("%q lacks %q", err, text)
		}
	}
	if len(err.Error()) > 1400 {
		t.Errorf("the error has %d bytes", len(err.Error()))
	}
}
