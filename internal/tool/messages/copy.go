package messages

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/messaging/azservicebus"
	"github.com/google/uuid"

	"github.com/sbfunc/sbfunc/internal/message"
)

// A draft is a message on its way back. It is in the AMQP form, so that the body and
// every value keep their types.
type draft = azservicebus.AMQPAnnotatedMessage

// outgoing is a copy of a dead letter, ready to be sent.
type outgoing struct {
	*draft
	to     string
	caveat string // what it gives up to be small enough
}

// draft returns a dead letter as it was first sent. It has no time to live or schedule:
// a copy that expired could vanish, where the dead letter was safe. It has no MessageId
// either, until a change gives it one.
func (m *Message) draft() *draft {
	wire := toWire(m.stored.RawAMQPMessage)
	d := &draft{
		Body:                  azservicebus.AMQPAnnotatedMessageBody{Data: wire.Data, Value: wire.Value, Sequence: wire.Sequence},
		Properties:            new(value(m.stored.RawAMQPMessage.Properties)),
		ApplicationProperties: map[string]any{},
		Footer:                wire.Footer,
	}
	d.Properties.MessageID, d.Properties.AbsoluteExpiryTime, d.Properties.CreationTime = nil, nil, nil
	for name, v := range wire.ApplicationProperties {
		if !isBookkeeping(name) {
			d.ApplicationProperties[name] = v
		}
	}
	for key, v := range wire.Annotations {
		if name, _ := key.(string); !strings.HasPrefix(name, "x-opt-") || name == partitionKey {
			annotate(d, key, v)
		}
	}
	if m.retry != nil {
		m.undoCopying(d)
	}
	return d
}

func annotate(d *draft, key, v any) {
	if d.MessageAnnotations == nil {
		d.MessageAnnotations = map[any]any{}
	}
	d.MessageAnnotations[key] = v
}

func dataBody(body []byte) azservicebus.AMQPAnnotatedMessageBody {
	return azservicebus.AMQPAnnotatedMessageBody{Data: [][]byte{body}}
}

// copies returns the best copy of a dead letter first, and then those to try if it is too large.
func (r *resubmitter) copies(m *Message, original *draft, e edit) []outgoing {
	if r.needsDataBody(m) && original.Body.Data == nil {
		original.Body = dataBody([]byte(m.Body))
	}
	id := r.identityOfCopy(m, e)
	if !r.viaRetryQueue() {
		return freshCopies(m, id, original, r.destination())
	}
	copies := []outgoing{r.retryCopy(m, id, original)}
	if home := r.target.home(); home.Subscription == "" || r.AllSubscribers {
		for _, c := range freshCopies(m, id, original, home.Name) {
			c.caveat = strings.TrimSuffix(fmt.Sprintf("it goes to %s as a new message; %s", c.to, c.caveat), "; ")
			copies = append(copies, c)
		}
	}
	return copies
}

// freshCopies are new messages, each smaller than the one before. The last is no larger than the
// original, unless that had a very short id. The key goes last, and never where work may have been done.
func freshCopies(m *Message, identity message.Identity, original *draft, to string) []outgoing {
	id := copyID(m, identity)
	full, bare := clone(original), clone(original)
	if original.Properties.MessageID == nil { // unless it was edited
		full.Properties.MessageID = id.String()
		const shortest = 4
		short := base64.RawURLEncoding.EncodeToString(id[:])
		bare.Properties.MessageID = short[:min(max(len(m.MessageID), shortest), len(short))]
	}
	if p := full.Properties; p.CorrelationID == nil || p.CorrelationID == "" {
		identity.Uncorrelated = true
		// What a reply to the first request would have carried.
		if p.CorrelationID = m.MessageID; m.stored.MessageID == "" {
			p.CorrelationID = value(m.stored.RawAMQPMessage.Properties).MessageID
		}
	}
	keyless := clone(bare)
	keyless.Properties.CorrelationID = full.Properties.CorrelationID
	lean := clone(keyless)
	lean.ApplicationProperties = map[string]any{message.KeyProperty: identity.Property()}
	maps.Copy(lean.ApplicationProperties, original.ApplicationProperties)
	full.ApplicationProperties = map[string]any{originalIDProperty: cmp.Or(m.OriginalID(), m.MessageID)}
	maps.Copy(full.ApplicationProperties, lean.ApplicationProperties)

	copies := []outgoing{{full, to, ""}, {lean, to, "its copy has no " + originalIDProperty}}
	if m.workWasDone() || m.hidesItsReason() || identity.Skip {
		return copies
	}
	const newKey = "its copy has a new idempotency key and no " + originalIDProperty
	return append(copies, outgoing{keyless, to, newKey},
		outgoing{bare, to, fmt.Sprintf("%s, and a reply will correlate to the new id %s", newKey, bare.Properties.MessageID)})
}

// clone shares the body. It has no section for custom properties if there are none, as that takes room.
func clone(d *draft) *draft {
	c := *d
	c.Properties, c.ApplicationProperties = new(*d.Properties), nil
	if len(d.ApplicationProperties) > 0 {
		c.ApplicationProperties = maps.Clone(d.ApplicationProperties)
	}
	return &c
}

// copyID differs from the dead letter's id, which duplicate detection would drop,
// and is the same on every run, so that it does drop a second copy.
func copyID(m *Message, identity message.Identity) uuid.UUID {
	name := fmt.Appendf(nil, "%q %d %d %q",
		strings.ToLower(m.Entity.String()), m.Position.Number, value(m.stored.EnqueuedTime).UnixMilli(), m.MessageID)
	if m.restoredFrom != "" { // a resubmit may have used that id, for a copy that did not serve
		name = fmt.Append(name, m.restoredFrom, identity.Revision)
	}
	return uuid.NewSHA1(uuid.Nil, name)
}
