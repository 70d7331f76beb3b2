package flow

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/perdure-dev/perdure/flow/internal/replay"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// CallOptions adjust a call of an [Operation].
type CallOptions struct {
	// Key makes any later call with it and an equal input the same call. Workflow code needs none for its own replays.
	Key string
	// WorkflowID is the one to start or to send to, if the operation leaves that to its caller.
	WorkflowID string
	// Timeout can only shorten the operation's.
	Timeout time.Duration
}

// With returns the same operation, to be called with these options.
func (op Operation[In, Out]) With(options CallOptions) Operation[In, Out] {
	op.options = options
	return op
}

func (o CallOptions) stored() history.CallOptions {
	return history.CallOptions{WorkflowID: o.WorkflowID, Timeout: o.Timeout}
}

// A CallOutcome is why a call gave no result.
type CallOutcome string

// The first three follow a call that was accepted. After any other, nothing was done.
const (
	CallFailed    CallOutcome = "handler_failed"
	CallTimedOut  CallOutcome = "timed_out"
	CallCancelled CallOutcome = "cancelled"

	CallNotFound  CallOutcome = "rejected_not_found"
	CallForbidden CallOutcome = "rejected_forbidden"
	// CallInvalid means that its options do not fit the operation, or that its key was used with another input.
	CallInvalid     CallOutcome = "rejected_invalid"
	CallThrottled   CallOutcome = "rejected_throttled"
	CallCrowded     CallOutcome = "rejected_concurrency_limited"
	CallCircuitOpen CallOutcome = "rejected_circuit_open"
)

// A ServiceError is a call that gave no result.
type ServiceError struct {
	Operation string      `json:"operation"` // as endpoint/service/operation
	CallID    string      `json:"callId"`
	Outcome   CallOutcome `json:"outcome"`
	Err       error       `json:"cause"` // what the handler returned, or why it was stopped or never ran
}

func (e *ServiceError) Error() string {
	return fmt.Sprintf("calling %s (%s): %v", e.Operation, e.Outcome, e.Err)
}

// Unwrap returns the cause.
func (e *ServiceError) Unwrap() error { return e.Err }

// Call has the operation served exactly once, and waits for its result. Its error is a [*ServiceError].
func (op Operation[In, Out]) Call(ctx *Context, input In) (Out, error) {
	return startCall(ctx, op, input, history.UntilCompleted, replay.CallerSite(), callResult[Out]).Get(ctx)
}

// Go starts a call without waiting for it. Cancelling the future cancels the handler, which may still give its result.
func (op Operation[In, Out]) Go(ctx *Context, input In) *Future[Out] {
	return startCall(ctx, op, input, history.UntilCompleted, replay.CallerSite(), callResult[Out])
}

// Detach waits only until the call is accepted, and returns its id.
func (op Operation[In, Out]) Detach(ctx *Context, input In) (callID string, _ error) {
	return startCall(ctx, op, input, history.UntilAccepted, replay.CallerSite(), func(ctx *Context, step *replay.Step) (string, error) {
		if started, ok := step.Outcome.Body.(*history.ServiceCallStarted); ok {
			return started.ID, nil
		}
		return "", callError(ctx, step)
	}).Get(ctx)
}

func startCall[In, Out, T any](ctx *Context, op Operation[In, Out], input In, until, site string, read func(*Context, *replay.Step) (T, error)) *Future[T] {
	arguments, err := encodeArguments(input, op.Name)
	if err != nil {
		return failedFuture[T](ctx, &ServiceError{Operation: op.ref().String(), Outcome: CallInvalid, Err: err})
	}
	command := &protocol.CallService{ServiceCallStarted: history.ServiceCallStarted{
		CallRef: history.CallRef{Operation: op.ref(), Namespace: op.Service.Namespace, Key: op.options.Key, WaitFor: until, Site: site},
		Input:   arguments, Options: op.options.stored(),
	}}
	checked := command.Request()
	if checked.Key = cmp.Or(checked.Key, "to come"); checked.Check() != nil { // or a bad key or id, which may be data, would park the run
		return failedFuture[T](ctx, &ServiceError{Operation: op.ref().String(), Outcome: CallInvalid, Err: checked.Check()})
	}
	return futureOf(ctx.execution.Call(ctx.scope, command), read)
}

