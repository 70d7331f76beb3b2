package engine

import (
	"context"
	"database/sql"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

// maxMishaps is how often a step's work is done again, uncounted, before what
// keeps going wrong is taken to be its own fault.
const maxMishaps = 10

// A try is what came of one transaction of a step.
type try struct {
	protocol.Result // unless it stands, a failure
	cause           error
	verdict         verdict
}

type verdict uint8

const (
	stands verdict = iota // the result is committed
	failed                // the work is at fault, and has been rolled back
	mishap                // the work was begun, and the database seems at fault
	outage                // the work was not begun
)

// Transact implements [protocol.Embedded].
func (n *Namespace) Transact(ctx context.Context, step protocol.TxStep) (protocol.Result, error) {
	delay, mishaps, recordingFailure := 10*time.Millisecond, 0, false
	for {
		t := n.transact(ctx, step)
		if t.verdict == mishap {
			mishaps++
		}
		switch {
		case t.verdict == stands:
			return t.Result, nil
		case ctx.Err() != nil:
			return t.Result, ctx.Err()
		case recordingFailure && t.verdict == failed:
			return t.Result, t.cause
		case !recordingFailure && (t.verdict == failed || mishaps == maxMishaps):
			// Its transaction also finds a result whose commit went unconfirmed.
			recordingFailure, step.Work = true, func() (protocol.Result, error) { return t.Result, nil }
		default:
			if delay = min(2*delay, retryDelay); delay == retryDelay {
				n.engine.log.Warn("a step's transaction failed; trying again", "run_id", step.RunID.String(), "step", step.Step, "error", t.cause)
			}
			sleep(ctx, rand.N(delay))
		}
	}
}

func (n *Namespace) transact(ctx context.Context, step protocol.TxStep) try {
	e := n.engine
	failure := func(err error, unlessLasting verdict) try {
		if store.IsLasting(err) {
			unlessLasting = failed
		}
		return try{step.Failed(err), err, unlessLasting}
	}
	if err := e.Admit(admission.Finishing); err != nil {
		return try{cause: err, verdict: outage}
	}
	begun, err := step.Begin(ctx)
	if err != nil {
		return try{cause: err, verdict: outage}
	}
	defer func() { _ = begun.Rollback(ctx) }() // also if the work exits its goroutine
	tx := store.Tx{Querier: begun}
	if err := tx.LimitIdling(ctx, e.store.Dialect()); err != nil {
		return failure(err, outage)
	}
	if earlier, err := tx.Reserve(ctx, step.StepAttempt); err != nil {
		return failure(err, outage)
	} else if earlier != nil {
		return try{Result: *earlier}
	}
	result, err := step.Work()
	if err != nil {
		return try{result, err, blame(err, begun.Rollback(ctx))}
	}
	// Once the work is committed, it is too late to find that its result cannot be recorded.
	if err := e.payloads.Fits(ctx, n.name, result.Value); errors.Is(err, protocol.TooLarge) {
		return failure(err, failed)
	}
	if err = tx.Record(ctx, step.StepAttempt, result); err == nil {
		err = begun.Commit(ctx)
	}
	if err != nil {
		return failure(err, mishap)
	}
	return try{Result: result}
}

// blame takes a rollback that fails for a lost connection, unless the work's own
// deadline is what closed it.
func blame(err, rollback error) verdict {
	ownFault := store.IsLasting(err) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled)
	if store.IsPassing(err) || rollback != nil && !errors.Is(rollback, sql.ErrTxDone) && !ownFault {
		return mishap
	}
	return failed
}
