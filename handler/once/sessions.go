package once

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/internal/message"
	"github.com/sbfunc/sbfunc/internal/pipeline"
)

// A session's list has its unfinished messages in order, and only the first may run. A message
// joins it before it runs, and leaves once it is finished or skipped. So the session halts
// even if the handler never hears of the failure, as when the broker dead-letters a message.

func (t *tables) halts(e pipeline.Entry) bool { return t.haltSessions && e.SessionID != "" }

func listID(e pipeline.Entry) string {
	return message.DeriveID("", fmt.Sprintf("%q %q", strings.ToLower(e.Entity), e.SessionID))
}

// takeTurn returns nil if the message is now first on its session's list. Its error is the attempt's outcome.
func (t *tables) takeTurn(ctx context.Context, e pipeline.Entry) error {
	for t.halts(e) {
		var (
			id, messageID string
			sentAt        sql.NullInt64
		)
		err := t.db.QueryRowContext(ctx, t.sql(`SELECT s.id, s.message_id, o.sent_at FROM sbfunc_sessions s LEFT JOIN sbfunc_once o ON o.id = s.id
			WHERE s.place = (SELECT min(place) FROM sbfunc_sessions WHERE list = ?)`), listID(e)).Scan(&id, &messageID, &sentAt)
		switch {
		case errors.Is(err, sql.ErrNoRows):
			if err = t.joinList(ctx, e); err == nil {
				return nil
			}
		case err != nil:
		case id == workID(e):
			return nil
		case sentAt.Valid: // a repeat of finished work, which holds nothing up
			err = t.exec(ctx, `DELETE FROM sbfunc_sessions WHERE id = ?`, id)
		default:
			return handler.DeadLetter(message.SessionHalted, fmt.Errorf(
				"the process did not run, because the session is halted at message %s: resubmit its dead letters in order, or that one with --skip", messageID))
		}
		if err != nil {
			return t.away(err)
		}
	}
	return nil
}

// joinList puts the message last, unless it has a place already.
func (t *tables) joinList(ctx context.Context, e pipeline.Entry) error {
	if !t.halts(e) {
		return nil
	}
	if err := t.create(ctx); err != nil {
		return err
	}
	refusal := t.exec(ctx, `INSERT INTO sbfunc_sessions (list, id, entity, session_id, message_id) VALUES (?, ?, ?, ?, ?)`,
		listID(e), workID(e), escape(e.Entity), escape(e.SessionID), escape(e.MessageID))
	if refusal != nil && t.db.QueryRowContext(ctx, t.sql(`SELECT place FROM sbfunc_sessions WHERE id = ?`), workID(e)).Scan(new(int64)) == nil {
		return nil
	}
	return refusal
}

func (t *tables) leaveList(ctx context.Context, e pipeline.Entry) error {
	if !t.halts(e) {
		return nil
	}
	if err := t.create(ctx); err != nil {
		return err
	}
	return t.exec(ctx, `DELETE FROM sbfunc_sessions WHERE id = ?`, workID(e))
}

// escape returns a sender's text in ASCII, which a column of any character set takes. It is only for people to read.
func escape(text string) string {
	quoted := strconv.QuoteToASCII(text)
	return quoted[1 : len(quoted)-1]
}