func callResult[Out any](ctx *Context, step *replay.Step) (out Out, err error) {
	completed, ok := step.Outcome.Body.(*history.ServiceCallCompleted)
	if !ok {
		return out, callError(ctx, step)
	}
	if out, err = decodeResult[Out](ctx.execution.Value(completed.Result)); err != nil {
		ctx.parkAt(step, "the operation's result does not decode: "+err.Error())
	}
	return out, nil
}

func callError(ctx *Context, step *replay.Step) error {
	f := step.Outcome.Body.(interface{ Unsuccessful() *history.CallFailure }).Unsuccessful()
	cause, err := ctx.errorOf(f.Failure)
	if err != nil {
		ctx.parkAt(step, "the operation's error does not decode: "+err.Error())
	}
	return &ServiceError{f.Operation.String(), f.ID, CallOutcome(f.Outcome), cause}
}

// Start makes a call from outside any workflow, and returns once it is on disk. With a [CallOptions] key it is safe to repeat.
func (op Operation[In, Out]) Start(ctx context.Context, client *Client, input In) (*ServiceCall[Out], error) {
	arguments, err := encodeArguments(input, op.Name)
	if err != nil {
		return nil, &ServiceError{Operation: op.ref().String(), Outcome: CallInvalid, Err: err}
	}
	call, err := client.engine.Call(ctx, protocol.CallRequest{
		Operation: op.ref(), Namespace: op.Service.Namespace, Key: cmp.Or(op.options.Key, rand.Text()), Input: arguments, Options: op.options.stored(),
	})
	if err != nil {
		return nil, err
	} else if call.Outcome.Rejected() {
		return nil, &ServiceError{Operation: op.ref().String(), Outcome: CallOutcome(call.Outcome), Err: causeOf(call.Failure)}
	}
	return op.Find(client, call.ID), nil
}

// Find returns a handle on the call with that id.
func (op Operation[In, Out]) Find(client *Client, callID string) *ServiceCall[Out] {
	return &ServiceCall[Out]{client, protocol.CallLookup{Operation: op.ref(), Namespace: op.Service.Namespace, ID: callID}}
}

// A ServiceCall is a handle on one call of an operation that returns an Out.
type ServiceCall[Out any] struct {
	client *Client
	lookup protocol.CallLookup
}

// ID returns the call's, which is also the workflow id of the run that serves it.
func (c *ServiceCall[Out]) ID() string { return c.lookup.ID }

// Result waits until the call ends or ctx does, through any outage. If it gave no result, the error is a [*ServiceError].
func (c *ServiceCall[Out]) Result(ctx context.Context) (out Out, _ error) {
	lookup := c.lookup
	lookup.Wait = true
	call, err := outlast(ctx, c.client.engine.DescribeCall, lookup)
	if err != nil {
		return out, err
	}
	loaded, err := outlast(ctx, c.client.load, protocol.Result{Value: call.Result, Failure: call.Failure})
	if err != nil {
		return out, err
	} else if loaded.Failure != nil {
		return out, &ServiceError{lookup.Operation.String(), call.ID, CallOutcome(call.Outcome), causeOf(loaded.Failure)}
	}
	return decodeResult[Out](loaded.Value)
}

// Cancel asks the handler to stop. It is [ErrInapplicable] if the operation does not allow that.
func (c *ServiceCall[Out]) Cancel(ctx context.Context, reason string) error {
	lookup := c.lookup
	lookup.Reason = reason
	_, err := c.client.engine.CancelCall(ctx, lookup)
	return err
}
