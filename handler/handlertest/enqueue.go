package handlertest

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"strconv"
	"strings"
	"sync"
	"time"
	"weak"

	"github.com/sbfunc/sbfunc/internal/format/content"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/settings"
	"github.com/sbfunc/sbfunc/trigger"
)

// enqueue returns data as a broker would hold it, and as the host would pass it on.
func enqueue(data *trigger.Data, number int, f settings.Function) *message.Message {
	// The host sends properties as JSON, which is what makes an int an int64 and a date a string.
	var sent trigger.Data
	encoded, err := json.Marshal(trigger.Data{Properties: data.Properties})
	if err == nil {
		err = json.Unmarshal(encoded, &sent)
	}
	if err != nil {
		panic("handlertest: " + err.Error())
	}

	m := &message.Message{
		Body:             data.Body,
		Decoded:          content.IsDecoded(data.Properties),
		Properties:       map[string]any{},
		MessageID:        cmp.Or(sent.MessageID(), "message-"+strconv.Itoa(number)),
		CorrelationID:    sent.CorrelationID(),
		SessionID:        sent.SessionID(),
		ReplyTo:          sent.ReplyTo(),
		ReplyToSessionID: sent.ReplyToSessionID(),
		Label:            sent.Label(),
		ContentType:      sent.ContentType(),
		To:               sent.To(),
		PartitionKey:     sent.PartitionKey(),
		DeadLetterSource: sent.DeadLetterSource(),
		SequenceNumber:   cmp.Or(sent.SequenceNumber(), int64(number)),
		EnqueuedTime:     cmp.Or(sent.EnqueuedTimeUTC(), time.Now().UTC().Truncate(time.Second)),
		ExpiresAt:        sent.ExpiresAtUTC(),
	}
	if f.Sessions {
		m.SessionID = cmp.Or(m.SessionID, "session-1")
	}
	if ttl := sent.TimeToLive(); ttl > 0 && m.ExpiresAt.IsZero() {
		m.ExpiresAt = m.EnqueuedTime.Add(ttl)
	}
	for name, value := range sent.Properties {
		if !strings.HasPrefix(name, "BrokerProperties.") {
			m.Properties[name] = value
		}
	}

	id := m.Identity(f.Connection.Namespace, entityName)
	id.Key = message.DeriveID(origin(data), string(encoded)+data.Body)
	if sent.MessageID() == "" && f.IdentifyBy == trigger.MessageID { // as if its sender had given it a random one
		m.MessageID, id.MessageID = id.Key[:32], id.Key[:32]
	}
	m.Properties[message.KeyProperty] = id.Property()
	return m
}

// origins has a random name for each message that has none of its own.
var origins sync.Map

// origin tells two payments of one amount apart, though nothing in them does.
func origin(data *trigger.Data) string {
	if data.MessageID() != "" || data.SequenceNumber() != 0 {
		return ""
	}
	name, _ := origins.LoadOrStore(weak.Make(data), rand.Text())
	return name.(string)
}
