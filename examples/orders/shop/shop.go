// Package shop takes orders and payments over HTTP, and carries each order through its steps, once and in order.
package shop

import (
	"context"
	"database/sql"
	"errors"

	_ "modernc.org/sqlite" // a driver in pure Go, so the handler builds for Azure with no C compiler

	"github.com/sbfunc/sbfunc/handler"
	"github.com/sbfunc/sbfunc/handler/once"
)

// Where messages are sent. The queue has a session for each order.
const (
	ordersQueue = "orders"
	eventsTopic = "order-events"
)

// Shop has the processes that need the database.
type Shop struct {
	db    *sql.DB
	store *once.Store
}

// No table needs a key against repeats: the store sees to that.
const schema = `
CREATE TABLE IF NOT EXISTS stock    (sku TEXT PRIMARY KEY, cents INTEGER NOT NULL, quantity INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS orders   (id TEXT PRIMARY KEY, sku TEXT NOT NULL, quantity INTEGER NOT NULL, cents INTEGER NOT NULL, state TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS invoices (order_id TEXT NOT NULL, cents INTEGER NOT NULL);
INSERT OR IGNORE INTO stock VALUES ('tea', 450, 100), ('coffee', 890, 100);`

// Open opens the SQLite file at path, and creates it if need be.
func Open(ctx context.Context, path string) (*Shop, error) {
	if path == "" {
		return nil, errors.New("give the path of a SQLite file")
	}
	db, err := sql.Open("sqlite", path)
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // SQLite has one writer at a time
	if _, err := db.ExecContext(ctx, schema); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return &Shop{db, once.New(db, once.SQLite, once.HaltSessions())}, nil
}

// Functions returns the processes by their folders. The function "retry" needs no entry: it belongs to "workflow".
func (s *Shop) Functions() handler.Functions {
	return handler.Functions{
		"workflow": s.store.Wrap(handler.Route(handler.Routes{
			reserveStep: handler.JSON(reserve),
			payStep:     handler.JSON(pay),
			shipStep:    handler.JSON(ship),
			cancelStep:  handler.JSON(cancelIfUnpaid),
		})),
		"invoice": s.store.Wrap(handler.JSON(invoice)),
		"notify":  handler.JSON(notify),
		"report":  s.report,
	}
}

// Close closes the database.
func (s *Shop) Close() error { return s.db.Close() }
