package envelope

import "time"

// CloudEvent is an event to publish. Give it to handler.Send as a message's Body:
//
//	handler.Send(ctx, "events", handler.Message{Body: envelope.CloudEvent{
//		Type: "com.example.order.paid", Source: "/shop/orders", Data: order,
//	}})
//
// It is sent as structured JSON, with the trace. The message's label is the Type unless you
// set one, so that a subscription can filter by it.
type CloudEvent struct {
	// Type is required.
	Type string
	// Source is required. It is a URI or a path that says where the event happened.
	Source string

	// Data is sent as text if it is a string, as base64 if it is a []byte, not at all if it is
	// nil, and as JSON otherwise.
	Data any
	// DataContentType replaces the one that follows from the type of Data. If it names JSON,
	// a string or a []byte must hold JSON, which is sent as it is.
	DataContentType string

	// Subject says what in the source the event is about.
	Subject string
	// ID is the message's id if it is empty, and so the same on every attempt.
	ID string
	// Time is left out if it is zero.
	Time time.Time
	// Extensions are more attributes, dataschema among them. A name has only lower-case letters
	// and digits. A value is a string, a bool, a time, bytes or an integer of 32 bits.
	Extensions map[string]any
}
