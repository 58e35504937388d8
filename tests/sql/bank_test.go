package sql_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/handler/once"
)

// A payment is the body of every test's messages.
type payment struct {
	ID      string
	Account int
	Cents   int64
	// Tell are the entities that each get an event.
	Tell []string
	// Fault is what the app's handler does wrong.
	Fault string
}

func (p payment) body() []byte {
	text, _ := json.Marshal(p) // it has only strings and numbers
	return text
}

// post does a payment's work. Its receipt, which is its reply and each event's
// body, comes from the clock and random numbers, so no second run can match it.
func post(ctx context.Context, tx *sql.Tx, dialect once.Dialect, p payment) (json.Number, error) {
	now := time.Now()
	receipt := fmt.Sprintf("%d%d", now.UnixNano(), rand.Uint32())
	_, err := tx.ExecContext(ctx, bind(dialect, `INSERT INTO postings VALUES (?, ?, ?, ?, ?)`), p.ID, handler.FunctionName(ctx), p.Cents, receipt, now.UnixNano())
	if err == nil && p.Cents != 0 {
		_, err = tx.ExecContext(ctx, bind(dialect, `UPDATE accounts SET cents = cents + ? WHERE id = ?`), p.Cents, p.Account)
	}
	for _, entity := range p.Tell {
		if err == nil {
			err = handler.Send(ctx, entity, handler.Message{Label: p.ID, Body: receipt})
		}
	}
	return json.Number(receipt), err
}
