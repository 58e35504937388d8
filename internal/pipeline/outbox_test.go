package pipeline_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/trigger"
)

// destination is the rig as the namespace that a process sends to.
type destination struct{ *rig }

func (d destination) Send(ctx context.Context, entity string, messages ...*message.Message) (int, error) {
	if err := d.call(ctx, "send "+entity); err != nil {
		return 0, err
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, m := range messages {
		d.sentIDs = append(d.sentIDs, m.MessageID)
	}
	return len(messages), nil
}

func send(ctx context.Context, entity string, m message.Message) error {
	if m.Properties == nil {
		m.Properties = map[string]any{}
	}
	return pipeline.FromContext(ctx).Send(ctx, entity, &m)
}

func sending(result error, entities ...string) pipeline.Process {
	return func(ctx context.Context, _ *trigger.Data) (any, error) {
		var errs []error
		for _, entity := range entities {
			errs = append(errs, send(ctx, entity, message.Message{}))
		}
		return nil, errors.Join(append(errs, result)...)
	}
}

func TestKeptMessagesGoInOrderAfterSuccessAndBeforeTheReply(t *testing.T) {
	r := newRig(t, nil, sending(nil, "a", "a", "b", "a"))
	for count := range int64(2) {
		r.expect(delivery(count+1), pipeline.Completed, "process", "send a", "send b", "reply ok")
	}
	first, again := r.sentIDs[:4], r.sentIDs[4:]
	if !slices.Equal(first, again) || len(slices.Compact(slices.Sorted(slices.Values(first)))) != 4 {
		t.Errorf("the ids are %q, and on the next attempt %q", first, again)
	}

	newRig(t, nil, sending(errFailed, "a")).expect(delivery(1), pipeline.Retrying, "process", "abandon")
}

func TestWhatCannotWorkIsAnErrorFromSend(t *testing.T) {
	var late context.Context
	r := newRig(t, nil, func(ctx context.Context, _ *trigger.Data) (any, error) {
		late = ctx
		large := message.Message{Body: strings.Repeat("x", 60<<20)}
		_ = send(ctx, "a", large)
		refusals := map[string]error{
			"not the name of a queue": send(ctx, "a/$DeadLetterQueue", message.Message{}),
			"names the host":          send(ctx, "sb://elsewhere.invalid/a", message.Message{}),
			"not valid UTF-8":         send(ctx, "a", message.Message{Label: "\xff"}),
			"sbfunc's own":            send(ctx, "a", message.Message{Properties: map[string]any{message.RetryProperty: "{}"}}),
			"49 days":                 send(ctx, "a", message.Message{TimeToLive: 1200 * time.Hour}),
			"100 MB at most together": send(ctx, "a", large),
			"not that of a process":   send(t.Context(), "a", message.Message{}),
		}
		for range 10_000 {
			refusals["10000 messages at most"] = send(ctx, "a", message.Message{MessageID: "m"})
		}
		for want, err := range refusals {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
		return nil, nil
	})
	r.expect(delivery(1), pipeline.Completed, "process", "send a", "reply ok")
	if err := send(late, "a", message.Message{}); err == nil || !strings.Contains(err.Error(), "already returned") || len(r.sentIDs) != 10_000 {
		t.Errorf("%d were sent, and a late one got %v", len(r.sentIDs), err)
	}
}
