package flow

import (
	"context"
	"fmt"

	"github.com/perdure-dev/perdure/flow/internal/replay"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Query declares a question that a workflow answers from its own state. It records
// nothing, and works on a run that has closed too, for as long as a worker has its code.
type Query[In, Out any] struct {
	Name string
}

// Handle makes the run answer with fn from now on. fn must only read the workflow's
// state: it cannot wait or take a step. A panic in it fails that query alone.
func (q Query[In, Out]) Handle(ctx *Context, fn func(In) (Out, error)) {
	ctx.execution.HandleQuery(q.Name, func(input history.Payload) protocol.Answer {
		in, err := decodeArguments[In](input)
		if err != nil {
			return replay.Refusal(protocol.WrongArguments, fmt.Sprintf("query %q: %v", q.Name, err))
		}
		result, _, _ := attempt(q.Name, func() (Out, error) { return fn(in) })
		return protocol.Answer{Result: result.Value, Failure: result.Failure}
	})
}

// Ask returns the answer of the workflow's current run, which has been shown every message
// that was accepted before. An error of the handler's is wrapped. With no worker to
// answer, the error is [ErrNoWorker] after 3 s or [ErrUnanswered] after 25 s.
func (q Query[In, Out]) Ask(ctx context.Context, client *Client, workflowID string, input In) (out Out, err error) {
	arguments, err := encodeArguments(input, "")
	if err != nil {
		return out, fmt.Errorf("query %q: %w", q.Name, err)
	}
	reply, err := client.engine.Query(ctx, protocol.QueryRequest{RunRef: protocol.RunRef{WorkflowID: workflowID}, Name: q.Name, Input: arguments})
	if err != nil {
		return out, err
	}
	answer, err := client.load(ctx, protocol.Result{Value: reply.Result, Failure: reply.Failure})
	switch {
	case err != nil:
	case answer.Failure != nil:
		err = causeOf(answer.Failure)
	default:
		out, err = decodeResult[Out](answer.Value)
	}
	if err != nil {
		return out, fmt.Errorf("query %q of workflow %q: %w", q.Name, workflowID, err)
	}
	return out, nil
}
