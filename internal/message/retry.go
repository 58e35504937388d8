package message

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/sbfunc/sbfunc/internal/format/jsonvalue"
)

// RetryProperty is the custom property that has a copy's [Retry] as JSON. A sender
// can set it too, so it is believed only on a retry queue.
const RetryProperty = "sbfunc-retry"

const retryVersion = 1

// NotRun starts the description of a copy that was dead-lettered because its original had
// expired. It tells the tools that this delivery was no attempt.
const NotRun = "it did not run again: "

// Retry is the bookkeeping of a copy, which takes a message's place in a retry queue.
//
// It is stored data: a copy may wait for days, across releases. A new field must be
// one that an older release can ignore. Any other change needs a new version.
type Retry struct {
	Version int    `json:"version"`
	Key     string `json:"key"` // the original's idempotency key
	// Revision and Skip are those of the original's [Identity].
	Revision string `json:"revision,omitzero"`
	Skip     bool   `json:"skip,omitzero"`
	// Attempts failed before this copy, and since the last resubmit.
	Attempts int64 `json:"attempts"`
	// Uncounted are the deliveries in that time which were no attempt, and Lost those of them which may have crashed.
	Uncounted int64 `json:"uncounted,omitzero"`
	Lost      int   `json:"lost,omitzero"`
	History
	// Copies counts this one and those before it, since the last resubmit.
	Copies    int       `json:"copies"`
	Resubmits int       `json:"resubmits"`
	Due       time.Time `json:"due,omitzero"`
	// Restore sets the copies of a restored message apart from those of a resubmit with the same counts.
	Restore string `json:"restore,omitzero"`
	// LastError is the start of the failure that led to this copy, for the person on call.
	LastError string `json:"lastError,omitzero"`
	// Verdict makes the copy one to dead-letter, and not to run.
	Verdict *Verdict `json:"verdict,omitzero"`

	// The rest is what the original had and the copy itself cannot.
	MessageID        string    `json:"messageId"`
	SequenceNumber   int64     `json:"sequenceNumber"`
	EnqueuedTime     time.Time `json:"enqueuedTime,omitzero"`
	ExpiresAt        time.Time `json:"expiresAt,omitzero"`
	SessionID        string    `json:"sessionId,omitzero"`
	PartitionKey     string    `json:"partitionKey,omitzero"`
	DeadLetterSource string    `json:"deadLetterSource,omitzero"`
	Decoded          bool      `json:"decoded,omitzero"`
	// Numbers names the properties that are numbers too long for AMQP, and so travel as text.
	Numbers []string `json:"numbers,omitzero"`
}

// Verdict is a final failure, in the words of its dead letter.
type Verdict struct {
	Reason      string `json:"reason"`
	Description string `json:"description"`
}

// NewRetry returns the bookkeeping of a message that has had no copy yet.
func NewRetry(original *Message, key string) Retry {
	return Retry{
		Version:          retryVersion,
		Key:              key,
		MessageID:        original.MessageID,
		SequenceNumber:   original.SequenceNumber,
		EnqueuedTime:     original.EnqueuedTime,
		ExpiresAt:        original.ExpiresAt,
		SessionID:        original.SessionID,
		PartitionKey:     original.PartitionKey,
		DeadLetterSource: original.DeadLetterSource,
		Decoded:          original.Decoded,
	}
}

// Next returns the bookkeeping of the copy that follows r's. A zero due means now.
func (r Retry) Next(attempts int64, due time.Time, lastError string) Retry {
	const maxLastError = 256 // each copy must fit where the original did
	r.Copies++
	r.Attempts, r.Due, r.LastError = attempts, due.UTC(), cutUnits(lastError, maxLastError)
	return r
}

// Resubmitted returns the bookkeeping of a dead letter's copy: the same key, fresh
// attempts, and no expiry, which would only make it a dead letter again.
func (r Retry) Resubmitted() Retry {
	r.Resubmits++
	r.Copies, r.Uncounted, r.Lost, r.ExpiresAt, r.Verdict = 0, 0, 0, time.Time{}, nil
	r.Succeeded, r.Skip = false, false
	return r.Next(0, time.Time{}, "")
}

