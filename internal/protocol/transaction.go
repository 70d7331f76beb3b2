package protocol

import (
	"context"

	"github.com/perdure-dev/perdure/internal/history"
)

// Embedded is an engine in the caller's process, which can therefore write in the
// caller's transactions.
type Embedded interface {
	// In returns a Sender whose requests take effect if and only if tx commits.
	In(tx Tx) Sender
	// Transact commits a step's work together with its result, or finds that this
	// has been done. It waits out any outage, and fails only if it cannot be done.
	Transact(ctx context.Context, step TxStep) (Result, error)
}

// Tx is the application's transaction. Its errors match those of database/sql.
type Tx interface {
	Querier
	Commit(context.Context) error
	Rollback(context.Context) error
}

// A Querier runs statements in a transaction.
type Querier interface {
	QueryRow(ctx context.Context, query string, args ...any) Row
}

// A Row is one of a query's.
type Row interface {
	Scan(into ...any) error
}

// A StepAttempt names one attempt of one Step.
type StepAttempt struct {
	RunID        history.RunID
	Step, Number int
	Ancestor     history.RunID // that first took the Step, if its run is a fork
}

// A TxStep is an attempt whose work is SQL.
type TxStep struct {
	StepAttempt
	Begin func(context.Context) (Tx, error)
	// Work uses the transaction that Begin last returned. If its result is a failure,
	// it also returns the error that caused it.
	Work func() (Result, error)
	// Failed returns the result that stands for an error of the database.
	Failed func(error) Result
}
