package flow

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/perdure-dev/perdure/internal/protocol"
)

// RunRef names one run of a workflow.
type RunRef struct {
	WorkflowID string
	RunID      string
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
func (r *Run[Out]) Result(ctx context.Context) (Out, error) {
	var zero Out
	outcome, err := r.await(ctx)
	if err != nil {
		return zero, err
	}
	if outcome.Status != protocol.Completed {
		return zero, runError(r.ref.WorkflowID, outcome)
	}
	out, err := decodeResult[Out](outcome.Result)
	if err != nil {
		return zero, fmt.Errorf("reading the result of workflow %q: %w", r.ref.WorkflowID, err)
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

func runError(workflowID string, outcome protocol.Outcome) *RunError {
	return &RunError{WorkflowID: workflowID, RunID: outcome.RunID.String(), Status: Status(outcome.Status), Err: causeOf(outcome.Failure)}
}
