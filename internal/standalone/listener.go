package standalone

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v7"

	"github.com/sbfunc/sbfunc/internal/app"
	"github.com/sbfunc/sbfunc/internal/pipeline"
)

// The pause before connecting again doubles between these two.
const (
	firstPause = 100 * time.Millisecond
	maxPause   = 10 * time.Second
)

// listener receives for one trigger. The ctx of its methods ends when the program is
// told to stop. That ends receiving and holds, but no process.
type listener struct {
	Trigger
	host    app.Host
	working context.Context
	log     *slog.Logger

	receiving atomic.Bool
	// running is all that must end before the listener has stopped.
	running sync.WaitGroup
}

// listen returns once ctx has ended, and every message that it took has too.
func (l *listener) listen(ctx context.Context) {
	if f := l.Pipeline.Function; f.Reply && f.ReplyRules.Default != "" && f.Name == l.Function.Name {
		l.Side.Prepare(f.ReplyRules.Default) // while the receiver opens, on its own connection
	}
	if l.Function.Sessions {
		l.listenToSessions(ctx)
	} else {
		l.listenToMessages(ctx)
	}
	l.running.Wait()
}

// connection is a [servicebus.Receiver] or [servicebus.Sessions].
type connection interface{ Close() }

// stayConnected opens a connection and takes from it, again and again until ctx ends.
// take returns when it can take no more. Its connection stays open for what it has
// added to taken, since a new one cannot settle a session's messages.
func stayConnected[C connection](ctx context.Context, l *listener, open func(context.Context) (C, error), take func(c C, taken *sync.WaitGroup) error) {
	// The pauses are random, so that instances which failed together do not return together.
	pauses := backoff.ExponentialBackOff{InitialInterval: firstPause, MaxInterval: maxPause, Multiplier: 2, RandomizationFactor: 0.3}
	for wait := firstPause; ; {
		level := slog.LevelError
		c, err := open(ctx)
		if err == nil {
			l.log.InfoContext(ctx, "receiving")
			opened, taken := time.Now(), new(sync.WaitGroup)
			l.receiving.Store(true)
			err = take(c, taken)
			l.receiving.Store(false)
			l.running.Go(func() {
				taken.Wait()
				c.Close()
			})
			if time.Since(opened) > wait { // it worked, so this is a new fault, and may well pass
				level = slog.LevelWarn
				pauses.Reset()
			}
		}
		if ctx.Err() != nil {
			return
		}
		wait = pauses.NextBackOff()
		l.log.Log(ctx, level, "cannot receive", "error", l.describe(err), "retryIn", wait.Round(time.Millisecond))
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return
		}
	}
}

func (l *listener) describe(err error) string { return l.Pipeline.Secrets.Replace(err.Error()) }

func (l *listener) way(endHolds <-chan struct{}) *pipeline.Way {
	f := l.Function
	return &pipeline.Way{Together: f.Batch, Ordered: f.Sessions, RetryQueue: f.Name != l.Pipeline.Function.Name, EndHolds: endHolds}
}
