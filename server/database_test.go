package server_test

import (
	"context"
	"errors"
	"os"
	"sync/atomic"
	"testing"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/internal/dbtest"
	"github.com/perdure-dev/perdure/internal/store"
)

func TestMain(m *testing.M) {
	os.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	dbtest.Main(m)
}

// A database is a real one that a test can watch, and break.
type database struct {
	store.Driver  // as last opened
	real          perdure.Database
	reads, writes atomic.Int64
	broken        atomic.Bool
}

func (db *database) Open(ctx context.Context) (_ store.Driver, err error) {
	db.Driver, err = db.real.Open(ctx)
	return db, err
}

func (db *database) Commit(ctx context.Context, writes []*store.Write) error {
	if db.writes.Add(1); db.broken.Load() {
		return errors.New("the disk is full")
	}
	return db.Driver.Commit(ctx, writes)
}

func (db *database) Exec(ctx context.Context, statement string, args ...any) (int64, error) {
	db.writes.Add(1)
	return db.Driver.Exec(ctx, statement, args...)
}

func (db *database) Transact(ctx context.Context, lock string, work func(context.Context, store.Tx) error) error {
	if db.broken.Load() {
		return errors.New("the disk is full")
	}
	return db.Driver.Transact(ctx, lock, work)
}

func (db *database) Query(ctx context.Context, query string, args []any, visit func(store.Row) (bool, error)) error {
	db.reads.Add(1)
	return db.Driver.Query(ctx, query, args, visit)
}

// queriesDuring counts the reads and writes that reach the database.
func (w *world) queriesDuring(do func()) int64 {
	count := func() int64 {
		w.settle()
		return w.db.reads.Load() + w.db.writes.Load()
	}
	before := count()
	do()
	return count() - before
}

// writesNothing checks that every row is the same after a call as before it.
func (w *world) writesNothing(do func()) {
	w.Helper()
	before := w.rows()
	do()
	w.equal(w.rows(), before)
}

func (w *world) rows() []string {
	w.settle()
	return dbtest.Dump(w, w.db.Driver)
}
