package once

import (
	"context"
	"strings"
	"time"

	"github.com/sbfunc/sbfunc/handler"
)

const (
	sweepInterval = time.Minute
	// sweepBatch stays below SQL Server's limits of 2,100 parameters, and of 5,000 locks before it locks the table.
	sweepBatch = 500
	// sweepPatience is for one batch.
	sweepPatience = 5 * time.Second
)

// sweepIfDue deletes marked rows that are past their retention. The message that ctx belongs to
// waits for one batch, so that an app which is about to scale to zero sweeps too.
func (t *tables) sweepIfDue(ctx context.Context) {
	last, now := t.swept.Load(), time.Now()
	if !t.created.Load() || last != nil && now.Sub(*last) < sweepInterval || !t.swept.CompareAndSwap(last, &now) {
		return
	}
	sweep := func(ctx context.Context) (more bool) {
		ctx, cancel := context.WithTimeout(ctx, sweepPatience)
		defer cancel()
		rows, err := t.deleteExpired(ctx, now.Unix())
		if err != nil {
			handler.Logger(ctx).WarnContext(ctx, "old rows of sbfunc_once were not deleted, which is tried again in a minute", "error", err)
		}
		return err == nil && rows == sweepBatch
	}
	if sweep(ctx) {
		go func() {
			for more := true; more && time.Since(now) < sweepInterval/2; {
				more = sweep(context.WithoutCancel(ctx))
			}
		}()
	}
}

// expired counts a row's retention from its mark, which a resubmit may have put long after its
// commit. It goes by the index on keep_until: one on sent_at would have to change with every mark.
const expired = `keep_until < ? AND keep_until + (sent_at - created_at) < ?`

// deleteExpired deletes by id, since a range would lock the rows and gaps beside it.
func (t *tables) deleteExpired(ctx context.Context, now int64) (int, error) {
	ids, err := t.findExpired(ctx, now)
	if len(ids) == 0 || err != nil {
		return 0, err
	}
	tx, err := t.begin(ctx)
	if err != nil {
		return 0, err
	}
	defer tx.Rollback() //nolint:errcheck // after a commit it does nothing
	query := `DELETE FROM sbfunc_once WHERE id IN (?` + strings.Repeat(", ?", len(ids)-1) + `) AND ` + expired
	if _, err := tx.ExecContext(ctx, t.sql(query), append(ids, now, now)...); err != nil {
		return 0, err
	}
	return len(ids), tx.Commit()
}

func (t *tables) findExpired(ctx context.Context, now int64) (ids []any, err error) {
	rows, err := t.db.QueryContext(ctx, t.sql(`SELECT id FROM sbfunc_once WHERE `+expired+` ORDER BY keep_until `+t.limit), now, now, sweepBatch)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		var id string
		if err := rows.Scan(&id); err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, rows.Err()
}
