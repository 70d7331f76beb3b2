package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/perdure-dev/perdure/durable"
	"github.com/perdure-dev/perdure/flow/internal/worker"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Attempt describes one run of a step's or activity's function.
type Attempt struct {
	WorkflowID string
	RunID      string
	Name       string // of the step or activity
	// Number counts from 1. Running again after a crash is not a new attempt.
	Number int
	// IdempotencyKey is the same for every attempt of this call, and for no other
	// call. Give it to an outside system to have a repeat recognised.
	IdempotencyKey string
	// RootRunID is that of the first ancestor of a child, and otherwise RunID.
	RootRunID string
}

// AttemptOf returns the attempt that a step's or activity's context belongs to,
// and the zero Attempt for any other context.
func AttemptOf(ctx context.Context) Attempt {
	a, ok := worker.AttemptOf(ctx)
	if !ok {
		return Attempt{}
	}
	return Attempt{
		WorkflowID: a.WorkflowID, RunID: a.RunID.String(), Name: a.Name, Number: a.Number, IdempotencyKey: a.Key(), RootRunID: cmp.Or(a.Root, a.RunID).String(),
	}
}

// attempt runs a step's or activity's function. It returns what to record, the
// value as a replay would read it, and the error behind a failure.
func attempt[T any](name string, fn func() (T, error)) (protocol.Result, T, error) {
	value, err := protect(fn)
	if err != nil {
		return failedAttempt(err), value, err
	}
	payload, value, err := encodeResult(value, name)
	if err != nil { // running it again would repeat its effects and fail the same way
		return failedAttempt(NonRetryable(err)), value, err
	}
	return protocol.Result{Value: payload}, value, nil
}

func failedAttempt(err error) protocol.Result {
	result := protocol.Result{Failure: failureOf(err)}
	if hint := retryHintIn(err); hint != nil {
		result.RetryAfter = hint.after
	}
	return result
}

// protect turns a panic in fn into a [*PanicError].
func protect[T any](fn func() (T, error)) (value T, err error) {
	defer func() {
		thrown := recover()
		if thrown == nil {
			return
		}
		if _, refusal := durable.Encode(thrown); refusal != nil {
			thrown = errors.New(fmt.Sprint(thrown))
		}
		err = &PanicError{Value: thrown, Stack: string(debug.Stack())}
	}()
	return fn()
}