// CopyID returns the copy's own MessageId. A copy that is sent twice after a crash
// has the same one. The next copy has another, as has a copy of another message with this key.
func (r Retry) CopyID() string {
	return DeriveID(r.Key, fmt.Sprint(" copy ", r.SequenceNumber, " ", r.Resubmits, " ", r.Copies)+r.Restore)
}

// Property returns the value of [RetryProperty].
func (r Retry) Property() string { return ownValue(r) }

// Copy returns the message to send in original's place.
func (r Retry) Copy(original *Message) *Message {
	properties := make(map[string]any, len(original.Properties)+1)
	r.Numbers = nil
	for name, value := range original.Properties {
		if number, ok := value.(json.Number); ok && original.Typed[name] == nil {
			value, r.Numbers = number.String(), append(r.Numbers, name)
		}
		properties[name] = value
	}
	delete(properties, AttemptsProperty)
	properties[RetryProperty] = r.Property()
	typed := maps.Clone(original.Typed)
	maps.DeleteFunc(typed, func(name string, _ any) bool { return IsOwnProperty(name) })
	return &Message{
		MessageID:            r.CopyID(),
		Typed:                typed,
		ScheduledEnqueueTime: r.Due,
		Body:                 original.Body,
		Properties:           properties,
		CorrelationID:        original.CorrelationID,
		ReplyTo:              original.ReplyTo,
		ReplyToSessionID:     original.ReplyToSessionID,
		Label:                original.Label,
		ContentType:          original.ContentType,
		To:                   original.To,
	}
}

// ReadRetry returns the bookkeeping of a message on a retry queue, or says why it is no copy.
func ReadRetry(m *Message) (Retry, error) {
	text := m.StringProperty(RetryProperty)
	if text == "" {
		return Retry{}, errors.New("it has no " + RetryProperty + " property, so it is not a copy: send messages to the function's own queue or topic")
	}
	var r Retry
	err := json.Unmarshal([]byte(text), &r) // which reads the version even if another field has changed its type
	switch {
	case r.Version > retryVersion:
		return Retry{}, fmt.Errorf("its %s property has version %d, and this release reads up to %d: deploy a newer one, and resubmit it", RetryProperty, r.Version, retryVersion)
	case err != nil || r.Version < 1 || r.Key == "" || min(r.Attempts, r.Uncounted) < 0 || max(r.Attempts, r.Uncounted) > maxAttempts:
		return Retry{}, errors.New("its " + RetryProperty + " property is not one that sbfunc wrote")
	}
	return r, nil
}

// maxAttempts is far above any real count, and far below an overflow.
const maxAttempts = 1 << 40

// Original returns the message that a copy stands for, with the copy's lock. Its
// DeliveryCount includes the deliveries before the copy.
func (r Retry) Original(copied *Message) *Message {
	m := *copied
	m.MessageID, m.SequenceNumber, m.EnqueuedTime, m.ExpiresAt = r.MessageID, r.SequenceNumber, r.EnqueuedTime, r.ExpiresAt
	m.SessionID, m.PartitionKey, m.DeadLetterSource = r.SessionID, r.PartitionKey, r.DeadLetterSource
	m.TimeToLive, m.ScheduledEnqueueTime = 0, time.Time{}
	m.Decoded = m.Decoded || r.Decoded
	m.DeliveryCount += r.Attempts + r.Uncounted
	if r.Verdict != nil {
		m.DeliveryCount = r.Attempts // it does not run again
	}
	m.Properties = maps.Clone(m.Properties)
	delete(m.Properties, RetryProperty)
	for _, name := range r.Numbers {
		if text, ok := m.Properties[name].(string); ok {
			m.Properties[name] = jsonvalue.Stored(json.Number(text))
		}
	}
	return &m
}
