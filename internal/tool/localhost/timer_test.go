package localhost

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/tool/localhost/payload"
	"github.com/sbfunc/sbfunc/internal/tool/localhost/schedule"
)

func TestTimerRuns(t *testing.T) {
	for name, test := range map[string]struct {
		timer    app.Timer
		takes    time.Duration
		watchFor time.Duration
		want     []string // when each run started, then its Last and Next
	}{
		"on schedule": {
			app.Timer{Schedule: "0 */5 * * * *", UseMonitor: true}, time.Second, 11 * time.Minute,
			[]string{"05:00 never 05:00", "10:00 05:00 10:00"},
		},
		"at start-up": {
			app.Timer{Schedule: "*/5 * * * *", UseMonitor: true, RunOnStartup: true}, time.Second, 6 * time.Minute,
			[]string{"00:00 never 05:00", "05:00 00:00 05:00"},
		},
		"with a retry block": {
			app.Timer{Schedule: "0 */5 * * * *", Retry: app.TimerRetry{Count: 3, FirstWait: 10 * time.Second, LongestWait: 30 * time.Second}}, 0, 9 * time.Minute,
			[]string{"05:00", "05:10", "05:30", "06:00"},
		},
		"never two at once": {app.Timer{Schedule: "0 * * * * *"}, 150 * time.Second, 7 * time.Minute, []string{"01:00", "03:30", "06:00"}},
		"too often to keep a status": {
			app.Timer{Schedule: "*/20 * * * * *", UseMonitor: true}, time.Second, 50 * time.Second, []string{"00:20", "00:40"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var got []string
				test.timer.Binding = "timer"
				timer, err := newTimer(test.timer, time.UTC, func(_ string, request []byte) error {
					got = append(got, describeRun(t, request))
					time.Sleep(test.takes)
					return errors.New("a failure changes nothing")
				}, slog.New(slog.DiscardHandler))
				if err != nil {
					t.Fatal(err)
				}
				ctx, cancel := context.WithTimeout(t.Context(), test.watchFor)
				defer cancel()
				timer.listen(ctx)
				if diff := cmp.Diff(test.want, got); diff != "" {
					t.Errorf("runs (-want +got):\n%s", diff)
				}
			})
		})
	}
}

func TestATimerKeepsTheAppsTimeZone(t *testing.T) {
	for _, test := range []struct{ environ, wantUTC, fault string }{
		{"WEBSITE_TIME_ZONE=Asia/Tokyo", "17:00", ""},
		{"TZ=America/New_York", "07:00", ""},
		{"WEBSITE_TIME_ZONE=Tokyo Standard Time", "02:00", "timers run in UTC"},
	} {
		synctest.Test(t, func(t *testing.T) { // in January
			zone, err := schedule.Zone(app.NewEnv([]string{test.environ}))
			if (err == nil) != (test.fault == "") || err != nil && !strings.Contains(err.Error(), test.fault) {
				t.Errorf("%s: %v", test.environ, err)
			}
			var got []string
			timer, err := newTimer(app.Timer{Schedule: "0 0 2 * * *"}, zone, func(string, []byte) error {
				got = append(got, time.Now().UTC().Format("15:04"))
				return nil
			}, slog.New(slog.DiscardHandler))
			if err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithTimeout(t.Context(), 48*time.Hour)
			defer cancel()
			if timer.listen(ctx); !slices.Equal(got, []string{test.wantUTC, test.wantUTC}) {
				t.Errorf("%s: it ran at %q in UTC, want %s each day", test.environ, got, test.wantUTC)
			}
		})
	}
}

func describeRun(t *testing.T, request []byte) string {
	var run struct {
		Data struct {
			Timer struct{ ScheduleStatus *payload.ScheduleStatus }
		}
	}
	if err := json.Unmarshal(request, &run); err != nil {
		t.Fatal(err)
	}
	minutes := func(at time.Time) string {
		if at.IsZero() {
			return "never"
		}
		return at.UTC().Format("04:05")
	}
	text := minutes(time.Now())
	if status := run.Data.Timer.ScheduleStatus; status != nil {
		text += " " + minutes(status.Last) + " " + minutes(status.Next)
	}
	return text
}
