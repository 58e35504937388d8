package message

import (
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/sbfunc/sbfunc/internal/format/content"
	"github.com/sbfunc/sbfunc/trigger"
)

// Data returns a copy for the process. A zero lockedUntil means that the message
// is not locked, so it has no lock token either.
func (m *Message) Data(lockedUntil time.Time) *trigger.Data {
	var room [18]property // so that the map is made once, at its size
	builtIn := m.appendBuiltIn(room[:0], lockedUntil)
	p := make(map[string]any, len(m.Properties)+len(builtIn))
	for name, value := range m.Properties {
		if strings.HasPrefix(name, "BrokerProperties.") {
			name = "UserProperties." + name
			if _, taken := m.Properties[name]; taken {
				continue
			}
		}
		p[name] = value
	}
	for _, name := range OwnProperties {
		delete(p, name)
	}
	for _, b := range builtIn {
		p[b.key] = b.value
	}
	return &trigger.Data{Body: m.Body, Properties: p}
}

type property struct {
	key   string
	value any
}

func (m *Message) appendBuiltIn(p []property, lockedUntil time.Time) []property {
	p = appendIfSet(p, trigger.MessageID, m.MessageID)
	p = appendIfSet(p, trigger.CorrelationID, m.CorrelationID)
	p = appendIfSet(p, trigger.SessionID, m.SessionID)
	p = appendIfSet(p, trigger.ReplyTo, m.ReplyTo)
	p = appendIfSet(p, trigger.ReplyToSessionID, m.ReplyToSessionID)
	p = appendIfSet(p, trigger.Label, m.Label)
	p = appendIfSet(p, trigger.ContentType, m.ContentType)
	p = appendIfSet(p, trigger.To, m.To)
	p = appendIfSet(p, trigger.PartitionKey, m.PartitionKey)
	p = appendIfSet(p, trigger.DeadLetterSource, m.DeadLetterSource)
	p = appendIfSet(p, trigger.DeliveryCount, m.DeliveryCount)
	p = appendIfSet(p, trigger.SequenceNumber, m.SequenceNumber)
	p = appendIfSet(p, trigger.EnqueuedTimeUTC, m.EnqueuedTime)
	p = appendIfSet(p, trigger.ExpiresAtUTC, m.ExpiresAt)
	p = appendIfSet(p, content.DecodedKey, m.Decoded && content.NeedsDecoding(m.ContentType))
	if !m.EnqueuedTime.IsZero() && !m.ExpiresAt.IsZero() {
		p = append(p, property{trigger.TimeToLive, float64(m.ExpiresAt.Unix() - m.EnqueuedTime.Unix())})
	}
	if !lockedUntil.IsZero() {
		p = append(p, property{trigger.LockedUntilUTC, lockedUntil.UTC()})
		if m.LockToken != uuid.Nil {
			p = append(p, property{trigger.LockToken, m.LockToken.String()})
		}
	}
	return p
}

func appendIfSet[T comparable](p []property, key string, value T) []property {
	var unset T
	if value == unset {
		return p
	}
	return append(p, property{key, value})
}
