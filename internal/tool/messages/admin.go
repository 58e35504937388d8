package messages

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus/admin"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/format/duration"
	"github.com/sbfunc/sbfunc/internal/servicebus"
)

// adminTimeout is short, because peeking can answer too.
const adminTimeout = 10 * time.Second

// facts is what the administration API says of a queue or subscription.
type facts struct {
	active, scheduled, dead int64
	lock                    time.Duration
	maxDeliveries           int64
	sessions, deduplicates  bool
}

// describeEntity returns nil if the API does not answer, for whatever reason. Peeking
// then finds a fault that is more than a missing right, and explains it.
func (t *Target) describeEntity(ctx context.Context, e app.Entity) *facts {
	if t.fault != nil {
		return nil
	}
	client, err := t.admin()
	if err != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	if e.Subscription != "" {
		return describeSubscription(ctx, client, e)
	}
	return describeQueue(ctx, client, e.Name)
}

func describeQueue(ctx context.Context, client *admin.Client, name string) *facts {
	counts, _ := client.GetQueueRuntimeProperties(ctx, name, nil)
	if counts == nil {
		return nil
	}
	q, _ := client.GetQueue(ctx, name, nil)
	if q == nil {
		return nil
	}
	lock, _ := duration.Parse(value(q.LockDuration))
	return &facts{
		active: int64(counts.ActiveMessageCount), scheduled: int64(counts.ScheduledMessageCount), dead: int64(counts.DeadLetterMessageCount),
		lock: lock, maxDeliveries: int64(value(q.MaxDeliveryCount)), sessions: value(q.RequiresSession), deduplicates: value(q.RequiresDuplicateDetection),
	}
}

// describeSubscription counts no scheduled messages, since those wait in the topic.
func describeSubscription(ctx context.Context, client *admin.Client, e app.Entity) *facts {
	counts, _ := client.GetSubscriptionRuntimeProperties(ctx, e.Name, e.Subscription, nil)
	if counts == nil {
		return nil
	}
	s, _ := client.GetSubscription(ctx, e.Name, e.Subscription, nil)
	if s == nil {
		return nil
	}
	lock, _ := duration.Parse(value(s.LockDuration))
	return &facts{
		active: int64(counts.ActiveMessageCount), dead: int64(counts.DeadLetterMessageCount),
		lock: lock, maxDeliveries: int64(value(s.MaxDeliveryCount)), sessions: value(s.RequiresSession),
	}
}

// dropsDuplicates says in a clause that a queue or topic has duplicate detection, or may have. It is "" if it has none.
func (t *Target) dropsDuplicates(ctx context.Context, name string) string {
	if window, known := t.duplicateWindow(ctx, name); known && window == 0 {
		return ""
	} else if known {
		return fmt.Sprintf("%q detects duplicates for %s", name, window)
	}
	return fmt.Sprintf("%q may detect duplicates, usually for 10 minutes", name)
}

// duplicateWindow is 0 for a queue or topic without duplicate detection.
func (t *Target) duplicateWindow(ctx context.Context, name string) (window time.Duration, known bool) {
	if t.fault != nil {
		return 0, false
	}
	client, err := t.admin()
	if err != nil {
		return 0, false
	}
	ctx, cancel := context.WithTimeout(ctx, adminTimeout)
	defer cancel()
	var detects *bool
	var span *string
	if q, _ := client.GetQueue(ctx, name, nil); q != nil {
		detects, span = q.RequiresDuplicateDetection, q.DuplicateDetectionHistoryTimeWindow
	} else if topic, _ := client.GetTopic(ctx, name, nil); topic != nil {
		detects, span = topic.RequiresDuplicateDetection, topic.DuplicateDetectionHistoryTimeWindow
	}
	if value(detects) {
		window, err = duration.Parse(value(span))
	}
	return window, detects != nil && err == nil
}

func (t *Target) newAdminClient() (*admin.Client, error) {
	options := &admin.ClientOptions{ClientOptions: azcore.ClientOptions{Retry: policy.RetryOptions{MaxRetries: -1}}}
	if text := t.connection.ConnectionString(); text != "" {
		if t.connection.IsLoopback() {
			options.Transport = plainHTTP{&http.Transport{DialContext: t.connection.Dial, DisableKeepAlives: true}}
		}
		return admin.NewClientFromConnectionString(text, options)
	}
	credential, err := servicebus.NewCredential(t.connection)
	if err != nil {
		return nil, err
	}
	return admin.NewClient(t.connection.Namespace, credential, options)
}

// plainHTTP reaches the local bus, which answers HTTP on its AMQP port too. The SDK knows only HTTPS.
type plainHTTP struct{ http.RoundTripper }

func (p plainHTTP) Do(r *http.Request) (*http.Response, error) {
	r.URL.Scheme = "http"
	return p.RoundTrip(r)
}

// disagreements says where an entity is not as the function needs it.
func (t *Target) disagreements(q queue, entity *facts) (warnings []string) {
	f := t.function
	warn := func(format string, args ...any) {
		warnings = append(warnings, q.String()+" "+fmt.Sprintf(format, args...))
	}
	if f.Name == "" || q.DeadLetters {
		return nil
	}
	switch wanted := f.Sessions && !q.retry; {
	case entity.sessions && q.retry:
		warn("requires sessions, and a retry queue must not: create it again without them")
	case entity.sessions != wanted:
		warn(`has RequiresSession %t, so the function receives nothing: set "isSessionsEnabled": %[1]t in %s`, entity.sessions, f.File())
	}
	if f.LockDuration != 0 && entity.lock != f.LockDuration {
		warn("locks a message for %s, but SBFUNC_LOCK_DURATION is %s: make them equal, or remove the setting", entity.lock, f.LockDuration)
	}
	if holds := !q.retry && (f.RetryQueue == "" || f.Sessions); holds && !f.ConsumeImmediately && entity.maxDeliveries < int64(f.MaxAttempts) {
		warn("has a MaxDeliveryCount of %d, so the broker dead-letters a message before its %d attempts are over: raise it, or lower SBFUNC_MAX_ATTEMPTS",
			entity.maxDeliveries, f.MaxAttempts)
	}
	if q.retry && !entity.deduplicates {
		warn("has no duplicate detection, so a crash can double a retry: create it again with duplicate detection")
	}
	return warnings
}
