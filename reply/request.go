package reply

import (
	"bytes"
	"context"
	"fmt"
	"maps"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/go-faster/jx"
	"github.com/google/uuid"

	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/servicebus"
)

// newRequest returns a message that shares nothing that it changes with request.
func newRequest(ctx context.Context, request any, replies string) (*azservicebus.Message, error) {
	m, err := sdkMessage(request)
	if err != nil {
		return nil, fmt.Errorf("encode the request: %w", err)
	}
	m.Body = bytes.Clone(m.Body) // the send may outlive the call
	m.ReplyTo = &replies
	if m.MessageID == nil || *m.MessageID == "" {
		m.MessageID = new(uuid.NewString()) // the reply names it, and duplicate detection drops a send that the SDK repeats
	}
	if m.TimeToLive != nil && *m.TimeToLive > message.MaxTimeToLive {
		m.TimeToLive = nil
	}

	properties := make(map[string]any)
	maps.Copy(properties, m.ApplicationProperties)
	message.AddTrace(ctx, properties)
	m.ApplicationProperties = properties
	if err := servicebus.CheckEncoding(m); err != nil {
		return nil, fmt.Errorf("encode the request: %w", err)
	}
	return m, nil
}

// mayHideIDs reports whether a function may learn none of a request's ids, and so reply with no CorrelationId.
// Unless its trigger's dataType is binary, the host writes the fields of a JSON body over their namesakes.
func mayHideIDs(body []byte, hasCorrelationID bool) bool {
	hidesMessageID, hidesCorrelationID := false, !hasCorrelationID
	_ = jx.DecodeBytes(body).ObjBytes(func(d *jx.Decoder, key []byte) error { // any other body hides nothing
		if kind := d.Next(); kind != jx.Array && kind != jx.Null {
			hidesMessageID = hidesMessageID || bytes.EqualFold(key, []byte("MessageId"))
			hidesCorrelationID = hidesCorrelationID || bytes.EqualFold(key, []byte("CorrelationId"))
		}
		return d.Skip()
	})
	return hidesMessageID && hidesCorrelationID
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
	out := &message.Message{ContentType: m.ContentType, Label: m.Label, TimeToLive: m.TimeToLive, ScheduledEnqueueTime: m.ScheduledEnqueueTime}
	if err := out.SetContent(m.Body, m.Properties); err != nil {
		return nil, err
	}
	return servicebus.ToSDK(out), nil
}
