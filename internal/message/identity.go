package message

import "strings"

// KeyProperty is the custom property that has a resubmitted message's [Identity] as JSON.
const KeyProperty = "sbfunc-key"

const identityVersion = 1

// Identity is who a message is for life. A resubmit to the message's own entity makes
// a new message, which carries this. In a retry queue, [Retry] has the same facts.
//
// It is stored data: a new field must be one that an older release can ignore.
type Identity struct {
	Version int `json:"version"`
	// Key is the [Message.Key] of the message as it first arrived.
	Key string `json:"key"`
	// Entity is the path on which this is believed. A topic's other subscribers get
	// the resubmitted message too, and must not take it for their own.
	Entity string `json:"entity"`
	// MessageID is the id with which it first arrived.
	MessageID string `json:"messageId"`
	// SequenceNumber is the one with which it first arrived. It keeps a session's dead letters in order.
	SequenceNumber int64 `json:"sequenceNumber,omitzero"`
	// Uncorrelated says that it first arrived with no CorrelationId, so the one that it has is a resubmit's.
	Uncorrelated bool `json:"uncorrelated,omitzero"`
	// Revision changes with each edit, and the ids of its sends and its reply with it.
	Revision string `json:"revision,omitzero"`
	// Skip takes the message off a halted session's list, without running it.
	Skip bool `json:"skip,omitzero"`
}

// Identity returns who m is on entity, which is a path: what it carries, or else itself.
func (m *Message) Identity(namespace, entity string) Identity {
	if carried, ok := m.CarriedIdentity(entity); ok {
		return carried
	}
	return Identity{Version: identityVersion, Key: m.Key(namespace, entity), Entity: entity, MessageID: m.MessageID, SequenceNumber: m.SequenceNumber}
}

// CarriedIdentity returns the identity in m's [KeyProperty], if it is one for entity.
func (m *Message) CarriedIdentity(entity string) (Identity, bool) {
	if m.StringProperty(KeyProperty) == "" {
		return Identity{}, false
	}
	var id Identity
	if !m.readOwn(KeyProperty, &id) || id.Version != identityVersion || !isKey(id.Key) || !strings.EqualFold(id.Entity, entity) {
		return Identity{}, false
	}
	return id, true
}

// isKey keeps a sender's text out of the headers and tables that a key goes into.
func isKey(text string) bool {
	return len(text) == 64 && strings.Trim(text, "0123456789abcdef") == ""
}

// Property returns the value of [KeyProperty].
func (id Identity) Property() string { return ownValue(id) }
