package pipeline

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/sbfunc/sbfunc/internal/envelopes"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/trigger"
)

// keys are a message's names. They are hashed on first use, since most processes need none.
type keys struct {
	once sync.Once
	// arrival is that of the message which came to the function's entity. No sender can choose it.
	arrival string
	// identity lasts through copies, resubmits and restores.
	identity message.Identity
	// work is the idempotency key, which with SBFUNC_IDENTIFY_BY a sender's repeat shares.
	work string
}

func (d *delivery) names() *keys {
	d.keys.once.Do(d.findKeys)
	return &d.keys
}

func (d *delivery) findKeys() {
	k, f, m := &d.keys, &d.Function, d.Message
	entity := f.Entity.String()
	k.arrival = m.Key(f.Connection.Namespace, entity)
	if d.Lease == nil { // each run is new work
		k.arrival = message.DeriveID(k.arrival, f.Name+d.Arrived.String())
	}
	var carried bool
	if k.identity, carried = m.CarriedIdentity(entity); !carried {
		k.identity = message.Identity{Key: k.arrival, MessageID: m.MessageID}
	}
	if r := d.retry; r != nil {
		k.identity.Key, k.identity.Revision, k.identity.Skip = r.Key, r.Revision, r.Skip
	}
	k.work = k.identity.Key
	if value := d.identifyingValue(); value != "" {
		k.work = message.DeriveID("", fmt.Sprintf("%q %q", strings.ToLower(f.Name), value))
	}
}

// identifyingValue returns "" for a message that lacks the property, or if the function names none.
func (d *delivery) identifyingValue() string {
	switch name := d.Function.IdentifyBy; {
	case name == "" || d.Lease == nil:
	case name == trigger.MessageID: // a resubmit may have another
		return d.keys.identity.MessageID
	case name == trigger.CorrelationID && d.keys.identity.Uncorrelated:
	case name == envelopes.IDKey: // never a sender's own property of that name
		return d.incoming.Identity()
	default:
		if value := d.Message.Data(time.Time{}).Properties[name]; value != nil {
			return fmt.Sprint(value)
		}
	}
	return ""
}

// Key returns the idempotency key.
func (d *delivery) Key() string { return d.names().work }

// sendID returns the id of a message that the work sends, which a sender's repeat shares.
func (d *delivery) sendID(purpose string) string {
	return message.DeriveID(d.Key(), purpose+d.names().identity.Revision)
}

// replyID follows the message and not the work, so that each of a sender's repeats is answered.
func (d *delivery) replyID(status string) string {
	id := &d.names().identity
	return message.DeriveID(id.Key, status+id.Revision)
}
