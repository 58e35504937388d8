// Package envelope names the ways in which a message can say what type it is, for handler.Route:
//
//	handler.Route(handler.Routes{
//		"com.example.order.paid":                 handler.JSON(ship),
//		"urn:message:Shop.Contracts:SubmitOrder": handler.JSON(submit),
//	}, envelope.CloudEvents, envelope.MassTransit)
//
// An envelope is a sender's text. One is malformed if it names more than 100 types, if a field
// other than its payload is longer than 4 KB, or if it is nested more than 10,000 deep.
package envelope

import "github.com/sbfunc/sbfunc/internal/envelopes"

// The keys in trigger.Data's Properties at which a routed process finds what the envelope said. Each
// value is a string. A sender's own property of such a name is kept with the prefix "UserProperties.".
const (
	// Type is the type that the route matched. For the route "*", it is the first type, if there is one.
	Type = "Envelope.Type"
	// ID is the envelope's id, or the MessageId if it has none.
	ID = envelopes.IDKey
	// Source is a CloudEvent's source, or an Event Grid event's topic.
	Source = "Envelope.Source"
	// Subject is the subject of a CloudEvent or an Event Grid event, if it has one.
	Subject = "Envelope.Subject"
)

// Format recognises messages of one form, and finds their types and payload.
type Format envelopes.Format

var (
	// Label takes the type from the label, which newer SDKs call the subject. The payload is the body.
	Label = Format(envelopes.Label)

	// CloudEvents reads version 1.0: structured JSON, the AMQP binding's binary mode, and Dapr's
	// events, which may have no content type. The payload is the event's data, decoded from
	// base64 or from a JSON string where the specification says so.
	CloudEvents = Format(envelopes.CloudEvents)

	// EventGrid reads Event Grid's own schema, whose type is eventType. For a subscription that
	// delivers CloudEvents, use [CloudEvents].
	EventGrid = Format(envelopes.EventGrid)

	// MassTransit reads its JSON envelope and its raw JSON. A type looks like
	// urn:message:Namespace:Name, and a message also has those of its base classes and interfaces.
	MassTransit = Format(envelopes.MassTransit)

	// NServiceBus reads its headers. A type looks like Namespace.Name, with no assembly, and a
	// message also has those of its base classes and interfaces. The payload is the body.
	NServiceBus = Format(envelopes.NServiceBus)
)

// Property returns a format that takes the type from a custom property. The payload is the body.
// It panics if name is empty.
func Property(name string) Format {
	if name == "" {
		panic("envelope.Property: the name is empty")
	}
	return Format(envelopes.Property(name))
}
