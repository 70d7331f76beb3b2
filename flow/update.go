package flow

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/perdure-dev/perdure/flow/internal/replay"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Update declares a request that changes a workflow and has an outcome. Each is handled
// once, in order, by the current run or one that continues it.
type Update[In, Out any] struct {
	Name string
}

// Handle makes the run take such updates from now on, and any that are waiting. Each call
// of fn is a coroutine, which may take steps. Its error fails the update, not the run.
func (u Update[In, Out]) Handle(ctx *Context, fn func(*Context, In) (Out, error)) {
	u.handle(ctx, func(In) error { return nil }, fn, replay.CallerSite())
}

// HandleIf is Handle for the updates that validate returns no error for; the others are
// rejected. validate sees the state that fn would start from, and must only read it. It is
// not called on replay, so it can be changed freely.
func (u Update[In, Out]) HandleIf(ctx *Context, validate func(In) error, fn func(*Context, In) (Out, error)) {
	u.handle(ctx, validate, fn, replay.CallerSite())
}

func (u Update[In, Out]) handle(ctx *Context, validate func(In) error, fn func(*Context, In) (Out, error), site string) {
	ctx.execution.HandleUpdate(u.Name, replay.UpdateHandler{
		Validate: func(call *history.UpdateCall, position int64) *history.Failure {
			in, err := decodeArguments[In](call.Input)
			if err != nil {
				ctx.logUnreadable(protocol.UpdateMessage, u.Name, position, call.Input, inStep(u.Name, err))
			} else if _, err = protect(func() (None, error) { return None{}, validate(in) }); err == nil {
				return nil
			}
			return failureOf(err)
		},
		Apply: func(scope *replay.Scope, call *history.UpdateCall) protocol.Result {
			in, err := decodeArguments[In](ctx.execution.Value(call.Input))
			if err != nil {
				ctx.execution.Park(protocol.Fault{Reason: fmt.Sprintf("update %q was accepted, and no longer decodes: %v", u.Name, err), Site: site})
			}
			out, err := fn(ctx.in(scope), in)
			var result history.Payload
			if err == nil {
				result, _, err = encodeResult(out, u.Name)
			}
			if err != nil {
				return protocol.Result{Failure: failureOf(err)}
			}
			return protocol.Result{Value: result}
		},
	})
}

// FinishUpdates waits for the handlers that are running, and starts no more in this run.
// Call it before working out what to return, or to continue as new with.
func FinishUpdates(ctx *Context) { ctx.execution.FinishUpdates() }

// Call sends the update and waits for its outcome. One that did not succeed is an
// [*UpdateError].
//
// id makes it safe to repeat: the workflow applies the first, and gives every caller that
// outcome. If id is empty, one is made. An update that is on disk stays there if ctx ends.
func (u Update[In, Out]) Call(ctx context.Context, client *Client, workflowID, id string, input In) (out Out, err error) {
	id, status, err := u.send(ctx, client, workflowID, id, input, protocol.UpdateClosed)
	if err != nil {
		return out, err
	}
	return u.outcome(ctx, client, workflowID, id, status)
}

// Start is [Update.Call] that waits only until the update has been accepted or rejected.
// It returns the id, for [Update.Result].
func (u Update[In, Out]) Start(ctx context.Context, client *Client, workflowID, id string, input In) (string, error) {
	id, status, err := u.send(ctx, client, workflowID, id, input, protocol.UpdateAccepted)
	if err == nil && (status.Rejected || status.RunStatus != "") {
		_, err = u.outcome(ctx, client, workflowID, id, status)
	}
	return id, err
}

// Result waits for the outcome of the update with that id, however long ago it was sent.
func (u Update[In, Out]) Result(ctx context.Context, client *Client, workflowID, id string) (out Out, err error) {
	status, err := outlast(ctx, client.engine.AwaitUpdate, protocol.UpdateWait{WorkflowID: workflowID, ID: id, Until: protocol.UpdateClosed})
	if err != nil {
		return out, err
	}
	return u.outcome(ctx, client, workflowID, id, status)
}

func (u Update[In, Out]) send(ctx context.Context, client *Client, workflowID, id string, input In, until protocol.UpdateStage) (string, protocol.UpdateStatus, error) {
	if id == "" {
		id = rand.Text()
	}
	arguments, err := encodeArguments(input, "")
	if err != nil {
		return id, protocol.UpdateStatus{}, fmt.Errorf("update %q: %w", u.Name, err)
	}
	status, err := client.engine.Update(ctx, protocol.UpdateRequest{RunRef: protocol.RunRef{WorkflowID: workflowID}, ID: id, Name: u.Name, Input: arguments})
	if err == nil && status.Stage < until {
		status, err = outlast(ctx, client.engine.AwaitUpdate, protocol.UpdateWait{WorkflowID: workflowID, ID: id, Until: until})
	}
	return id, status, err
}

func (u Update[In, Out]) outcome(ctx context.Context, client *Client, workflowID, id string, status protocol.UpdateStatus) (out Out, err error) {
	loaded, err := outlast(ctx, client.load, protocol.Result{Value: status.Result, Failure: status.Failure})
	switch {
	case err != nil:
		return out, fmt.Errorf("reading the outcome of update %q: %w", u.Name, err)
	case status.Name != u.Name:
		return out, protocol.KeyMismatch.Errorf("update %q of workflow %q is a %q, not a %q", id, workflowID, status.Name, u.Name)
	case status.RunStatus != "":
		return out, &UpdateError{workflowID, u.Name, id, false, protocol.RunClosed.Errorf("%s", status.Failure.Message)}
	case status.Failure != nil:
		return out, &UpdateError{workflowID, u.Name, id, status.Rejected, causeOf(loaded.Failure)}
	}
	if out, err = decodeResult[Out](loaded.Value); err != nil {
		return out, fmt.Errorf("reading the result of update %q: %w", u.Name, err)
	}
	return out, nil
}

// UpdateError is the outcome of an update that did not succeed.
type UpdateError struct {
	WorkflowID string `json:"workflowId"`
	Name       string `json:"name"`
	ID         string `json:"id"`
	// Rejected means that its handler was never called.
	Rejected bool `json:"rejected"`
	// Err is the validator's or the handler's, or [ErrRunClosed] if the run ended first.
	Err error `json:"cause"`
}

func (e *UpdateError) Error() string {
	how := "failed"
	if e.Rejected {
		how = "was rejected"
	}
	return fmt.Sprintf("update %q of workflow %q %s: %v", e.Name, e.WorkflowID, how, e.Err)
}

// Unwrap returns the cause.
func (e *UpdateError) Unwrap() error { return e.Err }
