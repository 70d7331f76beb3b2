package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/perdure-dev/perdure/flow/internal/replay"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// resultKey is the step key of an error about a workflow's own result.
const resultKey = "$$workflow-result$$"

// Workflow declares a workflow that takes an In and returns an Out. Use [None]
// for either that it lacks.
type Workflow[In, Out any] struct {
	// Name is recorded with each run, so it must not change while any is open.
	Name string
	// Queue is where its runs wait for a worker: "default" if empty.
	Queue string
	// Compensation says how what was given to [OnFailure] is run.
	Compensation Compensation

	options *Options
}

// Handle makes the worker run this workflow with fn. An error that fn returns
// fails the run. Call it before [Worker.Run], which reports any mistake in it.
//
// takes, if there are any, are all the signals, queries, updates and streams that fn
// uses. A sender of any other gets [ErrUnknownName], and one of the wrong kind or
// number of arguments gets [ErrWrongArguments].
func (wf Workflow[In, Out]) Handle(w *Worker, fn func(*Context, In) (Out, error), takes ...Declaration) {
	if !admit[In, Out](w, "workflow", wf.Name, wf.Queue, fn == nil) {
		return
	}
	if contract, err := contractOf(wf.Name, takes); err != nil {
		w.mistakes = append(w.mistakes, fmt.Errorf("workflow %q: %w", wf.Name, err))
	} else if len(takes) > 0 {
		w.config.Contracts = append(w.config.Contracts, contract)
	}
	site := replay.FunctionSite(fn)
	w.config.Definitions = append(w.config.Definitions, protocol.Definition{Workflow: wf.Name, Fingerprint: fingerprint[In, Out]()})
	w.config.Workflows[wf.Name] = replay.Workflow{Site: site, Main: func(x *replay.Execution, input history.Payload) protocol.Command {
		in, err := decodeArguments[In](input)
		if err != nil {
			x.Park(protocol.Fault{Reason: "the run's input does not decode: " + err.Error(), Site: site})
		}
		ctx := &Context{&runState{execution: x, client: w.client, base: w.config.Logger, saga: saga{Compensation: wf.Compensation}}, x.Root()}
		out, err := fn(ctx, in)
		if next, continues := errors.AsType[*continuation](err); continues {
			return next.end(x)
		}
		var result history.Payload
		if err == nil {
			result, _, err = encodeResult(out, resultKey)
		}
		if err != nil {
			return unwind(ctx, err)
		}
		return &protocol.CompleteWorkflow{Result: result}
	}}
}

// unwind ends a run whose code has returned an error.
func unwind(ctx *Context, err error) protocol.Command {
	cancelled := ctx.Err() != nil && errors.Is(err, context.Canceled)
	ctx.execution.Drain(byWorkflow("the workflow failed"))
	if undone := Compensate(ctx); undone != nil {
		err = NonRetryable(&CompensationError{err, undone}) // another run would do again what was not undone
	} else if cancelled {
		return &protocol.CancelWorkflow{}
	}
	return &protocol.FailWorkflow{Failure: *failureOf(err)}
}

// Start begins a run under the id, and returns once that is on disk. No worker
// needs to be running.
//
// It is safe to repeat: the same id with an equal input returns the run that has
// it, open or closed. Another input or workflow under that id is a [*StartError].
func (wf Workflow[In, Out]) Start(ctx context.Context, via Sender, id string, input In) (*Run[Out], error) {
	request, err := wf.startRequest(id, input)
	if err != nil {
		return nil, err
	}
	return start[Out](ctx, via, request)
}

func start[Out any](ctx context.Context, via Sender, request protocol.StartRequest) (*Run[Out], error) {
	sender, client, err := via.sender()
	if err != nil {
		return nil, err
	}
	reply, err := sender.Start(ctx, request)
	if err != nil {
		return nil, startError(request.WorkflowID, err)
	}
	return &Run[Out]{client, protocol.RunRef{WorkflowID: request.WorkflowID, RunID: reply.RunID}}, nil
}

func (wf Workflow[In, Out]) startRequest(id string, input In) (protocol.StartRequest, error) {
	request, err := wf.prepare(id, input, nil)
	request.Queue = cmp.Or(request.Queue, protocol.DefaultQueue)
	return request, err
}

func startError(id string, err error) error {
	if errors.Is(err, protocol.StartMismatch) {
		return &StartError{Code: StartRequestMismatch, WorkflowID: id, Err: err}
	}
	return err
}

// Result waits for the workflow with that id, whoever started it, as
// [Run.Result] does.
func (Workflow[In, Out]) Result(ctx context.Context, client *Client, id string) (Out, error) {
	run := Run[Out]{client, protocol.RunRef{WorkflowID: id}}
	return run.Result(ctx)
}
