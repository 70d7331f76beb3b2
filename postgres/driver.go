package postgres

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/perdure-dev/perdure/internal/store"
)

// unprepared leaves nothing in a session, which a pooler may change at any time.
const unprepared = pgx.QueryExecModeCacheDescribe

// synced is an expression that has its transaction's commit wait for the disk. It
// leaves a stricter setting as it is.
const synced = `set_config('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on'), true)`

// These end the wait on a connection that has died without a word.
const (
	statementTimeout = 30 * time.Second
	commitTimeout    = 10 * time.Second
	slowestCommit    = 1 << 20 // bytes a second
)

type driver struct {
	node     string
	poll     time.Duration
	reading  *pgxpool.Pool
	own      *pgxpool.Pool // a connection for each commit and one to announce, so that none waits behind reads
	outbox   *store.Newsbox
	guarding chan struct{} // held by a commit that tries locks, which another of this node's would make it lose

	quietFor, relistenAfter time.Duration
}

func (*driver) Dialect() store.Dialect { return store.PostgreSQL }
func (d *driver) Node() string         { return d.node }

// Folder is none, as other nodes could not reach it.
func (*driver) Folder() string { return "" }

// Gone cannot tell, so a dead node's leases are left to expire.
func (*driver) Gone(string) bool { return false }

func (d *driver) Query(ctx context.Context, query string, args []any, visit func(store.Row) (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	rows, err := d.reading.Query(ctx, query, args...)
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

func (d *driver) Exec(ctx context.Context, statement string, args ...any) (changed int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	query := `WITH changed AS (` + statement + ` RETURNING 1) SELECT count(*), ` + synced + ` FROM changed`
	err = d.reading.QueryRow(ctx, query, args...).Scan(&changed, nil)
	return changed, err
}

// shortTransaction ends itself if this node freezes.
var shortTransaction = pgx.TxOptions{BeginQuery: `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '10s'; SELECT ` + synced}

func (d *driver) Transact(ctx context.Context, lock string, work func(context.Context, store.Tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, statementTimeout)
	defer cancel()
	return pgx.BeginTxFunc(ctx, d.reading, shortTransaction, func(tx pgx.Tx) error {
		if _, err := tx.Exec(ctx, `SELECT pg_advisory_xact_lock(hashtextextended(current_schema() || ' ' || $1, 0))`, lock); err != nil {
			return err
		}
		return work(ctx, store.Tx{Querier: pgxTx{tx}})
	})
}

func (d *driver) Commit(ctx context.Context, writes []*store.Write) error {
	guarded := store.IsGuarded(writes)
	if guarded {
		d.guarding <- struct{}{} // its holder has a timeout
		defer func() { <-d.guarding }()
	}
	size := 0
	for _, w := range writes {
		size += w.Size()
	}
	ctx, cancel := context.WithTimeout(ctx, commitTimeout+time.Duration(size/slowestCommit)*time.Second)
	defer cancel()
	var err error
	if guarded {
		err = pgx.BeginTxFunc(ctx, d.own, shortTransaction, func(tx pgx.Tx) error {
			return store.Tx{Querier: pgxTx{tx}}.CommitGuarded(ctx, store.PostgreSQL, writes, func(writes []*store.Write) error { return apply(ctx, tx.Conn(), writes) })
		})
	} else {
		err = d.own.AcquireFunc(ctx, func(conn *pgxpool.Conn) error { return apply(ctx, conn.Conn(), writes) })
	}
	if err != nil {
		d.Announce(store.News{Anything: true})
		return err
	}
	d.Announce(store.NewsOf(writes))
	return nil
}

// Begin is for filling a database that no engine uses yet.
func (d *driver) Begin(ctx context.Context) (pgx.Tx, error) {
	return d.own.BeginTx(ctx, pgx.TxOptions{BeginQuery: `BEGIN ISOLATION LEVEL READ COMMITTED; SELECT ` + synced})
}

func (d *driver) Close() error {
	d.own.Close()
	d.reading.Close()
	return nil
}
