package once

import (
	"database/sql"
	"fmt"
	"strconv"
	"strings"
)

// Dialect is the kind of database.
type Dialect int

const (
	// Postgres is PostgreSQL 10 or later.
	Postgres Dialect = iota + 1
	// MySQL is MySQL or MariaDB. The process's own tables must be InnoDB's.
	MySQL
	// SQLServer is SQL Server 2014 or later, or Azure SQL, through a driver that takes @p1 as a
	// parameter. It is written from Microsoft's reference, and has not run against a server.
	SQLServer
	// SQLite has one writer at a time, so give it one connection, or a busy timeout.
	SQLite
)

// Schema returns the statements that make a store's tables, for an app that runs its own
// migrations. They can be run again. It panics if dialect is not one of this package's.
func Schema(dialect Dialect) string {
	return strings.Join(dialect.syntax().schema, ";\n\n") + ";\n"
}

// syntax is all that differs between databases.
type syntax struct {
	schema    []string
	isolation sql.IsolationLevel
	// parameter comes before a parameter's number. If it is empty, each is a question mark.
	parameter string
	limit     string
	// unhurried ends a WHERE clause, and has that one statement commit without waiting for the disk.
	unhurried string
}

func (d Dialect) syntax() syntax {
	switch d {
	case Postgres:
		return syntax{
			schema:    portableSchema(`TEXT COLLATE "C"`, "BYTEA", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY"),
			isolation: sql.LevelReadCommitted, parameter: "$", limit: "LIMIT ?",
			unhurried: ` AND set_config('synchronous_commit', 'off', true) = 'off'`,
		}
	case MySQL:
		return syntax{schema: mySQLSchema, isolation: sql.LevelReadCommitted, limit: "LIMIT ?"}
	case SQLServer:
		return syntax{schema: sqlServerSchema, isolation: sql.LevelReadCommitted, parameter: "@p", limit: "OFFSET 0 ROWS FETCH NEXT ? ROWS ONLY"}
	case SQLite: // its transactions are always serializable
		return syntax{schema: portableSchema("TEXT", "BLOB", "INTEGER PRIMARY KEY"), limit: "LIMIT ?"}
	}
	panic(fmt.Sprintf("once: the dialect is %d, and must be once.Postgres, once.MySQL, once.SQLServer or once.SQLite", d))
}

// sql returns a query whose parameters are question marks in the database's own form.
func (s *syntax) sql(query string) string {
	if s.parameter == "" {
		return query
	}
	var b strings.Builder
	for i, part := range strings.Split(query, "?") {
		if i > 0 {
			b.WriteString(s.parameter + strconv.Itoa(i))
		}
		b.WriteString(part)
	}
	return b.String()
}

// The tables are stored data. Times are Unix seconds, and sent_at is null until the row is marked.
// keep_until is created_at plus the retention of the store that wrote the row, since stores can share a table.

func portableSchema(hash, bytes, counter string) []string {
	return []string{`CREATE TABLE IF NOT EXISTS sbfunc_once (
  id         ` + hash + ` NOT NULL PRIMARY KEY,
  version    INTEGER NOT NULL,
  created_at BIGINT NOT NULL,
  keep_until BIGINT NOT NULL,
  sent_at    BIGINT,
  reply      ` + bytes + `,
  sends      ` + bytes + `
)`, `CREATE INDEX IF NOT EXISTS sbfunc_once_kept ON sbfunc_once (keep_until)`, `CREATE TABLE IF NOT EXISTS sbfunc_sessions (
  place      ` + counter + `,
  list       ` + hash + ` NOT NULL,
  id         ` + hash + ` NOT NULL UNIQUE,
  entity     TEXT NOT NULL,
  session_id TEXT NOT NULL,
  message_id TEXT NOT NULL,
  UNIQUE (list, place)
)`}
}

var mySQLSchema = []string{`CREATE TABLE IF NOT EXISTS sbfunc_once (
  id         VARCHAR(64) NOT NULL PRIMARY KEY,
  version    INTEGER NOT NULL,
  created_at BIGINT NOT NULL,
  keep_until BIGINT NOT NULL,
  sent_at    BIGINT,
  reply      LONGBLOB,
  sends      LONGBLOB,
  INDEX sbfunc_once_kept (keep_until)
) ENGINE = InnoDB`, `CREATE TABLE IF NOT EXISTS sbfunc_sessions (
  place      BIGINT NOT NULL AUTO_INCREMENT PRIMARY KEY,
  list       VARCHAR(64) NOT NULL,
  id         VARCHAR(64) NOT NULL UNIQUE,
  entity     TEXT NOT NULL,
  session_id TEXT NOT NULL,
  message_id TEXT NOT NULL,
  UNIQUE (list, place)
) ENGINE = InnoDB`}

// Drivers send text as NVARCHAR, which could not seek in an index on CHAR.
var sqlServerSchema = []string{`IF OBJECT_ID(N'sbfunc_once', N'U') IS NULL CREATE TABLE sbfunc_once (
  id         NCHAR(64) NOT NULL PRIMARY KEY,
  version    INTEGER NOT NULL,
  created_at BIGINT NOT NULL,
  keep_until BIGINT NOT NULL,
  sent_at    BIGINT NULL,
  reply      VARBINARY(MAX) NULL,
  sends      VARBINARY(MAX) NULL,
  INDEX sbfunc_once_kept (keep_until)
)`, `IF OBJECT_ID(N'sbfunc_sessions', N'U') IS NULL CREATE TABLE sbfunc_sessions (
  place      BIGINT IDENTITY NOT NULL PRIMARY KEY,
  list       NCHAR(64) NOT NULL,
  id         NCHAR(64) NOT NULL UNIQUE,
  entity     NVARCHAR(MAX) NOT NULL,
  session_id NVARCHAR(MAX) NOT NULL,
  message_id NVARCHAR(MAX) NOT NULL,
  UNIQUE (list, place)
)`}
