package amqpserver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sbfunc/sbfunc/internal/format/amqp"
)

// A link carries messages one way between a client and an entity, $management or $cbs.
type link struct {
	channel *channel
	request *amqp.Attach
	role    role
	cancel  context.CancelFunc // stops the link's goroutines
	done    <-chan struct{}

	answered bool
	ended    bool
}

// A role is the server's side of a link: *incoming or *outgoing.
type role interface {
	flow(f *amqp.Flow)
	transfer(t *amqp.Transfer, payload []byte) error
	// close frees what the link holds. It is clean unless the connection was lost.
	close(clean bool)
}

func (ch *channel) attach(ctx context.Context, request *amqp.Attach) error {
	if _, taken := ch.links[request.Handle]; taken {
		return fmt.Errorf("%w: handle %d is in use", errProtocol, request.Handle)
	}
	ctx, cancel := context.WithCancel(ctx)
	l := &link{channel: ch, request: request, cancel: cancel, done: ctx.Done()}
	ch.links[request.Handle] = l
	ch.conn.server.links.Add(1)
	if err := l.open(ctx); err != nil {
		l.detach(err)
	}
	return nil
}

func (l *link) open(ctx context.Context) error {
	if _, ok := l.request.Target.(*amqp.Coordinator); ok {
		return unsupported("transactions")
	}
	if l.request.Properties.Get("com.microsoft:transfer-destination-address") != nil {
		return unsupported("sending via another entity")
	}
	path := l.path()
	if strings.EqualFold(path, "$cbs") {
		l.openNode(l.channel.conn.server.putToken)
		return nil
	}
	path, isManagement := cutManagement(path)
	entity, err := l.channel.conn.server.broker.Entity(path)
	if err != nil {
		return err
	}
	l.when(entity.Reshaped(), func() { l.detach(errReshaped) })
	switch {
	case isManagement:
		l.openNode(manager{l.channel.conn, entity}.handle)
		return nil
	case l.request.IsReceiver:
		return l.openConsumer(ctx, entity)
	}
	return l.openProducer(entity)
}

// path is the address at the server's end.
func (l *link) path() string {
	address := l.targetAddress()
	if l.request.IsReceiver {
		address = valueOf(l.request.Source).Address
	}
	return pathOf(address)
}

// pathOf reads an address, which the .NET SDK writes as "/orders" or "amqps://host/orders".
func pathOf(address string) string {
	if _, afterScheme, isURL := strings.Cut(address, "://"); isURL {
		_, address, _ = strings.Cut(afterScheme, "/")
	}
	return strings.Trim(address, "/")
}

func cutManagement(path string) (entity string, isManagement bool) {
	const suffix = "/$management"
	if at := len(path) - len(suffix); at >= 0 && strings.EqualFold(path[at:], suffix) {
		return path[:at], true
	}
	return path, false
}

func (l *link) targetAddress() string {
	target, _ := l.request.Target.(*amqp.Target)
	return valueOf(target).Address
}

// answer sends the server's half of the attach. It echoes the client's, after edit has changed it.
func (l *link) answer(edit func(*amqp.Attach)) {
	a := &amqp.Attach{
		Name:               l.request.Name,
		Handle:             l.request.Handle,
		IsReceiver:         !l.request.IsReceiver,
		SenderSettleMode:   l.request.SenderSettleMode,
		ReceiverSettleMode: l.request.ReceiverSettleMode,
		Source:             new(valueOf(l.request.Source)),
		Target:             &amqp.Target{Address: l.targetAddress()},
	}
	if !a.IsReceiver {
		a.InitialDeliveryCount = new(uint32(0))
	}
	if edit != nil {
		edit(a)
	}
	l.channel.write(a)
	l.answered = true
}

// detach ends the link, because of err or else at the client's request.
func (l *link) detach(err error) {
	if !l.answered { // a refusal is an attach without ends, then a detach
		l.answer(func(a *amqp.Attach) { a.Source, a.Target = nil, nil })
	}
	l.end(true)
	l.channel.write(&amqp.Detach{Handle: l.request.Handle, Closed: true, Error: wireError(err)})
}

func (l *link) end(clean bool) {
	if l.ended {
		return
	}
	l.ended = true
	l.cancel()
	if l.role != nil {
		l.role.close(clean)
	}
	l.channel.backlog = slices.DeleteFunc(l.channel.backlog, func(f amqp.Frame) bool {
		t, _ := f.Body.(*amqp.Transfer)
		return t.Handle == l.request.Handle
	})
	l.channel.conn.server.links.Add(-1)
}

// when calls f with the connection locked once ready is closed, unless the link ends first.
func (l *link) when(ready <-chan struct{}, f func()) {
	c := l.channel.conn
	c.server.goroutines.Go(func() {
		select {
		case <-ready:
			c.do(func() {
				if !l.ended {
					f()
				}
			})
		case <-l.done:
		}
	})
}

func (l *link) canWrite() bool { return l.answered && !l.ended && !l.channel.blocked() }

func (l *link) writeFlow(deliveryCount, credit uint32, drain bool) {
	l.channel.writeFlow(amqp.Flow{Handle: &l.request.Handle, DeliveryCount: &deliveryCount, LinkCredit: &credit, Drain: drain})
}
