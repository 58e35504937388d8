package once

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/pipeline"
)

// The values of a row's version. A row is stored data: its id, and the JSON form of
// [message.Effects] that its reply and its sends each have, must stay readable.
const (
	// claimed is seen outside the row's own transaction only if the process has committed that.
	claimed    = 0
	rowVersion = 1
)

// workID has the entity in it, so that no key from elsewhere can hide a message.
func workID(e pipeline.Entry) string { return message.DeriveID(e.Key, " "+strings.ToLower(e.Entity)) }

// write fills in the row that tx has claimed.
func (t *tables) write(ctx context.Context, tx *sql.Tx, e pipeline.Entry, c pipeline.Committed) error {
	reply, replyErr := message.Effects{Reply: c.Reply}.MarshalJSON()
	sends, sendsErr := message.Effects{Sends: c.Sends}.MarshalJSON()
	if err := cmp.Or(replyErr, sendsErr); err != nil {
		return err
	}
	sentAt := sql.NullInt64{Int64: time.Now().Unix(), Valid: !c.Unmarked}
	result, err := tx.ExecContext(ctx, t.sql(`UPDATE sbfunc_once SET version = ?, reply = ?, sends = ?, sent_at = ? WHERE id = ? AND version = ?`),
		rowVersion, reply, sends, sentAt, workID(e), claimed)
	if err != nil {
		return err
	}
	rows, err := result.RowsAffected()
	if err == nil && rows == 0 { // MySQL goes on without a transaction after a deadlock
		err = errors.New("the database has rolled it back")
	}
	return err
}

// read returns nil if there is no row. Its error is the attempt's outcome.
func (t *tables) read(ctx context.Context, e pipeline.Entry) (*pipeline.Committed, error) {
	var (
		version      int
		reply, sends []byte
		sentAt       sql.NullInt64
	)
	err := t.db.QueryRowContext(ctx, t.sql(`SELECT version, reply, sends, sent_at FROM sbfunc_once WHERE id = ?`), workID(e)).Scan(&version, &reply, &sends, &sentAt)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return nil, nil
	case err != nil:
		return nil, t.away(err)
	}
	effects, err := decode(version, reply, sends)
	if err != nil {
		return nil, handler.DeadLetter(message.SendFailed, fmt.Errorf("the work has committed, but what it sends cannot be read from row %s of sbfunc_once: %w", workID(e), err))
	}
	return &pipeline.Committed{Effects: effects, Unmarked: !sentAt.Valid}, nil
}

func decode(version int, reply, sends []byte) (message.Effects, error) {
	switch {
	case version == claimed:
		return message.Effects{}, errEndedByProcess
	case version > rowVersion:
		return message.Effects{}, fmt.Errorf("it has version %d, and this release reads up to %d: deploy a newer one, and resubmit the message", version, rowVersion)
	}
	var withReply, withSends message.Effects
	err := json.Unmarshal(reply, &withReply)
	if err == nil && len(sends) > 0 {
		err = json.Unmarshal(sends, &withSends)
	}
	return message.Effects{Reply: withReply.Reply, Sends: withSends.Sends}, err
}

// mark drops the sends and keeps the reply. If the database's crash loses a mark, a repeat only sends them again.
func (t *tables) mark(ctx context.Context, e pipeline.Entry) error {
	return t.exec(ctx, `UPDATE sbfunc_once SET sends = NULL, sent_at = ? WHERE id = ?`+t.unhurried, time.Now().Unix(), workID(e))
}

// keepRest drops the sends that are out, and leaves the row unmarked.
func (t *tables) keepRest(ctx context.Context, e pipeline.Entry, rest message.Effects) error {
	sends, err := rest.MarshalJSON()
	if err != nil {
		return err
	}
	return t.exec(ctx, `UPDATE sbfunc_once SET sends = ? WHERE id = ? AND sent_at IS NULL`, sends, workID(e))
}
