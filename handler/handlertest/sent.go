package handlertest

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/pipeline"
)

// Sent is a handler.Message as the broker would receive it.
type Sent struct {
	// Entity is the queue or topic that it was sent to.
	Entity string

	Body                          string
	ContentType, Label            string
	MessageID, CorrelationID      string
	SessionID, PartitionKey       string
	To, ReplyTo, ReplyToSessionID string
	Properties                    map[string]any
	TimeToLive                    time.Duration
	ScheduledEnqueueTime          time.Time
}

// Serve has the handler of an app's HTTP functions answer one request, which may come
// from [httptest.NewRequest]. It returns the response, and what h gave to handler.Send.
// That fails for a message over 256 KB, as on a Standard namespace.
func Serve(h http.Handler, r *http.Request) (*httptest.ResponseRecorder, []Sent) {
	var sent outbox
	attempt := pipeline.NewRequest(pipeline.Destination{Sender: &sent}, slog.New(slog.DiscardHandler), nil)
	response := httptest.NewRecorder()
	h.ServeHTTP(response, r.WithContext(pipeline.NewContext(r.Context(), attempt)))
	return response, sent.messages
}

// outbox takes each message that is sent.
type outbox struct {
	maxSize  int
	mu       sync.Mutex
	messages []Sent
}

func (o *outbox) Send(_ context.Context, entity string, messages ...*message.Message) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for i, m := range messages {
		if err := checkSize(m, o.maxSize); err != nil {
			return i, err
		}
		o.messages = append(o.messages, Sent{
			Entity: entity, Body: m.Body, ContentType: m.ContentType, Label: m.Label,
			MessageID: m.MessageID, CorrelationID: m.CorrelationID, SessionID: m.SessionID, PartitionKey: m.PartitionKey,
			To: m.To, ReplyTo: m.ReplyTo, ReplyToSessionID: m.ReplyToSessionID,
			Properties: m.Properties, TimeToLive: m.TimeToLive, ScheduledEnqueueTime: m.ScheduledEnqueueTime,
		})
	}
	return len(messages), nil
}

func checkSize(m *message.Message, maxSize int) error {
	if maxSize = cmp.Or(maxSize, message.StandardSize); m.Size() > maxSize {
		return fmt.Errorf("%w: it has %d KB, and the namespace takes %d KB (Settings.MaxMessageSize)", message.ErrUnsendable, m.Size()>>10, maxSize>>10)
	}
	return nil
}
