package sqlite

import (
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"errors"
	"fmt"
)

// Connect returns the application's own handle on the file, for flow.SQL. Its
// commits are synced, and it enforces foreign keys. A transaction takes the write
// lock as it begins, in turn with the engine, unless it is read-only. The engine
// commits nothing meanwhile, so keep transactions short. A write outside a
// transaction takes no turn, and may find a busy engine's file locked.
//
// Do not open the file with another SQLite library in the same process, as the
// two would release each other's locks.
func (db DB) Connect() (*sql.DB, error) {
	path, err := ensureFile(db.Path)
	if err != nil {
		return nil, fmt.Errorf("opening database %q: %w", db.Path, err)
	}
	connector, err := newConnector(path, append([]string{"foreign_keys(ON)"}, durablePragmas...))
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(politeConnector{connector, path}), nil
}

type politeConnector struct {
	sqldriver.Connector
	path string
}

func (c politeConnector) Connect(ctx context.Context) (sqldriver.Conn, error) {
	conn, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return politeConn{conn.(fullConn), turnstileOf(c.path)}, nil
}

// fullConn is all that database/sql looks for in SQLite's connections.
type fullConn interface {
	sqldriver.Conn
	sqldriver.ConnBeginTx
	sqldriver.ConnPrepareContext
	sqldriver.ExecerContext
	sqldriver.QueryerContext
	sqldriver.SessionResetter
	sqldriver.Validator
}

// A politeConn begins to write by way of the turnstile.
type politeConn struct {
	fullConn
	turnstile turnstile
}

func (c politeConn) Close() error { return errors.Join(c.fullConn.Close(), c.turnstile.Close()) }

func (c politeConn) BeginTx(ctx context.Context, options sqldriver.TxOptions) (tx sqldriver.Tx, err error) {
	if options.ReadOnly {
		return c.fullConn.BeginTx(ctx, options)
	}
	err = inTurn(ctx, c.turnstile, func() (err error) {
		tx, err = c.fullConn.BeginTx(ctx, options)
		return err
	})
	return tx, err
}
