package reply

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/google/uuid"
	"go.opentelemetry.io/otel/propagation"

	"github.com/sbfunc/sbfunc/internal/content"
)

// maxTimeToLive is the most that AMQP's header holds. The SDK lets more wrap around.
const maxTimeToLive = math.MaxUint32 * time.Millisecond

// newRequest returns a message that shares nothing that it changes with request.
func newRequest(ctx context.Context, request any, replies string) (*azservicebus.Message, error) {
	m, err := sdkMessage(request)
	if err != nil {
		return nil, fmt.Errorf("encode the request: %w", err)
	}
	m.Body = bytes.Clone(m.Body) // the send may outlive the call
	m.ReplyTo, m.ReplyToSessionID = &replies, new(uuid.NewString())
	if m.MessageID == nil || *m.MessageID == "" {
		m.MessageID = new(uuid.NewString()) // lets duplicate detection drop a send that the SDK repeats
	}
	if m.TimeToLive != nil && *m.TimeToLive > maxTimeToLive {
		m.TimeToLive = nil
	}

	trace := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, trace)
	if parent := trace.Get("traceparent"); parent != "" {
		trace.Set("Diagnostic-Id", parent) // the name that Azure's SDKs read
	}
	properties := make(map[string]any)
	maps.Copy(properties, m.ApplicationProperties)
	for name, value := range trace {
		properties[name] = value
	}
	m.ApplicationProperties = properties
	return m, nil
}

func sdkMessage(request any) (*azservicebus.Message, error) {
	switch r := request.(type) {
	case Message:
		return r.sdkMessage()
	case azservicebus.Message:
		return &r, nil
	case *Message:
		if r != nil {
			return r.sdkMessage()
		}
	case *azservicebus.Message:
		if r != nil {
			return new(*r), nil
		}
	default:
		return Message{Body: request}.sdkMessage()
	}
	return nil, fmt.Errorf("it is a nil %T", request)
}

func (m Message) sdkMessage() (*azservicebus.Message, error) {
	body, contentType, err := content.Encode(m.Body)
	return &azservicebus.Message{
		Body:                  body,
		ContentType:           optional(cmp.Or(m.ContentType, contentType)),
		Subject:               optional(m.Label),
		ApplicationProperties: m.Properties,
		TimeToLive:            optional(max(m.TimeToLive, 0)),
		ScheduledEnqueueTime:  optional(m.ScheduledEnqueueTime.UTC()),
	}, err
}

// optional returns nil for the zero value.
func optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
