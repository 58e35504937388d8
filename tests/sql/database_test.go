// Package sql_test tests package once on real databases. SQLite needs nothing. With the build
// tag "servers", the tests start PostgreSQL and MariaDB too, and run whole apps against them.
package sql_test

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/sbfunc/sbfunc/handler/once"
)

// An engine is a kind of database.
type engine struct {
	name, driver string
	dialect      once.Dialect
	// create returns the connection string of a new, empty database.
	create func(t testing.TB) string
}

var sqlite = engine{"SQLite", "sqlite", once.SQLite, func(t testing.TB) string {
	return filepath.Join(t.TempDir(), "bank.db") + "?_pragma=busy_timeout(60000)&_pragma=synchronous(off)&_pragma=journal_mode(wal)"
}}

var engines = []engine{sqlite}

// onEach runs a test on a new database of each engine.
func onEach(t *testing.T, engines []engine, test func(*testing.T, *database)) {
	t.Parallel()
	for _, e := range engines {
		t.Run(e.name, func(t *testing.T) {
			t.Parallel()
			test(t, newDatabase(t, e))
		})
	}
}

// A database has the bank's tables. Nothing in them is unique, so work that is repeated shows.
type database struct {
	*sql.DB
	engine
	connection string
	t          testing.TB
}

const accounts = 100

func newDatabase(t testing.TB, e engine) *database {
	d := &database{engine: e, connection: e.create(t), t: t}
	d.DB = d.open(d.connection)
	d.exec(`CREATE TABLE postings (id VARCHAR(100), posted_by VARCHAR(100), cents BIGINT, receipt VARCHAR(100), posted_at BIGINT)`)
	d.exec(`CREATE TABLE accounts (id INTEGER PRIMARY KEY, cents BIGINT)`)
	var rows []string
	for id := range accounts {
		rows = append(rows, fmt.Sprintf("(%d, 0)", id))
	}
	d.exec(`INSERT INTO accounts VALUES ` + strings.Join(rows, ", "))
	return d
}

func (d *database) open(connection string) *sql.DB {
	db, err := sql.Open(d.driver, connection)
	must(d.t, err)
	d.t.Cleanup(func() { _ = db.Close() })
	return db
}

func (d *database) store(options ...once.Option) *once.Store {
	return once.New(d.DB, d.dialect, options...)
}

func (d *database) exec(query string, args ...any) {
	d.t.Helper()
	_, err := d.Exec(bind(d.dialect, query), args...)
	must(d.t, err)
}

// column returns the one column of a query's rows, with a space between them.
func (d *database) column(query string, args ...any) string {
	d.t.Helper()
	rows, err := d.Query(bind(d.dialect, query), args...)
	must(d.t, err)
	defer rows.Close()
	var values []string
	for rows.Next() {
		var value string
		must(d.t, rows.Scan(&value))
		values = append(values, value)
	}
	must(d.t, rows.Err())
	return strings.Join(values, " ")
}

func (d *database) expect(want any, query string, args ...any) {
	d.t.Helper()
	if got := d.column(query, args...); got != fmt.Sprint(want) {
		d.t.Errorf("%s %v: got %q, want %v", query, args, got, want)
	}
}

// expectPostings checks which payments have committed, in order.
func (d *database) expectPostings(ids ...string) {
	d.t.Helper()
	d.expect(strings.Join(ids, " "), `SELECT id FROM postings ORDER BY posted_at`)
}

const countUnmarked = `SELECT count(*) FROM sbfunc_once WHERE sent_at IS NULL`

// bind turns question marks into the dialect's parameters.
func bind(dialect once.Dialect, query string) string {
	prefix := map[once.Dialect]string{once.Postgres: "$", once.SQLServer: "@p"}[dialect]
	for n := 1; prefix != "" && strings.Contains(query, "?"); n++ {
		query = strings.Replace(query, "?", fmt.Sprint(prefix, n), 1)
	}
	return query
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
