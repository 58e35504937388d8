package once

import (
	"context"
	"database/sql"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/sbfunc/sbfunc/handler"
)

// A postponed message waits for a quarter of the time that the database has been away, within these bounds.
const (
	minAwayWait = time.Second
	maxAwayWait = 30 * time.Second
)

// tables are a store's, in its database.
type tables struct {
	db *sql.DB
	syntax
	retention    time.Duration
	haltSessions bool

	created  atomic.Bool
	creating chan struct{} // a lock that can be waited for with a context
	// Each is nil if that has not happened.
	awaySince, swept atomic.Pointer[time.Time]
}

func (t *tables) begin(ctx context.Context) (*sql.Tx, error) {
	return t.db.BeginTx(ctx, &sql.TxOptions{Isolation: t.isolation})
}

func (t *tables) exec(ctx context.Context, query string, args ...any) error {
	_, err := t.db.ExecContext(ctx, t.sql(query), args...)
	return err
}

// away returns the outcome of a message for which the store's own statement has failed.
func (t *tables) away(cause error) error {
	t.created.Store(false) // it may come back as another, with no tables
	since := time.Now()
	if earlier := t.awaySince.Load(); earlier != nil {
		since = *earlier
	}
	t.awaySince.Store(&since)
	wait := min(max(time.Since(since)/4, minAwayWait), maxAwayWait)
	return handler.Postpone(wait, fmt.Errorf("the database cannot be used, so the message waits: %w", cause))
}

// create makes the tables unless they exist, so an app with its own migrations needs no right to.
func (t *tables) create(ctx context.Context) error {
	if t.created.Load() {
		return nil
	}
	if t.probe(ctx) == nil {
		return nil
	}
	if err := t.db.PingContext(ctx); err != nil {
		return err
	}
	select {
	case t.creating <- struct{}{}:
		defer func() { <-t.creating }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if t.probe(ctx) == nil {
		return nil
	}
	for _, statement := range t.schema {
		if _, err := t.db.ExecContext(ctx, statement); err != nil && t.probe(ctx) != nil { // another instance may have been first
			return fmt.Errorf("its tables are missing, and were not made (once.Schema has the statements): %w", err)
		}
	}
	return t.probe(ctx)
}

func (t *tables) probe(ctx context.Context) error {
	err := t.db.QueryRowContext(ctx, `SELECT count(*) FROM sbfunc_once, sbfunc_sessions WHERE 1 = 0`).Scan(new(int))
	t.created.Store(err == nil)
	return err
}
