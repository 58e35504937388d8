package messages

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/sbfunc/sbfunc/internal/format/content"
	"github.com/sbfunc/sbfunc/internal/message"
)

// openCopy puts the original in the place of a copy from the retry queue. What is not
// a copy that this release can read stays as it is.
func (m *Message) openCopy() {
	retry, err := message.ReadRetry(m.Message)
	if err != nil {
		if _, claims := m.Properties[message.RetryProperty]; claims {
			m.notACopy = err
		}
		return
	}
	m.retry, m.Message = &retry, retry.Original(m.Message)
	if m.State != Dead {
		m.State, m.Due, m.Description = Retrying, retry.Due, retry.LastError
	}
}

// isStrayCopy reports whether the message is a retry's copy, in a queue that is not known as a retry queue.
func (m *Message) isStrayCopy() bool {
	retry, err := message.ReadRetry(m.Message)
	return err == nil && !m.inRetryQueue && len(m.MessageID) == len(retry.CopyID())
}

// undoCopying gives a draft of a copy what the copy's bookkeeping has of the original.
func (m *Message) undoCopying(d *draft) {
	d.Properties.GroupID = nil
	if m.SessionID != "" {
		d.Properties.GroupID = new(m.SessionID)
	}
	if delete(d.MessageAnnotations, partitionKey); m.PartitionKey != "" {
		annotate(d, partitionKey, m.PartitionKey)
	}
	if m.Decoded && content.NeedsDecoding(m.ContentType) { // the body is now UTF-8, whatever it was sent as
		d.Properties.ContentType = new(content.InUTF8(m.ContentType))
	}
	for name, v := range m.Properties {
		if number, ok := v.(json.Number); ok {
			d.ApplicationProperties[name], _ = strconv.ParseUint(number.String(), 10, 64) // newMessage has left no other
		}
	}
}

// viaRetryQueue reports whether copies go through the retry queue. A session's message goes
// back to its entity, since the retry queue would run it beside its session and not in it.
func (r *resubmitter) viaRetryQueue() bool {
	return r.To == "" && r.target.RetryQueue() != "" && !r.target.function.Sessions
}

// retryCopy runs as the original, with fresh attempts and the same idempotency key.
func (r *resubmitter) retryCopy(m *Message, id message.Identity, original *draft) outgoing {
	retry := message.NewRetry(m.Message, id.Key)
	retry.DeadLetterSource = ""
	if m.retry != nil {
		retry = *m.retry
	}
	retry = retry.Resubmitted()
	retry.MessageID, retry.Revision = id.MessageID, id.Revision
	if m.restoredFrom != "" {
		retry.Restore = copyID(m, id).String()
	}

	// These come from the draft, which may have been edited.
	d := clone(original)
	if edited, ok := d.Properties.MessageID.(string); ok {
		retry.MessageID = edited
	}
	if id.Uncorrelated && d.Properties.CorrelationID == id.MessageID { // an earlier resubmit's, and the original had none
		d.Properties.CorrelationID = nil
	}
	retry.SessionID, retry.Decoded = value(d.Properties.GroupID), false
	retry.PartitionKey, _ = d.MessageAnnotations[partitionKey].(string)
	retry.Numbers = slices.DeleteFunc(slices.Clone(retry.Numbers), func(name string) bool {
		text, isText := d.ApplicationProperties[name].(string)
		return !isText || text != m.stored.ApplicationProperties[name]
	})

	d.Properties.MessageID, d.Properties.GroupID, d.MessageAnnotations = retry.CopyID(), nil, nil
	if d.ApplicationProperties == nil {
		d.ApplicationProperties = map[string]any{}
	}
	d.ApplicationProperties[message.RetryProperty] = retry.Property()
	return outgoing{draft: d, to: r.target.RetryQueue()}
}
