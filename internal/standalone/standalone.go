// Package standalone is the way in without the Functions host: it receives from the
// broker itself, and has the pipeline keep and settle the locks.
package standalone

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/servicebus"
)

// interruptTime is for an interrupted process to return, and for its message to be settled. With
// the default drain time, it leaves the program's clean-ups some of the 30 s that a stop usually has.
const interruptTime = 8 * time.Second

// Trigger is one entity to receive from, and the pipeline that its messages go to.
type Trigger struct {
	Function app.Function
	Pipeline *pipeline.Pipeline
	Side     *servicebus.SidePath
}

// Service receives the messages of an app's triggers.
type Service struct {
	host      app.Host
	drainTime time.Duration
	log       *slog.Logger
	listeners []*listener

	// working is the context of every delivery.
	working   context.Context
	interrupt context.CancelCauseFunc
}

// New returns a service that takes its limits from host. At a stop, its messages have drainTime to end by themselves.
func New(host app.Host, drainTime time.Duration, log *slog.Logger) *Service {
	s := &Service{host: host, drainTime: drainTime, log: log}
	s.working, s.interrupt = context.WithCancelCause(context.Background())
	return s
}

// Working ends when a stop has waited long enough, and interrupts the processes.
// It is what a pipeline should take for its Stopping.
func (s *Service) Working() context.Context { return s.working }

// Add has the service receive for t. Call it before Serve.
func (s *Service) Add(t Trigger) {
	log := t.Pipeline.Log.With("entity", t.Function.Entity.String())
	s.listeners = append(s.listeners, &listener{Trigger: t, host: s.host.For(t.Function), working: s.working, log: log})
}

// Serve receives until ctx ends. It then takes nothing new, ends the holds, and
// lets the messages that it has run. Those that outlast the drain time are interrupted.
func (s *Service) Serve(ctx context.Context) {
	defer s.interrupt(pipeline.ErrShutdown)
	var listening sync.WaitGroup
	for _, l := range s.listeners {
		listening.Go(func() { l.listen(ctx) })
	}
	ended := make(chan struct{})
	go func() {
		listening.Wait()
		close(ended)
	}()

	<-ctx.Done()
	s.log.InfoContext(ctx, "shutting down")
	select {
	case <-ended:
		return
	case <-time.After(s.drainTime):
	}
	s.log.WarnContext(ctx, "the messages that have not ended yet are interrupted", "waited", s.drainTime)
	s.interrupt(pipeline.ErrShutdown)
	select {
	case <-ended:
	case <-time.After(interruptTime):
		s.log.WarnContext(ctx, "stopped with messages unsettled: the broker redelivers them, unless they were consumed immediately")
	}
}
