// Package localbus is a stand-in for Service Bus, for development and tests.
// It listens on loopback, checks no credentials, and keeps messages in memory.
package localbus

import (
	"cmp"
	"fmt"
	"log/slog"
	"net"

	"github.com/sbfunc/sbfunc/internal/tool/localbus/amqpserver"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
	"github.com/sbfunc/sbfunc/internal/tool/localbus/rest"
	"github.com/sbfunc/sbfunc/internal/tool/loopback"
)

// Options says where a bus listens and who hears from it.
type Options struct {
	AMQPAddr string       // default: a free port on 127.0.0.1
	HTTPAddr string       // of the REST and administration APIs; default: a free port on 127.0.0.1
	Logger   *slog.Logger // default: none

	// Listen takes the place of the machine's network, for a bus that runs inside a test.
	Listen func(network, address string) (net.Listener, error)

	// Observer is called with each event in order, while the broker is locked.
	// It must be quick, and must not use the bus.
	Observer func(broker.Event)
}

// Bus is a running local bus.
type Bus struct {
	broker   *broker.Broker
	amqp     *amqpserver.Server
	amqpAddr net.Addr
	httpAddr net.Addr
	stopREST func()
}

// Start creates the entities in cfg and serves them until Close.
func Start(cfg Config, options Options) (*Bus, error) {
	log := cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	b, err := broker.New(cfg, options.Observer)
	if err != nil {
		return nil, err
	}
	listener, err := options.listen(options.AMQPAddr)
	if err != nil {
		return nil, fmt.Errorf("serve AMQP: %w", err)
	}
	httpListener, err := options.listen(options.HTTPAddr)
	if err != nil {
		_ = listener.Close()
		return nil, fmt.Errorf("serve HTTP: %w", err)
	}
	amqpShare, httpShare := share(listener)
	return &Bus{
		broker:   b,
		amqp:     amqpserver.Start(amqpShare, b, log),
		amqpAddr: listener.Addr(),
		httpAddr: httpListener.Addr(),
		stopREST: rest.Serve(b, httpListener, httpShare),
	}, nil
}

func (o Options) listen(address string) (net.Listener, error) {
	address = cmp.Or(address, "127.0.0.1:0")
	if o.Listen != nil {
		return o.Listen("tcp", address)
	}
	return loopback.Listen(address, "the local bus checks no credentials")
}

// Apply changes the entities to those in cfg. Those that remain keep their messages, and those that
// do not lose them: it returns how many, by path. After an error, nothing has changed.
func (b *Bus) Apply(cfg Config) (lost map[string]int, err error) { return b.broker.Apply(cfg) }

// AMQPAddr returns the host and port that serve AMQP. They answer HTTP as well.
func (b *Bus) AMQPAddr() string { return b.amqpAddr.String() }

// HTTPURL returns the base of the REST and administration APIs, with no slash at the end.
func (b *Bus) HTTPURL() string { return "http://" + b.httpAddr.String() }

// ConnectionString returns what an SDK needs to connect. The key is the emulator's well-known placeholder.
func (b *Bus) ConnectionString() string {
	return "Endpoint=sb://" + b.AMQPAddr() + ";SharedAccessKeyName=RootManageSharedAccessKey;SharedAccessKey=SAS_KEY_VALUE;UseDevelopmentEmulator=true"
}

// Close drops every connection and message.
func (b *Bus) Close() error {
	defer b.broker.Close()
	b.stopREST()
	return b.amqp.Close()
}
