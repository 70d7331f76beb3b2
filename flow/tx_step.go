package flow

import (
	"context"
	"errors"

	"github.com/perdure-dev/perdure/flow/internal/replay"
	"github.com/perdure-dev/perdure/flow/internal/worker"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// TxStep is a [Step] whose SQL takes effect exactly once, because its result is
// committed in the same transaction. If fn fails, the transaction is rolled back.
//
// fn must neither commit nor roll back, and should do nothing but SQL. It is called
// up to ten times in one attempt while the database is at fault, as in a deadlock or
// a lost connection. PostgreSQL ends the transaction after 10 s with no statement.
func TxStep[Tx, T any](ctx *Context, name string, db *DB[Tx], fn func(context.Context, Tx) (T, error), options ...StepOption) (T, error) {
	site := replay.CallerSite()
	var engine protocol.Embedded
	if isReader := ctx.execution.ReadAhead != nil; !isReader { // which runs no step, and may have no database
		var err error
		if engine, err = db.client.embedded(); err != nil {
			ctx.execution.Park(protocol.Fault{Reason: err.Error(), Site: site})
		}
	}
	work := func(ctx context.Context) protocol.Result {
		var tx Tx
		a, _ := worker.AttemptOf(ctx)
		result, err := engine.Transact(ctx, protocol.TxStep{
			StepAttempt: protocol.StepAttempt{RunID: a.RunID, Step: a.Step, Number: a.Number, Ancestor: a.Owner},
			Begin: func(ctx context.Context) (_ protocol.Tx, err error) {
				tx, err = db.begin(ctx)
				return db.adapt(tx), err
			},
			Work: func() (protocol.Result, error) {
				result, _, cause := attempt(name, func() (T, error) { return fn(ctx, tx) })
				return result, cause
			},
			Failed: func(err error) protocol.Result {
				if errors.Is(err, ErrTooLarge) { // another attempt would end the same way
					err = NonRetryable(err)
				}
				return failedAttempt(err)
			},
		})
		if err != nil {
			return failedAttempt(NonRetryable(err))
		}
		return result
	}
	// Its number must be on record first, or changed code could take its result for another step's.
	return futureOf(ctx.execution.RecordedStep(ctx.scope, stepCommand(name, options, site), work), activityOutcome[T]).Get(ctx)
}
