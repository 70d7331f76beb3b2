package flow

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/perdure-dev/perdure/flow/internal/replay"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Signal declares a message to a workflow that carries a T. Signals of one name
// are received once each, in the order they were accepted, and wait in the workflow
// until then, even if it continues as new.
type Signal[T any] struct {
	Name string
}

// Send delivers the signal to the workflow with that id, and returns once it is
// on disk. A run that has closed refuses it with [ErrRunClosed].
func (s Signal[T]) Send(ctx context.Context, via Sender, workflowID string, value T) (RunRef, error) {
	return s.With(value).send(ctx, via, workflowID, nil)
}

// SendOnce is Send made safe to repeat: a workflow id drops any signal whose key it
// has seen before, in any of its runs.
func (s Signal[T]) SendOnce(ctx context.Context, via Sender, workflowID, key string, value T) (RunRef, error) {
	return s.With(value).Once(key).send(ctx, via, workflowID, nil)
}

// SendFrom is Send for workflow code, and delivers the signal exactly once. It is not
// cancelled once it has begun.
func (s Signal[T]) SendFrom(ctx *Context, workflowID string, value T) (RunRef, error) {
	signal := s.With(value)
	if signal.err != nil {
		return RunRef{}, signal.err
	}
	delivered, err := ctx.send(history.MessageSent{To: workflowID, Name: s.Name, Input: signal.input, Site: replay.CallerSite()})
	return RunRef{workflowID, delivered.RunID.Text()}, err
}

// A SignalValue is a [Signal] and its value, for [Workflow.SignalWithStart].
type SignalValue struct {
	name, key string
	input     history.Payload
	err       error
}

// With returns the signal with this value.
func (s Signal[T]) With(value T) SignalValue {
	input, err := encodeArguments(value, "")
	if err != nil {
		err = fmt.Errorf("signal %q: %w", s.Name, err)
	}
	return SignalValue{name: s.Name, input: input, err: err}
}

// Once gives it a key, as [Signal.SendOnce] does.
func (v SignalValue) Once(key string) SignalValue {
	v.key, v.err = key, cmp.Or(v.err, protocol.CheckName("signal key", key))
	return v
}

func (v SignalValue) send(ctx context.Context, via Sender, workflowID string, start *protocol.StartRequest) (RunRef, error) {
	sender, _, err := via.sender()
	if err := cmp.Or(v.err, err); err != nil {
		return RunRef{}, err
	}
	reply, err := sender.Signal(ctx, protocol.SignalRequest{
		RunRef: protocol.RunRef{WorkflowID: workflowID}, Name: v.name, Input: v.input, RequestID: v.key, Start: start,
	})
	return RunRef{workflowID, reply.RunID.Text()}, err
}

// SignalWithStart sends the signal to the workflow with that id, and first starts it, in
// the same commit, if there is none. input is used only then.
//
// If the workflow has closed, the error is [ErrRunClosed], unless [Options.AgainIfClosed]
// is set. With that, a run that ends without receiving the signal is also followed by one
// that gets it, so that no signal is lost to a workflow which was just finishing.
func (wf Workflow[In, Out]) SignalWithStart(ctx context.Context, via Sender, id string, input In, signal SignalValue) (RunRef, error) {
	start, err := wf.startRequest(id, input)
	if err != nil {
		return RunRef{}, err
	}
	run, err := signal.send(ctx, via, id, &start)
	return run, startError(id, err)
}

// Receive waits for the next signal. One whose value is not a T is consumed
// too, logged, and reported as a *durable.ValueError.
func (s Signal[T]) Receive(ctx *Context) (T, error) {
	return s.wait(ctx, nil, replay.CallerSite()).Get(ctx)
}

// ReceiveWithin is Receive that gives up after d with [ErrTimeout]. A signal that
// comes later stays for the next receive.
func (s Signal[T]) ReceiveWithin(ctx *Context, d time.Duration) (T, error) {
	return s.wait(ctx, &protocol.Deadline{After: d}, replay.CallerSite()).Get(ctx)
}

// ReceiveUntil is Receive that gives up at t with [ErrTimeout].
func (s Signal[T]) ReceiveUntil(ctx *Context, t time.Time) (T, error) {
	return s.wait(ctx, new(deadlineAt(t)), replay.CallerSite()).Get(ctx)
}

// Go starts a [Signal.Receive] without waiting for it. The signal is consumed only when
// the future is read. If that is cancelled first, as when it loses a [Race], the signal
// stays for the next receive.
func (s Signal[T]) Go(ctx *Context) *Future[T] { return s.wait(ctx, nil, replay.CallerSite()) }

func (s Signal[T]) wait(ctx *Context, deadline *protocol.Deadline, site string) *Future[T] {
	return futureOf(ctx.execution.Signal(ctx.scope, s.Name, deadline, site), func(ctx *Context, step *replay.Step) (value T, err error) {
		signal, arrived := step.Outcome.Body.(*history.SignalReceived)
		if !arrived {
			return value, ErrTimeout
		}
		input := ctx.execution.Value(signal.Input)
		value, err = decodeArguments[T](input)
		if ctx.execution.Take(step, err != nil); err != nil {
			ctx.logUnreadable(protocol.SignalMessage, s.Name, step.Outcome.Seq, input, inStep(s.Name, err))
		}
		return value, err
	})
}
