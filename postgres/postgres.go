// Package postgres keeps an engine's data in PostgreSQL. Any number of
// engines may share a database, directly or through a transaction-mode pooler.
//
//	engine, err := perdure.Open(ctx, perdure.Config{DB: postgres.URL("postgres://perdure@localhost/shop")})
//
// It needs PostgreSQL 14 or later. The tables' names start with perdure_. They go in the first schema of the
// search path, beside any that the application has there.
package postgres

import (
	"context"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/perdure-dev/perdure/internal/store"
)

// DB is a PostgreSQL database, for perdure.Config. It needs a URL or a Pool.
type DB struct {
	// URL is like postgres://user:password@host/database. It takes libpq's
	// parameters and variables, and those of [pgxpool.ParseConfig].
	URL string
	// Pool is the application's own. The engine opens up to eight connections with its
	// settings and hooks, and takes none from it, so neither can starve the other. Its
	// tracer is not shown the engine's group commits.
	Pool *pgxpool.Pool
	// Poll is how often the engine looks for other nodes' work while notifications
	// do not arrive, as behind a pooler: every 100 ms if zero. If negative it
	// neither looks nor listens, which suits a database that has only this engine.
	Poll time.Duration
}

// URL returns the database at a URL, with the default settings.
func URL(url string) DB { return DB{URL: url} }

// Pool returns the database of the application's pool, with the default settings.
func Pool(pool *pgxpool.Pool) DB { return DB{Pool: pool} }

// Open is how perdure.Open reaches the database. Applications do not call it.
func (db DB) Open(ctx context.Context) (store.Driver, error) {
	d, err := open(ctx, db)
	if err != nil {
		return nil, fmt.Errorf("opening PostgreSQL: %w", err)
	}
	return d, nil
}
