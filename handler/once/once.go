// Package once makes a process's writes to a SQL database commit once for each message. What
// the process sends goes out if and only if they commit, and a repeat gets the first reply.
//
//	store := once.New(db, once.Postgres)
//	handler.Start(handler.Functions{"pay": store.Wrap(handler.JSON(pay))})
//
// The process writes through [Tx]. Anything else that it does, such as a call to another
// service, may still happen more than once. This package imports no driver.
package once

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/trigger"
)

const defaultRetention = 7 * 24 * time.Hour

// Store remembers which messages' work has committed. Any number of functions and instances can share its tables.
type Store struct {
	tables *tables
	ledger *pipeline.Ledger
}

// Option changes a [Store]'s defaults.
type Option func(*tables)

// WithRetention sets how long a finished message is remembered, which is 7 days by default.
// A repeat or a resubmit that comes later runs again. Each message keeps the retention with
// which it committed, whichever store sweeps the table. It panics unless d is positive.
func WithRetention(d time.Duration) Option {
	if d <= 0 {
		panic(fmt.Sprintf("once.WithRetention: the retention is %v, and must be positive", d))
	}
	return func(t *tables) { t.retention = d }
}

// HaltSessions keeps a session's later messages from running once one has failed for good. Each is
// dead-lettered as SessionHalted. Resubmitting the dead letters in order resumes the session, and
// "sbfunc dlq resubmit --skip" has it go on without one. Functions without sessions are not affected.
func HaltSessions() Option {
	return func(t *tables) { t.haltSessions = true }
}

// New returns a store in db. It does not touch the database, so the handler starts while
// that is away. The tables are made on first use, unless they exist: see [Schema].
//
// It panics if db is nil, or if dialect is not one of this package's.
func New(db *sql.DB, dialect Dialect, options ...Option) *Store {
	if db == nil {
		panic("once.New: db is nil")
	}
	t := &tables{db: db, syntax: dialect.syntax(), retention: defaultRetention, creating: make(chan struct{}, 1)}
	for _, option := range options {
		option(t)
	}
	return &Store{t, pipeline.NewLedger(books{t})}
}

// Wrap returns a process that runs next in a transaction, unless the message's work has committed
// already. It also fits [handler.WithMiddleware]. While the database is away, messages are postponed.
//
// Make it the outermost wrapper, middleware, or a route of [handler.Route]. Inside a wrapper of
// your own, it hears nothing of a message that fails before reaching it, or that crashes the
// handler. Such a failure halts no session, and its dead letter's work may have committed.
//
// Once the work has committed, its reply and its messages are fixed, and middleware
// around Wrap cannot change them. next cannot be a [handler.Batch], and the
// function cannot have SBFUNC_CONSUME_IMMEDIATELY. Wrap panics if next is nil.
func (s *Store) Wrap(next handler.Process) handler.Process {
	if next == nil {
		panic("once: the process to wrap is nil")
	}
	return s.ledger.Label(func(ctx context.Context, data *trigger.Data) (any, error) {
		if open, ok := ctx.Value(txKey{}).(openTx); ok && open.tables == s.tables { // as middleware too
			return next(ctx, data)
		}
		attempt, err := s.ledger.Enter(ctx)
		if err != nil {
			return nil, err
		}
		for try := 1; ; try++ {
			result, err := s.tables.transact(ctx, attempt, next, data)
			if _, lost := errors.AsType[lostError](err); !lost || try == maxTries {
				return result, err
			}
			handler.Logger(ctx).WarnContext(ctx, "the transaction was lost, and is tried again", "error", err)
		}
	})
}

type txKey struct{}

type openTx struct {
	*sql.Tx
	tables *tables
}

// Tx returns the message's transaction, which is at read committed. Do not commit it or roll
// it back: return nil or an error instead. Outside [Store.Wrap], Tx returns nil.
//
// Use it for reads too. A process that takes a second connection can wait for one until its
// deadline, when the other messages' transactions hold all of the pool.
func Tx(ctx context.Context) *sql.Tx {
	open, _ := ctx.Value(txKey{}).(openTx)
	return open.Tx
}
