package apptest

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/trigger"
)

const shopDir = "testdata/shop"

// shop is the app in shopDir. Each of its functions records the run, and then calls one process.
type shop struct {
	*App
	mu   sync.Mutex
	runs []string
	// reports counts the timer's runs apart, since they depend on the time of day.
	reports atomic.Int32
}

func startShop(t testing.TB, process handler.Process, options ...handler.Option) *shop {
	t.Helper()
	s, functions := new(shop), handler.Functions{}
	for _, name := range []string{"orders", "invoice", "ledger", "readings"} {
		functions[name] = func(ctx context.Context, data *trigger.Data) (any, error) {
			s.mu.Lock()
			s.runs = append(s.runs, name+" "+data.Text())
			s.mu.Unlock()
			return process(ctx, data)
		}
	}
	functions["report"] = func(context.Context, *trigger.Data) (any, error) {
		if s.reports.Add(1) == 1 {
			return nil, errors.New("the first report fails")
		}
		return nil, nil
	}
	s.App = Start(t, shopDir, functions, options...)
	return s
}

// ran returns the runs since it was last called.
func (s *shop) ran() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	runs := s.runs
	s.runs = nil
	return runs
}

// failIfBad fails a message whose body starts with "bad", and returns the body of any other.
func failIfBad(_ context.Context, data *trigger.Data) (any, error) {
	if strings.HasPrefix(data.Text(), "bad") {
		return nil, errors.New("the warehouse is down")
	}
	return data.Text(), nil
}

// victim is a test that is meant to fail.
type victim struct {
	testing.TB
	output   strings.Builder
	failed   bool
	cleanups []func()
}

func (v *victim) Failed() bool     { return v.failed }
func (v *victim) Cleanup(f func()) { v.cleanups = append(v.cleanups, f) }
func (v *victim) Log(args ...any)  { fmt.Fprintln(&v.output, args...) }

func (v *victim) Fatalf(format string, args ...any) {
	v.Log(fmt.Sprintf(format, args...))
	v.failed = true
	runtime.Goexit()
}

// wantFailure checks that test fails, and prints all the parts.
func wantFailure(t *testing.T, test func(testing.TB), parts ...string) {
	t.Helper()
	v := &victim{TB: t}
	var running sync.WaitGroup
	running.Go(func() { test(v) })
	running.Wait()
	for _, f := range slices.Backward(v.cleanups) {
		f()
	}
	for _, part := range parts {
		if !v.failed || !strings.Contains(v.output.String(), part) {
			t.Errorf("want a failure with %q, got:\n%s", part, &v.output)
		}
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}
