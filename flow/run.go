package flow

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/perdure-dev/perdure/internal/history"

	"github.com/perdure-dev/perdure/internal/protocol"
)

// RunRef names one run of a workflow.
type RunRef struct {
	WorkflowID string
	RunID      string
}

// parse takes an empty run id for the workflow's current run.
func (r RunRef) parse() (ref protocol.RunRef, err error) {
	if ref.WorkflowID = r.WorkflowID; r.RunID == "" {
		return ref, nil
	}
	if ref.RunID, err = history.ParseRunID(r.RunID); err != nil {
		return ref, protocol.Invalid.Errorf("%v", err)
	}
	return ref, nil
}

// Run is a handle on one run of a workflow that returns an Out.
type Run[Out any] struct {
	client *Client
	ref    protocol.RunRef
}

// WorkflowID returns the id that the workflow was started with.
func (r *Run[Out]) WorkflowID() string { return r.ref.WorkflowID }

// RunID returns the id that the engine gave the run.
func (r *Run[Out]) RunID() string { return r.ref.RunID.String() }

// Result waits until the run closes or ctx ends, through any outage of the
// database. If the workflow failed, the error is a [*RunError] that wraps the
// workflow's own. A run that is retried or continues as new gives the outcome of the last.
func (r *Run[Out]) Result(ctx context.Context) (out Out, err error) {
	outcome, err := r.await(ctx)
	if err != nil {
		return out, err
	}
	loaded, err := outlast(ctx, r.client.load, protocol.Result{Value: outcome.Result, Failure: outcome.Failure})
	switch {
	case err != nil:
	case outcome.Status != protocol.Completed:
		return out, &RunError{r.ref.WorkflowID, outcome.RunID.String(), Status(outcome.Status), causeOf(loaded.Failure)}
	default:
		out, err = decodeResult[Out](loaded.Value)
	}
	if err != nil {
		return *new(Out), fmt.Errorf("reading the result of workflow %q: %w", r.ref.WorkflowID, err)
	}
	return out, nil
}

func (r *Run[Out]) await(ctx context.Context) (protocol.Outcome, error) {
	for ref := r.ref; ; {
		outcome, err := outlast(ctx, r.client.engine.Await, ref)
		if ref.RunID = outcome.Next; ref.RunID.IsZero() {
			return outcome, err
		}
	}
}

// outlast repeats a wait through any outage.
func outlast[Request, Reply any](ctx context.Context, wait func(context.Context, Request) (Reply, error), request Request) (Reply, error) {
	const retryDelay = 250 * time.Millisecond
	for {
		reply, err := wait(ctx, request)
		if !errors.Is(err, protocol.Unavailable) {
			return reply, err
		}
		select {
		case <-time.After(retryDelay):
		case <-ctx.Done():
			return reply, fmt.Errorf("%w, while the %w", ctx.Err(), err)
		}
	}
}
