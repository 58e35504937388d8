package program

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sbfunc/sbfunc/internal/settings"
)

func TestAnErrorLineNeverReadsAsAWarning(t *testing.T) {
	for _, text := range []string{"Warning", `a\warn`, "UserWarning: \"x\" is WARNed\n"} {
		var stdout, stderr strings.Builder
		log := newConsoleLogger(&lineBuffer{out: &stdout}, &stderr, slog.LevelInfo, settings.LogText)
		log.Error("forewarned", "error", text)
		_, value, _ := strings.Cut(strings.TrimSpace(stderr.String()), " error=")
		if got, _ := strconv.Unquote(value); got != text || strings.Contains(strings.ToLower(stderr.String()), "warn") {
			t.Errorf("%q was logged as %s", text, &stderr)
		}

		stderr.Reset()
		log.Warn("forewarned", "text", " level=ERROR")
		if !strings.Contains(stderr.String(), "level=WARN msg=forewarned") {
			t.Errorf("a warning was logged as %s", &stderr)
		}
	}
}

func TestAJSONLineKeepsItsTextAndItsLevel(t *testing.T) {
	const text = "Warning: \"Zoë\"\n\x1b\u009b\u202e\U000e0041"
	var stdout, stderr strings.Builder
	newConsoleLogger(&lineBuffer{out: &stdout}, &stderr, slog.LevelInfo, settings.LogJSON).Error("forewarned", "warning", text, "n", 1)
	var got struct{ Msg, Warning string }
	if err := json.Unmarshal([]byte(stderr.String()), &got); err != nil || got.Warning != text || got.Msg != "forewarned" {
		t.Errorf("got %+v and %v from %s", got, err, &stderr)
	}
	if line := stderr.String(); strings.Contains(strings.ToLower(line), "warn") || strings.ContainsAny(line, "\x1b\u009b\u202e\U000e0041") {
		t.Errorf("logged %q", line)
	}
}

func TestALineThatWaitsKeepsItsPlaceAndIsSoonWritten(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		b := &lineBuffer{out: &out}
		written := func() string {
			b.mu.Lock()
			defer b.mu.Unlock()
			return out.String()
		}
		fmt.Fprintln(later{b}, "first")
		fmt.Fprintln(b, "second")
		fmt.Fprintln(later{b}, "third")
		if got := written(); got != "first\nsecond\n" {
			t.Errorf("at once: %q", got)
		}
		time.Sleep(maxLineWait)
		if synctest.Wait(); written() != "first\nsecond\nthird\n" {
			t.Errorf("a moment later: %q", written())
		}
	})
}
