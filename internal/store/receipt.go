package store

import (
	"cmp"
	"context"
	"errors"

	"github.com/perdure-dev/perdure/internal/protocol"
)

// A receipt is the result of a transactional step's latest attempt, committed
// with that step's SQL. It outlasts the step, to turn away a worker that lost its
// lease and has yet to find out. A failure has one for the same reason.

// receiptKey is that of the run which first took the step, so that no fork commits it again.
func receiptKey(a protocol.StepAttempt) int64 { return cmp.Or(a.Ancestor, a.RunID).Key() }

// These are why a step cannot have a receipt.
var (
	ErrNoOpenRun = errors.New("the step's database has no such open run; it must be the engine's database")
	ErrCommitted = errors.New("the step's function committed the transaction itself")
)

// LimitIdling keeps a frozen node from holding a step that another has taken over.
func (tx Tx) LimitIdling(ctx context.Context, dialect Dialect) error {
	if dialect.limitIdling == "" {
		return nil
	}
	return tx.QueryRow(ctx, dialect.limitIdling).Scan(new(string))
}

// Reserve makes any other delivery of the step wait for this transaction. It
// returns the result, instead, if this attempt already has one.
func (tx Tx) Reserve(ctx context.Context, a protocol.StepAttempt) (*protocol.Result, error) {
	const reserve = `INSERT INTO perdure_receipts (run, step, attempt, failed)
		SELECT $4, $1, $2, 0 FROM perdure_runs WHERE id = $3 AND status = 'running'
		ON CONFLICT (run, step) DO UPDATE SET attempt = excluded.attempt, failed = 0, result = NULL
		WHERE perdure_receipts.failed = 1 AND perdure_receipts.attempt < excluded.attempt`
	if reserved, err := tx.exec(ctx, reserve, a.Step, a.Number, a.RunID.Key(), receiptKey(a)); reserved || err != nil {
		return nil, err
	}
	var result *protocol.Result
	switch found, err := tx.find(ctx, `SELECT result FROM perdure_receipts WHERE run = $1 AND step = $2`, []any{receiptKey(a), a.Step}, cborColumn[*protocol.Result]{&result}); {
	case err != nil:
		return nil, err
	case !found:
		return nil, ErrNoOpenRun
	case result == nil:
		return nil, ErrCommitted
	}
	return result, nil
}

// Record fills in the receipt that was reserved.
func (tx Tx) Record(ctx context.Context, a protocol.StepAttempt, result protocol.Result) error {
	failed := 0
	if result.Failure != nil {
		failed = 1
	}
	_, err := tx.exec(ctx, `UPDATE perdure_receipts SET failed = $1, result = $2 WHERE run = $3 AND step = $4`, failed, cborValue(&result), receiptKey(a), a.Step)
	return err
}
