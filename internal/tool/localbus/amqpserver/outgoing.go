package amqpserver

import (
	"fmt"

	"github.com/sbfunc/sbfunc/internal/format/amqp"
)

// outgoing is a link on which the client receives.
type outgoing struct {
	link          *link
	source        source
	deliveryCount uint32
	credit        uint32
	drain         bool
}

// A source supplies an outgoing link: *consumer or *responses.
type source interface {
	// deliverNext sends one message. If it has none it returns false, and calls pump when it may.
	deliverNext() bool
	close(clean bool)
}

func (out *outgoing) flow(f *amqp.Flow) {
	if f.LinkCredit != nil {
		out.credit = remaining(*f.LinkCredit, valueOf(f.DeliveryCount), out.deliveryCount)
	}
	out.drain = f.Drain
	out.pump()
	if f.Echo && out.link.answered && !out.link.ended {
		out.link.writeFlow(out.deliveryCount, out.credit, out.drain)
	}
}

// pump delivers while the client has room. A message is taken only when it can be sent at once.
func (out *outgoing) pump() {
	l := out.link
	for out.credit > 0 && l.canWrite() && out.source.deliverNext() {
		out.credit--
		out.deliveryCount++
	}
	if out.drain && l.canWrite() {
		out.deliveryCount += out.credit
		out.credit, out.drain = 0, false
		l.writeFlow(out.deliveryCount, 0, true)
	}
}

func (*outgoing) transfer(*amqp.Transfer, []byte) error {
	return fmt.Errorf("%w: a receiver sent a transfer", errProtocol)
}

func (out *outgoing) close(clean bool) { out.source.close(clean) }
