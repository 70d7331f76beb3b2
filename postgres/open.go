package postgres

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

const (
	connectTimeout = 5 * time.Second
	// maxBorrowedReaders bounds the pool that is modelled on the application's.
	maxBorrowedReaders = 4
)

func open(ctx context.Context, db DB) (_ *driver, err error) {
	config, err := db.config()
	if err != nil {
		return nil, err
	}
	if err := migrate(ctx, config); err != nil {
		return nil, explain(err)
	}
	d := &driver{
		node: rand.Text(), poll: cmp.Or(db.Poll, 100*time.Millisecond), outbox: store.NewNewsbox(), guarding: make(chan struct{}, 1),
		quietFor: quietFor, relistenAfter: sweepEvery,
	}
	own := config.Copy()
	own.MinConns, own.MinIdleConns, own.MaxConns = 0, 0, 3
	if d.own, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), own); err != nil {
		return nil, err
	}
	if d.reading, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config); err != nil {
		d.own.Close()
		return nil, err
	}
	if err := d.checkPrivileges(ctx); err != nil {
		return nil, errors.Join(explain(err), d.Close())
	}
	return d, nil
}

func (db DB) config() (config *pgxpool.Config, err error) {
	switch url := strings.TrimSpace(db.URL); {
	case (url == "") == (db.Pool == nil):
		return nil, errors.New("give either a URL or a pool")
	case db.Pool != nil:
		config = db.Pool.Config()
		config.MinConns, config.MinIdleConns, config.MaxConns = 0, 0, min(config.MaxConns, maxBorrowedReaders)
	default:
		if config, err = parse(url); err != nil {
			return nil, err
		}
	}
	config.PingTimeout = cmp.Or(config.PingTimeout, connectTimeout)
	conn := config.ConnConfig
	conn.ConnectTimeout, conn.OnNotification, conn.DefaultQueryExecMode = cmp.Or(conn.ConnectTimeout, connectTimeout), nil, unprepared
	conn.DescriptionCacheCapacity = max(conn.DescriptionCacheCapacity, 128)
	return config, nil
}

// checkPrivileges finds now what would otherwise fail every commit.
func (d *driver) checkPrivileges(ctx context.Context) error {
	const query = `SELECT format('the user %I lacks %s on the table %I', current_user, privilege, relname)
		FROM pg_class, unnest('{SELECT,INSERT,UPDATE,DELETE}'::text[]) privilege
		WHERE relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
			AND relkind = 'r' AND starts_with(relname, 'perdure_') AND relname <> $1 AND NOT has_table_privilege(oid, privilege)
		UNION ALL SELECT 'it is read-only, or a standby' WHERE current_setting('transaction_read_only')::boolean
		UNION ALL SELECT 'it is version ' || current_setting('server_version') || ', and 14 or later is needed'
			WHERE current_setting('server_version_num')::int < 140000
		LIMIT 1`
	var problem string
	if err := d.own.QueryRow(ctx, query, store.VersionTable).Scan(&problem); !errors.Is(err, pgx.ErrNoRows) {
		return cmp.Or(err, errors.New(problem))
	}
	return d.Commit(ctx, nil)
}

// A briefError says one thing where pgx lists each address and TLS mode it tried.
type briefError struct {
	error
	message string
}

func (e briefError) Error() string { return e.message }
func (e briefError) Unwrap() error { return e.error }

func explain(err error) error {
	const insufficientPrivilege = "42501"
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	failure, unconnected := errors.AsType[*pgconn.ConnectError](err)
	switch {
	case unconnected && store.IsPassing(err): // starting up, shutting down or full
		return briefError{protocol.Unavailable, refusal.Message}
	case unconnected && refused:
		return briefError{err, refusal.Message}
	case unconnected:
		lines := strings.Split(failure.Unwrap().Error(), "\n")
		return briefError{protocol.Unavailable, "the server cannot be reached: " + strings.TrimSpace(lines[len(lines)-1])}
	case refused && refusal.Code == insufficientPrivilege:
		return fmt.Errorf("%w; the user must own Perdure's tables or be granted them", briefError{err, refusal.Message})
	}
	return err
}
