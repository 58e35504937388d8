package envelopes

import (
	"slices"
	"sync/atomic"

	"github.com/sbfunc/sbfunc/internal/format/content"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/trigger"
)

// Incoming is a message whose body is parsed once, however many formats and questions
// need it, and not at all if none does. It is safe for concurrent use.
type Incoming struct {
	*message.Message
	parsed atomic.Pointer[object]
}

// Read returns m, which must not change, ready for questions.
func Read(m *message.Message) *Incoming { return &Incoming{Message: m} }

// ReadData is [Read] for what a process is given. It takes over the parsed body of arrived,
// which may be nil, unless middleware has changed the message since.
func ReadData(data *trigger.Data, arrived *Incoming) *Incoming {
	m := Read(&message.Message{
		Body: data.Body, Decoded: content.IsDecoded(data.Properties), Properties: data.Properties,
		ContentType: data.ContentType(), Label: data.Label(), ReplyTo: data.ReplyTo(),
	})
	if arrived != nil && arrived.Body == m.Body && arrived.ContentType == m.ContentType {
		m.parsed.Store(arrived.parsed.Load())
	}
	return m
}

var allMembers = slices.Compact(slices.Sorted(slices.Values(slices.Concat(cloudEventMembers, transitMembers, eventGridMembers))))

// members returns those of a body that should be a JSON object. Each caller has its own, to note its faults in.
func (m *Incoming) members() *object {
	o := m.parsed.Load()
	if o == nil {
		text, err := contentOf(m.Message).ValidText()
		if o = readObject(text, allMembers); err != nil {
			o.err = err
		}
		m.parsed.Store(o)
	}
	return new(*o)
}
