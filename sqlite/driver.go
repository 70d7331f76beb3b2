package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/semaphore"

	"github.com/perdure-dev/perdure/internal/store"
)

type driver struct {
	path             string
	poll             time.Duration
	maxLogSize       int64
	reading, writing *sql.DB
	reads            *semaphore.Weighted // each read holds one, and Close holds all
	statements       sync.Map            // SQL text to a *sql.Stmt for reading
	node             string
	slot             *flock.Flock
	turnstile        turnstile

	turn          chan struct{} // held while using what follows
	conn          *sql.Conn     // the one connection that writes
	rows          *store.RowWriter
	begin, commit *sql.Stmt
	commits       int
	trimmed       checkpoint // the last that waited for readers
	seen          int64      // SQLite's data version, as of the last look
}

const allReads = math.MaxInt64

func (*driver) Dialect() store.Dialect { return store.SQLite }

const folderSuffix = "-payloads"

func (d *driver) Folder() string { return d.path + folderSuffix }

func (d *driver) Query(ctx context.Context, query string, args []any, visit func(store.Row) (bool, error)) error {
	if !d.reads.TryAcquire(1) {
		return sql.ErrConnDone
	}
	defer d.reads.Release(1)
	rows, err := d.query(ctx, query, args)
	if err != nil {
		return err
	}
	defer rows.Close()
	for more := true; more && rows.Next(); {
		if more, err = visit(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

func (d *driver) query(ctx context.Context, query string, args []any) (*sql.Rows, error) {
	if strings.HasPrefix(query, store.OneOff) {
		return d.reading.QueryContext(ctx, query, args...)
	}
	statement, err := d.prepared(ctx, query)
	if err != nil {
		return nil, err
	}
	return statement.QueryContext(ctx, args...)
}

func (d *driver) prepared(ctx context.Context, query string) (*sql.Stmt, error) {
	if statement, ok := d.statements.Load(query); ok {
		return statement.(*sql.Stmt), nil
	}
	statement, err := d.reading.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	if first, raced := d.statements.LoadOrStore(query, statement); raced {
		return first.(*sql.Stmt), statement.Close()
	}
	return statement, nil
}

func (d *driver) Commit(ctx context.Context, writes []*store.Write) error {
	return d.transact(ctx, func(ctx context.Context) error {
		return store.Tx{Querier: querier{d.conn}}.CommitGuarded(ctx, store.SQLite, writes, func(writes []*store.Write) error {
			for _, w := range writes {
				if err := d.rows.Apply(ctx, w); err != nil {
					return err
				}
			}
			return nil
		})
	})
}

func (d *driver) Exec(ctx context.Context, statement string, args ...any) (rows int64, err error) {
	err = d.transact(ctx, func(ctx context.Context) error {
		result, err := d.conn.ExecContext(ctx, statement, args...)
		if err == nil {
			rows, err = result.RowsAffected()
		}
		return err
	})
	return rows, err
}

// Transact needs no lock of its own, as SQLite has one writer.
func (d *driver) Transact(ctx context.Context, _ string, work func(context.Context, store.Tx) error) error {
	return d.transact(ctx, func(ctx context.Context) error { return work(ctx, store.Tx{Querier: querier{d.conn}}) })
}

type querier struct{ conn *sql.Conn }

func (q querier) QueryRow(ctx context.Context, query string, args ...any) store.Row {
	return q.conn.QueryRowContext(ctx, query, args...)
}

func (d *driver) transact(ctx context.Context, write func(context.Context) error) error {
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := inTurn(ctx, d.turnstile, func() error { return run(d.begin) }); err != nil {
		return err
	}
	// A statement that can be cancelled costs the driver a goroutine.
	ctx = context.WithoutCancel(ctx)
	err := write(ctx)
	if err == nil {
		err = run(d.commit)
	}
	if err != nil {
		_, _ = d.conn.ExecContext(ctx, "ROLLBACK") // after some errors SQLite has already done so
		return err
	}
	if d.commits++; d.commits%commitsPerCheck == 0 {
		d.boundLog(ctx)
	}
	return nil
}

func run(statement *sql.Stmt) error {
	_, err := statement.Exec()
	return err
}

// Announce has nothing to do, as every commit changes the data version.
func (*driver) Announce(store.News) {}

func (d *driver) Watch(ctx context.Context, listener store.Listener) {
	if d.poll < 0 {
		return
	}
	ticker := time.NewTicker(d.poll)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if d.changedElsewhere(ctx) {
			listener.Hear(store.News{Anything: true, Workers: true})
		}
	}
}

// changedElsewhere asks the writing connection, because SQLite's data version
// then counts the commits of every connection but that one.
func (d *driver) changedElsewhere(ctx context.Context) bool {
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	case <-ctx.Done():
		return false
	}
	version, err := d.dataVersion(context.WithoutCancel(ctx))
	if err != nil || version == d.seen {
		return false
	}
	d.seen = version
	return true
}

func (d *driver) dataVersion(ctx context.Context) (version int64, err error) {
	err = d.conn.QueryRowContext(ctx, "PRAGMA data_version").Scan(&version)
	return version, err
}

// Close also undoes an open that failed part way.
func (d *driver) Close() (err error) {
	if d.reading != nil {
		err = d.closeReading()
	}
	if d.rows != nil {
		err = errors.Join(err, d.rows.Close())
	}
	for _, statement := range []*sql.Stmt{d.begin, d.commit} {
		if statement != nil {
			err = errors.Join(err, statement.Close())
		}
	}
	if d.conn != nil {
		err = errors.Join(err, d.conn.Close())
	}
	if d.writing != nil {
		err = errors.Join(err, d.writing.Close())
	}
	if d.turnstile != nil {
		err = errors.Join(err, d.turnstile.Close())
	}
	if d.slot != nil {
		err = errors.Join(err, d.slot.Close())
	}
	return err
}

// closeReading gives the reads under way some time to end. A pool does not
// wait for them, and they would keep the file open after Close has returned.
func (d *driver) closeReading() error {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
	defer cancel()
	if d.reads.Acquire(ctx, allReads) == nil {
		defer d.reads.Release(allReads)
	}
	return d.reading.Close()
}
