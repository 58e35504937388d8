// Package amqpserver serves a broker over AMQP 1.0, in Service Bus's dialect.
// It checks no credentials.
package amqpserver

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sbfunc/sbfunc/internal/tool/localbus/broker"
)

// azureUnsettled is about how many locked messages a link can hold before Azure detaches it.
const azureUnsettled = 5000

// Server accepts AMQP connections.
type Server struct {
	broker       *broker.Broker
	log          *slog.Logger
	listener     net.Listener
	stop         context.CancelFunc
	goroutines   sync.WaitGroup
	connections  atomic.Int64
	links        atomic.Int64
	maxUnsettled atomic.Int64
}

// Start serves b on listener until Close.
func Start(listener net.Listener, b *broker.Broker, log *slog.Logger) *Server {
	ctx, stop := context.WithCancel(context.Background())
	s := &Server{broker: b, log: log, listener: listener, stop: stop}
	s.LimitUnsettled(azureUnsettled)
	s.goroutines.Go(func() { s.accept(ctx) })
	return s
}

func (s *Server) accept(ctx context.Context) {
	for {
		socket, err := s.listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil: // such as too many open files, which passes
			s.log.Warn("local bus cannot accept a connection", "error", err)
			time.Sleep(100 * time.Millisecond)
		default:
			s.goroutines.Go(func() { s.serve(ctx, socket) })
		}
	}
}

func (s *Server) serve(ctx context.Context, socket net.Conn) {
	s.connections.Add(1)
	defer s.connections.Add(-1)
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()
	s.goroutines.Go(func() {
		<-ctx.Done()
		_ = socket.Close()
	})
	if err := newConn(s, socket).run(ctx); isClientFault(err) {
		s.log.Warn("local bus closed a connection", "client", socket.RemoteAddr().String(), "error", err)
	}
}

// LimitUnsettled detaches any link that takes more locked messages than this.
func (s *Server) LimitUnsettled(messages int) { s.maxUnsettled.Store(int64(messages)) }

// Open returns the number of open connections, and of links on them.
func (s *Server) Open() (connections, links int) {
	return int(s.connections.Load()), int(s.links.Load())
}

// Close drops every connection, and returns when all work on them has stopped.
func (s *Server) Close() error {
	err := s.listener.Close()
	s.stop()
	s.goroutines.Wait()
	return err
}
