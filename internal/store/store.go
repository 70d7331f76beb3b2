// Package store keeps runs, tasks and history in SQL. One body of queries
// serves every database, and a [Driver] supplies what differs.
//
// Every read of a run is one statement, so that no transaction waits on this process.
package store

import (
	"context"

	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Driver is an open, migrated database.
type Driver interface {
	Dialect() Dialect
	// Query calls visit for each row, until that returns false.
	Query(ctx context.Context, query string, args []any, visit func(Row) (more bool, err error)) error
	// Commit applies the writes in one durable transaction, and marks as lost
	// those whose guard did not match. After an error, whether it took effect is
	// unknown. With a [Dialect.Overlap], two calls may be under way at once.
	Commit(ctx context.Context, writes []*Write) error
	// Exec durably runs one INSERT, UPDATE or DELETE outside the group commit, and
	// returns how many rows it changed.
	Exec(ctx context.Context, statement string, args ...any) (int64, error)
	// Transact durably runs a short transaction outside the group commit, while no other
	// with the same lock is running.
	Transact(ctx context.Context, lock string, work func(context.Context, Tx) error) error

	// Watch tells the listener of others' commits, soon after, until ctx ends.
	Watch(ctx context.Context, listener Listener)
	// Announce tells other engines of a change that was not made by Commit. It
	// does not block.
	Announce(News)
	// Folder returns where large values go by default, or nothing for the database itself.
	Folder() string

	// Node names this process among those that use the database.
	Node() string
	// Gone reports whether the process that a node name last stood for, before
	// this one opened the database, is known to have ended.
	Gone(node string) bool
	Close() error
}

// A Backup is the making of a copy of a database that may be in use.
type Backup interface {
	// Original has not been migrated, and cannot commit.
	Original() Driver
	// Snapshot makes the copy, which is closed with the backup.
	Snapshot(context.Context) (Driver, error)
	// Publish puts the copy and its folder in their place.
	Publish() error
	// Close removes whatever has not been published.
	Close() error
}

// A Row is one of a query's.
type Row = protocol.Row

// A Store answers the engine's questions.
type Store struct {
	Driver
}

// New returns a Store over an open database.
func New(driver Driver) *Store {
	return &Store{Driver: driver}
}

// collect returns every row of a query. columns says where in a T each goes.
func collect[T any](ctx context.Context, s *Store, query string, args []any, columns func(*T) []any) ([]T, error) {
	var all []T
	err := s.Query(ctx, query, args, func(row Row) (bool, error) {
		var value T
		err := row.Scan(columns(&value)...)
		all = append(all, value)
		return true, err
	})
	return all, err
}

// first returns the first row, or nil.
func first[T any](rows []T, err error) (*T, error) {
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	return &rows[0], nil
}
