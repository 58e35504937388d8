package once

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/pipeline"
	"github.com/sbfunc/sbfunc/internal/program"
	"github.com/sbfunc/sbfunc/reply"
	"github.com/sbfunc/sbfunc/trigger"
)

const (
	// maxTries ends an attempt whose process itself breaks the connection or the commit.
	maxTries = 3
	// maxClaimWait is how long a message waits for a connection, and for an attempt that overlaps it.
	maxClaimWait = 30 * time.Second
)

// lostError is the end of a transaction that may be nobody's fault, and may even have
// committed. The next try finds out which, so no driver's error codes are needed.
type lostError struct{ error }

func (e lostError) Unwrap() error { return e.error }

var errEndedByProcess = errors.New("the process ended the transaction itself: return nil or an error, and never call Commit or Rollback on once.Tx")

// transact is one try at a message's work.
func (t *tables) transact(ctx context.Context, attempt *pipeline.Transaction, next handler.Process, data *trigger.Data) (result any, err error) {
	// The end of this context rolls back, even while the process runs on.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer attempt.AfterEnd(cancel)()

	began, patience := time.Now(), min(maxClaimWait, time.Until(attempt.Deadline)/2)
	impatient := time.AfterFunc(patience, cancel)
	tx, found, err := t.admit(ctx, attempt.Entry)
	if tx != nil {
		defer tx.Rollback() //nolint:errcheck // for a panic, and after a commit it does nothing
	}
	switch inTime := impatient.Stop(); {
	case found != nil:
		attempt.Adopt(*found)
		return storedResult(found.Reply), nil
	case !inTime:
		return nil, t.away(fmt.Errorf("waited %v for a connection, an answer, or another attempt at this message", patience.Round(time.Millisecond)))
	case err != nil:
		return nil, err
	}

	attempt.Waited(time.Since(began))
	process := func(ctx context.Context, data *trigger.Data) (_ any, err error) {
		result, err = next(context.WithValue(ctx, txKey{}, openTx{tx, t}), data)
		return program.AsReply(result), err
	}
	err = attempt.Run(ctx, process, data, func(effects message.Effects) (pipeline.Committed, error) {
		return t.commit(ctx, tx, attempt.Entry, effects)
	})
	switch {
	case err == nil:
		return result, nil
	case ctx.Err() != nil: // too late for another try
		if lost, ok := errors.AsType[lostError](err); ok {
			err = lost.error
		}
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled): // the process's own, at which drivers hang up
	default:
		if broken := tx.Rollback(); broken != nil && !errors.Is(broken, sql.ErrTxDone) {
			err = lostError{err}
		}
	}
	return nil, err
}

// admit returns a transaction that has claimed the work, or else the work as it has committed.
func (t *tables) admit(ctx context.Context, e pipeline.Entry) (*sql.Tx, *pipeline.Committed, error) {
	if err := t.create(ctx); err != nil {
		return nil, nil, t.away(err)
	}
	if err := t.takeTurn(ctx, e); err != nil {
		return nil, nil, err
	}
	tx, refusal := t.claim(ctx, e)
	if refusal == nil {
		t.awaySince.Store(nil)
		return tx, nil, nil
	}
	found, err := t.read(ctx, e)
	if found == nil && err == nil {
		err = t.away(refusal)
	}
	return nil, found, err
}

// claim inserts the work's row. An attempt that overlaps this one waits on it, and a crash leaves nothing.
func (t *tables) claim(ctx context.Context, e pipeline.Entry) (*sql.Tx, error) {
	tx, err := t.begin(ctx)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	_, err = tx.ExecContext(ctx, t.sql(`INSERT INTO sbfunc_once (id, version, created_at, keep_until) VALUES (?, ?, ?, ?)`),
		workID(e), claimed, now.Unix(), now.Add(t.retention).Unix())
	if err != nil {
		_ = tx.Rollback() // err says more
		return nil, err
	}
	return tx, nil
}

func (t *tables) commit(ctx context.Context, tx *sql.Tx, e pipeline.Entry, effects message.Effects) (pipeline.Committed, error) {
	c := pipeline.Committed{Effects: effects, Unmarked: effects.Reply != nil || len(effects.Sends) > 0}
	err := t.write(ctx, tx, e, c)
	switch {
	case errors.Is(err, sql.ErrTxDone) && ctx.Err() == nil:
		return c, errEndedByProcess
	case err != nil:
		return c, fmt.Errorf("the process succeeded, but its transaction is broken, perhaps by an error that it ignored: %w", err)
	}
	if err := tx.Commit(); err != nil {
		return c, lostError{fmt.Errorf("the commit failed: %w", err)}
	}
	return c, nil
}

// storedResult is what middleware around Wrap sees of a repeat.
func storedResult(m *message.Message) any {
	if m == nil {
		return nil
	}
	return reply.Message{Body: []byte(m.Body), ContentType: m.ContentType, Label: m.Label}
}
