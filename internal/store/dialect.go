package store

import "github.com/pressly/goose/v3"

// A Dialect is the little that differs in the SQL of one database.
type Dialect struct {
	goose       goose.Dialect
	folder      string // of its migrations
	elements    string // a function from a JSON list to a table with the column value
	columns     string // a query of the table and name of each column, in order
	brief       string // a condition that makes its statement soon give up on a locked row
	limitIdling string // a query that ends its transaction once that has idled for a lease's length
	lock        string // ends a query, to lock its rows
	skipLocked  string // does so too, and leaves out those that another has locked
	now         string // the database's own time, in microseconds
}

// The dialects.
var (
	SQLite = Dialect{
		goose: goose.DialectSQLite3, folder: "migrations/sqlite", elements: "json_each", brief: "true",
		now:     `CAST(unixepoch('subsec') * 1000000 AS INTEGER)`,
		columns: `SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' ORDER BY t.name, c.cid`,
	}
	PostgreSQL = Dialect{
		goose: goose.DialectPostgres, folder: "migrations/postgres", elements: "json_array_elements_text",
		columns:     `SELECT table_name, column_name FROM information_schema.columns WHERE table_schema = current_schema() ORDER BY table_name, ordinal_position`,
		brief:       `set_config('lock_timeout', '10ms', true) <> ''`,
		limitIdling: `SELECT set_config('idle_in_transaction_session_timeout', '10s', true)`,
		lock:        ` FOR UPDATE`, skipLocked: ` FOR UPDATE SKIP LOCKED`,
		now: `CAST(extract(epoch FROM clock_timestamp()) * 1000000 AS bigint)`,
	}
)
