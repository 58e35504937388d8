package pipeline_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"regexp"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/settings"
	"github.com/sbfunc/sbfunc/trigger"
)

// wantMetric takes a pattern for the labels.
func (r *rig) wantMetric(name, labels, value string) {
	r.t.Helper()
	w := httptest.NewRecorder()
	r.scraped.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if !regexp.MustCompile(`(?m)^` + name + `\{.*` + labels + `.*\} ` + value + `$`).MatchString(w.Body.String()) {
		r.t.Errorf("%s{%s} is not %s:\n%s", name, labels, value, w.Body)
	}
}

func TestTheMetricsFollowAMessageThroughAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, func(f *settings.Function) { f.ThrottleAfter = 1 }, func(ctx context.Context, data *trigger.Data) (any, error) {
			if time.Sleep(10 * time.Second); data.DeliveryCount() < 3 {
				return nil, errFailed
			}
			return sending(nil, "a", "a")(ctx, data)
		})
		m := delivery(1)
		m.EnqueuedTime = time.Now()
		go r.toItsEnd(m)
		for _, want := range []struct {
			after                    time.Duration
			running, held, throttled string
		}{{5 * time.Second, "1", "0", "0"}, {30 * time.Second, "0", "1", "1"}, {time.Hour, "0", "0", "0"}} {
			time.Sleep(want.after)
			r.wantMetric("sbfunc_messages_running", `faas_name="orders"`, want.running)
			r.wantMetric("sbfunc_messages_held", "", want.held)
			r.wantMetric("sbfunc_throttled", "", want.throttled)
		}
		r.wantMetric("sbfunc_message_age_seconds_sum", `sbfunc_outcome="completed"`, "91")
		r.wantMetric("messaging_client_sent_messages_total", `sbfunc_send_kind="send"`, "2")
		r.wantMetric("messaging_client_sent_messages_total", `sbfunc_send_kind="reply"`, "1")
		r.wantMetric("sbfunc_locks_lost_total", "", "0")

		r.fault("send a", message.ErrUnsendable)
		r.fault("dead-letter SendFailed", message.ErrLockLost)
		r.handle(t.Context(), delivery(3))
		r.wantMetric("messaging_client_sent_messages_total", `error_type="unsendable"`, "2")
		r.wantMetric("sbfunc_locks_lost_total", "", "1")
	})
}
