package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/perdure-dev/perdure/flow/internal/replay"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Effect declares an outside operation that must happen once, such as a charge. Each call has an
// id, and a record under that id which every run in the namespace shares. The record is on disk before
// Perform is first called, and if the outcome is ever in doubt, Lookup is asked before anything is done again.
//
// That is once only if the provider keeps its side: calls with one id are one operation, and when
// it says that it has none, no earlier call can still succeed.
type Effect[In, Out any] struct {
	// Name is the operation's. It is recorded, so it must not change.
	Name string

	// Perform does it, with id as the provider's idempotency key. An error leaves the outcome
	// unknown, unless it is [Definite].
	Perform func(ctx context.Context, id string, input In) (Out, error)
	// Lookup asks the provider what became of the id. It returns the result, a [Definite]
	// error, or [ErrNotPerformed]. Any other error leaves the outcome unknown.
	Lookup func(ctx context.Context, id string, input In) (Out, error)

	// Timeout ends the context of each call of those: a minute if zero. After a crash, that long
	// is waited for the call that may still be in flight.
	Timeout time.Duration
	// Interval is the wait after an unknown outcome. If zero, it grows from a second to ten minutes.
	Interval time.Duration
	// Attempts is after how many unknown outcomes a call gives up: never if zero.
	Attempts int
}

// ErrNotPerformed is how [Effect.Lookup] says that the provider has no operation with the id.
var ErrNotPerformed = errors.New("the operation has not been performed")

// Definite marks an error of an [Effect] as its outcome: the operation failed, and will never
// succeed under its id. Every call with that id receives err itself. It returns nil for nil.
func Definite(err error) error {
	if err == nil {
		return nil
	}
	return &definite{err}
}

type definite struct{ error }

func (d *definite) Unwrap() error { return d.error }

// The codes of an [EffectError].
const (
	// EffectOutcomeUnknown means that the attempts are used up. The operation may have happened.
	EffectOutcomeUnknown = "EFFECT_OUTCOME_UNKNOWN"
	// EffectRequestMismatch means that the id has been used for another operation or input.
	EffectRequestMismatch = "EFFECT_REQUEST_MISMATCH"
	// InvalidEffectRequest means that the id, the input or the declaration is not valid.
	InvalidEffectRequest = "INVALID_EFFECT_REQUEST"
)

// EffectHandlerInvalid starts the reason of a run that is parked because an effect's result is not durable.
const EffectHandlerInvalid = "EFFECT_HANDLER_INVALID"

// EffectFailed is the Name of the [durable.Error] of an effect that an operator has resolved as failed.
const EffectFailed = protocol.OperatorFailureType

// EffectError is a call of an [Effect] that ended without the operation's outcome.
type EffectError struct {
	Code      string `json:"code"`
	EffectID  string `json:"effectId"`
	Operation string `json:"operation"`
	Err       error  `json:"cause"`
}

func (e *EffectError) Error() string {
	return fmt.Sprintf("effect %q of %q (%s): %v", e.EffectID, e.Operation, e.Code, e.Err)
}

// Unwrap returns the cause.
func (e *EffectError) Unwrap() error { return e.Err }

// Call returns the outcome of the operation with that id, and performs it if nobody has. The id
// must be the same on every replay.
//
// Cancelling it does not interrupt a call to the provider, whose result stands, but a worker that has
// heard of it begins no Perform. If it is cancelled while the outcome is unknown, the operation may still have happened.
func (e Effect[In, Out]) Call(ctx *Context, id string, input In) (Out, error) {
	return e.start(ctx, id, input, replay.CallerSite()).Get(ctx)
}

// Go starts an [Effect.Call] without waiting for it.
func (e Effect[In, Out]) Go(ctx *Context, id string, input In) *Future[Out] {
	return e.start(ctx, id, input, replay.CallerSite())
}

func (e Effect[In, Out]) start(ctx *Context, id string, input In, site string) *Future[Out] {
	call := effectCall[In, Out]{Effect: e, client: ctx.client, id: id, site: site}
	command := stepCommand(e.Name, nil, site)
	var err error
	call.input, _, err = encodeResult(input, e.Name)
	if err := cmp.Or(e.check(id), err); err != nil {
		if protocol.CheckName("", e.Name) != nil {
			command.Name = string(protocol.KindEffect)
		}
		refusal := call.refusal(InvalidEffectRequest, err)
		return futureOf(ctx.execution.Activity(ctx.scope, command, func(context.Context) protocol.Result { return refusal }), activityOutcome[Out])
	}
	command.Topic = protocol.EffectTopic(id)
	command.Retry = &history.RetryPolicy{
		Attempts: cmp.Or(e.Attempts, Unlimited), Delay: cmp.Or(e.Interval, time.Second), MaxDelay: cmp.Or(e.Interval, 10*time.Minute), Factor: 2,
	}
	// The id must be on record first, or code that draws a new one on replay would go unnoticed.
	return futureOf(ctx.execution.RecordedStep(ctx.scope, command, call.work), activityOutcome[Out])
}

func (e Effect[In, Out]) check(id string) error {
	switch {
	case e.Perform == nil || e.Lookup == nil:
		return protocol.Invalid.Errorf("an effect needs both Perform and Lookup")
	case e.Interval < 0 || e.Timeout < 0 || e.Attempts < Unlimited:
		return protocol.Invalid.Errorf("an effect's interval, timeout and attempts cannot be negative")
	}
	return cmp.Or(protocol.CheckName("effect id", id), protocol.CheckName("operation", e.Name))
}
