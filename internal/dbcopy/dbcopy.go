// Package dbcopy moves a stopped deployment from SQLite to PostgreSQL. It copies
// whichever tables the source has, row for row.
package dbcopy

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/perdure-dev/perdure/internal/payload"
	"github.com/perdure-dev/perdure/internal/store"
	"github.com/perdure-dev/perdure/postgres"
	"github.com/perdure-dev/perdure/sqlite"
)

// reportEvery is how many rows pass between reports of progress.
const reportEvery = 100_000

// Progress says how far one pass over one table has come.
type Progress struct {
	Table     string
	Rows      int64
	Verifying bool
	Done      bool
}

func (p Progress) String() string {
	verb, end := "copied", " so far"
	if p.Verifying {
		verb = "verified"
	}
	if p.Done {
		end = ""
	}
	return fmt.Sprintf("%s: %d rows %s%s", p.Table, p.Rows, verb, end)
}

// Copy fills an empty database in one transaction, which commits only if every
// table then reads the same on both sides. Large values move into it from folder, which
// is the usual one if empty.
func Copy(ctx context.Context, from sqlite.DB, folder string, to postgres.DB, report func(Progress)) (err error) {
	// Opening would make a database of either.
	if info, err := os.Stat(from.Path); err != nil {
		return err
	} else if info.Size() == 0 {
		return fmt.Errorf("%q is empty, and not a Perdure database", from.Path)
	}
	source, err := from.Open(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	if err := requireStopped(source); err != nil {
		return err
	}
	target, err := to.Open(ctx)
	if err != nil {
		return err
	}
	defer target.Close()
	tables, err := sameTables(ctx, source, target)
	if err != nil {
		return err
	}
	tx, err := target.(interface {
		Begin(context.Context) (pgx.Tx, error)
	}).Begin(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback(ctx) }() // it has committed, or there is a better error

	c := copier{source, tx, report}
	// The first look takes no lock, which would hold up a deployment that is live.
	for _, pass := range []func(context.Context, store.Table) error{c.requireUnused, c.claim, c.copy, c.verify} {
		for _, table := range tables {
			if err := pass(ctx, table); err != nil {
				return fmt.Errorf("%s: %w; nothing was copied", table.Name, err)
			}
		}
	}
	if err := payload.New(source, payload.Config{Folder: folder}, time.Now).MoveFolderInto(ctx, store.Tx{Querier: querier{tx}}); err != nil {
		return fmt.Errorf("%w; nothing was copied", err)
	}
	if err := requireStopped(source); err != nil {
		return err
	}
	return tx.Commit(ctx)
}

type querier struct{ tx pgx.Tx }

func (q querier) QueryRow(ctx context.Context, query string, args ...any) store.Row {
	return q.tx.QueryRow(ctx, query, args...)
}

func requireStopped(source store.Driver) error {
	if !source.(interface{ Alone() bool }).Alone() {
		return errors.New("an engine has the SQLite file open; stop it first")
	}
	return nil
}

func sameTables(ctx context.Context, source, target store.Driver) ([]store.Table, error) {
	tables, err := store.New(source).Tables(ctx)
	if err != nil {
		return nil, err
	}
	theirs, err := store.New(target).Tables(ctx)
	if err == nil && !slices.EqualFunc(tables, theirs, func(a, b store.Table) bool { return a.Name == b.Name && slices.Equal(a.Columns, b.Columns) }) {
		err = errors.New("the databases differ in their tables whose names start with perdure_")
	}
	return tables, err
}

type copier struct {
	source store.Driver
	target pgx.Tx
	report func(Progress)
}

// requireUnused wants a table to be as its migrations left it.
func (c copier) requireUnused(ctx context.Context, table store.Table) error {
	rows := `SELECT FROM ` + pgx.Identifier{table.Name}.Sanitize()
	if table.Name == "perdure_namespaces" {
		rows += ` WHERE name <> 'default'`
	}
	var used bool
	if err := c.target.QueryRow(ctx, `SELECT EXISTS (`+rows+`)`).Scan(&used); err != nil || !used {
		return err
	}
	return errors.New("the PostgreSQL database is already in use")
}

// claim keeps engines out of an unused table, and empties it.
func (c copier) claim(ctx context.Context, table store.Table) error {
	name := pgx.Identifier{table.Name}.Sanitize()
	if _, err := c.target.Exec(ctx, `LOCK TABLE `+name+` IN EXCLUSIVE MODE`); err != nil {
		return err
	}
	if err := c.requireUnused(ctx, table); err != nil {
		return err
	}
	_, err := c.target.Exec(ctx, `DELETE FROM `+name)
	return err
}

func (c copier) copy(ctx context.Context, table store.Table) error {
	progress := Progress{Table: table.Name}
	var lastID int64
	next, stop := iter.Pull2(c.sourceRows(ctx, table))
	defer stop()
	_, err := c.target.CopyFrom(ctx, pgx.Identifier{table.Name}, table.Columns, pgx.CopyFromFunc(func() ([]any, error) {
		values, err, more := next()
		if more {
			c.count(&progress)
		}
		if len(values) > 0 && table.Columns[0] == "id" {
			id, _ := values[0].(int64)
			lastID = max(lastID, id)
		}
		return values, err
	}))
	if err != nil {
		return err
	}
	progress.Done = true
	c.report(progress)
	if lastID > 0 { // where the database numbers rows, it must go on from these
		const renumber = `SELECT setval(sequence, $2) FROM pg_get_serial_sequence($1, 'id') sequence WHERE sequence IS NOT NULL`
		if _, err := c.target.Exec(ctx, renumber, table.Name, lastID); err != nil {
			return err
		}
	}
	_, err = c.target.Exec(ctx, `ANALYZE `+pgx.Identifier{table.Name}.Sanitize())
	return err
}

func (c copier) sourceRows(ctx context.Context, table store.Table) iter.Seq2[[]any, error] {
	return func(yield func([]any, error) bool) {
		more := true
		err := c.source.Query(ctx, table.Select(), nil, func(row store.Row) (bool, error) {
			values, err := table.Values(row)
			more = err != nil || yield(values, nil)
			return more, err
		})
		if err != nil && more {
			yield(nil, err)
		}
	}
}

func (c copier) count(p *Progress) {
	if p.Rows++; p.Rows%reportEvery == 0 {
		c.report(*p)
	}
}
