package flow

import (
	"errors"

	"github.com/perdure-dev/perdure/flow/internal/replay"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Child is the future of a child workflow.
type Child[Out any] struct {
	*Future[Out]
	step *replay.Step // nil if it could not be started
}

// WorkflowID returns the child's id, or none if it could not be asked for.
func (c *Child[Out]) WorkflowID() string {
	if c.step == nil {
		return ""
	}
	return c.step.Child.WorkflowID
}

// RunID waits for the child to start, and returns the id of its first run.
func (c *Child[Out]) RunID(ctx *Context) (string, error) {
	if c.step != nil {
		if ctx.execution.Wait(&c.step.Begun); !c.step.Child.RunID.IsZero() {
			return c.step.Child.RunID.String(), nil
		}
	}
	return "", c.Wait(ctx)
}

// Call runs the workflow as a child, on the parent's queue unless it declares one, and
// waits for it. Its error is a [*RunError], or a [*StartError] if it never ran.
func (wf Workflow[In, Out]) Call(ctx *Context, input In) (Out, error) {
	return wf.child(ctx, history.Child, wf.settings().ChildID, input, replay.CallerSite()).Get(ctx)
}

// Go starts the workflow as a child without waiting for it.
func (wf Workflow[In, Out]) Go(ctx *Context, input In) *Child[Out] {
	return wf.child(ctx, history.Child, wf.settings().ChildID, input, replay.CallerSite())
}

// Detach is [Workflow.Start] for workflow code. The new run owes this one nothing but
// its context. If id is empty, one is made.
func (wf Workflow[In, Out]) Detach(ctx *Context, id string, input In) (RunRef, error) {
	started := wf.child(ctx, history.Detached, id, input, replay.CallerSite())
	run, err := started.RunID(ctx)
	return RunRef{started.WorkflowID(), run}, err
}

// Join is [Workflow.Result] for workflow code. Its error is a [*JoinError].
func (wf Workflow[In, Out]) Join(ctx *Context, id string) (Out, error) {
	return wf.join(ctx, id, replay.CallerSite()).Get(ctx)
}

// GoJoin starts a [Workflow.Join] without waiting for it.
func (wf Workflow[In, Out]) GoJoin(ctx *Context, id string) *Future[Out] {
	return wf.join(ctx, id, replay.CallerSite())
}

func (wf Workflow[In, Out]) join(ctx *Context, id, site string) *Future[Out] {
	if id == ctx.WorkflowID() {
		return failedFuture[Out](ctx, &JoinError{WorkflowID: id, Err: errors.New("a workflow cannot wait for itself")})
	}
	command := &protocol.StartChild{ChildWorkflowScheduled: history.ChildWorkflowScheduled{
		ChildRef: history.ChildRef{Workflow: wf.Name, WorkflowID: id, Relation: history.Joined}, Site: site,
	}}
	return futureOf(ctx.execution.Workflow(ctx.scope, command), childOutcome[Out])
}

func (wf Workflow[In, Out]) child(ctx *Context, relation history.Relation, id string, input In, site string) *Child[Out] {
	start, err := wf.prepare(id, input, ctx.execution.Started.Terms.Context)
	if err != nil {
		return &Child[Out]{Future: failedFuture[Out](ctx, err)}
	}
	command := &protocol.StartChild{ChildWorkflowScheduled: history.ChildWorkflowScheduled{
		ChildRef: history.ChildRef{Workflow: wf.Name, WorkflowID: id, Relation: relation},
		Queue:    wf.Queue, Input: start.Input, Terms: start.Terms, Tags: start.Tags, Site: site,
	}}
	if relation == history.Child {
		command.OnClose = history.ClosePolicy(wf.settings().OnParentClose)
	}
	step := ctx.execution.Workflow(ctx.scope, command)
	return &Child[Out]{futureOf(step, childOutcome[Out]), step}
}

func childOutcome[Out any](ctx *Context, step *replay.Step) (out Out, err error) {
	if event, ok := step.Outcome.Body.(*history.ChildRunCompleted); ok {
		if out, err = decodeResult[Out](ctx.execution.Value(event.Result)); err != nil {
			ctx.parkAt(step, "the other workflow's result does not decode: "+err.Error())
		}
		return out, nil
	}
	f := step.Outcome.Body.(interface{ Failed() *history.ChildFailure }).Failed()
	cause, err := ctx.errorOf(f.Failure)
	switch {
	case err != nil:
		ctx.parkAt(step, "the other workflow's error does not decode: "+err.Error())
	case f.Relation == history.Joined && f.RunID.IsZero():
		return out, &JoinError{WorkflowID: f.WorkflowID, Err: ErrNotFound}
	case f.Relation == history.Joined:
		return out, &JoinError{f.WorkflowID, f.RunID.String(), Status(f.Status), cause}
	case f.RunID.IsZero():
		return out, &StartError{StartRequestMismatch, f.WorkflowID, cause}
	}
	return out, &RunError{f.WorkflowID, f.RunID.String(), Status(f.Status), cause}
}
