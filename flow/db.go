package flow

import (
	"context"
	"database/sql"

	"github.com/perdure-dev/perdure/internal/protocol"
)

// A DB is the application's own way into the database of an embedded engine, so
// that one transaction can change the application's rows and a workflow. Tx is the
// type of its transactions.
type DB[Tx any] struct {
	client *Client
	begin  func(context.Context) (Tx, error)
	adapt  func(Tx) protocol.Tx
}

// SQL returns the DB for a handle on the database of the client's engine. For
// SQLite, the handle comes from sqlite.DB.Connect.
func SQL(client *Client, db *sql.DB) *DB[*sql.Tx] {
	begin := func(ctx context.Context) (*sql.Tx, error) { return db.BeginTx(ctx, nil) }
	return NewDB(client, begin, func(tx *sql.Tx) protocol.Tx { return sqlTx{tx} })
}

// NewDB is how package postgres makes a DB. Applications use [SQL] or postgres.PGX.
func NewDB[Tx any](client *Client, begin func(context.Context) (Tx, error), adapt func(Tx) protocol.Tx) *DB[Tx] {
	return &DB[Tx]{client, begin, adapt}
}

// In returns a Sender whose starts and signals happen if and only if tx commits.
//
// A refusal, such as [ErrNotFound] or a [*StartError], leaves tx as it was. After
// any other error, roll it back. Until tx ends, the runs that it touches cannot
// move, and on SQLite nor can any other; so use no [Client] in the meantime.
func (db *DB[Tx]) In(tx Tx) Sender { return inTx{db.client, db.adapt(tx)} }

// A Sender starts workflows and sends signals: a [*Client] at once, and what
// [DB.In] returns as part of a transaction.
type Sender interface {
	sender() (protocol.Sender, *Client, error)
}

func (c *Client) sender() (protocol.Sender, *Client, error) { return c.engine, c, nil }

type inTx struct {
	client *Client
	tx     protocol.Tx
}

func (t inTx) sender() (protocol.Sender, *Client, error) {
	engine, err := t.client.embedded()
	if err != nil {
		return nil, nil, err
	}
	return intercepted{sender: engine.In(t.tx), interceptors: t.client.interceptors}, t.client, nil
}

func (c *Client) embedded() (protocol.Embedded, error) {
	if engine, ok := c.plain.(protocol.Embedded); ok {
		return engine, nil
	}
	return nil, protocol.Invalid.Errorf("a transaction needs the client of an engine in this process; open one on the server's database")
}

type sqlTx struct{ tx *sql.Tx }

func (t sqlTx) QueryRow(ctx context.Context, query string, args ...any) protocol.Row {
	return t.tx.QueryRowContext(ctx, query, args...)
}

func (t sqlTx) Commit(context.Context) error   { return t.tx.Commit() }
func (t sqlTx) Rollback(context.Context) error { return t.tx.Rollback() }
