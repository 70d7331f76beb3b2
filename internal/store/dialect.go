package store

import (
	"encoding/json"

	"github.com/pressly/goose/v3"
)

// A Dialect is the little that differs in the SQL of one database.
type Dialect struct {
	// Overlap is the backlog of writes that is worth a second commit beside the one under way, or zero for none.
	Overlap int

	goose       goose.Dialect
	folder      string // of its migrations
	elements    string // a function from a JSON list to a table with the column value
	columns     string // a query of the table and name of each column, in order
	brief       string // a condition that makes its statement soon give up on a locked row
	limitIdling string // a query that ends its transaction once that has idled for a lease's length
	lock        string // ends a query, to lock its rows
	skipLocked  string // does so too, and leaves out those that another has locked
	tryLock     string // a query of whether its transaction could take the lock $1 without waiting
	now         string // the database's own time, in microseconds
}

// The dialects.
var (
	SQLite = Dialect{
		goose: goose.DialectSQLite3, folder: "migrations/sqlite", elements: "json_each", brief: "true", tryLock: `SELECT $1 <> ''`,
		now:     `CAST(unixepoch('subsec') * 1000000 AS INTEGER)`,
		columns: `SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' ORDER BY t.name, c.cid`,
	}
	PostgreSQL = Dialect{
		Overlap: 20, goose: goose.DialectPostgres, folder: "migrations/postgres", elements: "json_array_elements_text",
		columns:     `SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = current_schema() ORDER BY table_name, ordinal_position`,
		brief:       `set_config('lock_timeout', '10ms', true) <> ''`,
		limitIdling: `SELECT set_config('idle_in_transaction_session_timeout', '10s', true)`,
		lock:        ` FOR UPDATE`, skipLocked: ` FOR UPDATE SKIP LOCKED`,
		tryLock: `SELECT pg_try_advisory_xact_lock(hashtextextended(current_schema() || ' ' || $1, 0))`,
		now:     `CAST(extract(epoch FROM clock_timestamp()) * 1000000 AS bigint)`,
	}
)

// integers returns a subquery of those in a JSON list, which is the given placeholder.
func (d Dialect) integers(list string) string {
	return `(SELECT CAST(value AS bigint) FROM ` + d.elements + `(` + list + `))`
}

func jsonList[T int64 | string](items []T) string {
	text, _ := json.Marshal(items) // these always marshal
	return string(text)
}
