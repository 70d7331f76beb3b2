package flow

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/perdure-dev/perdure/durable"
	"github.com/perdure-dev/perdure/flow/internal/worker"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// maxStoreName leaves room for the operation in the name of a step.
const maxStoreName = 240

// A storeOperation says what follows from whether a step's function matched.
type storeOperation struct {
	name    string
	waits   bool // if not
	writes  bool // if so
	deletes bool
	peeks   bool // whether it does without a store that does not exist
}

var (
	storeGet        = storeOperation{name: "get"}
	storeSelect     = storeOperation{name: "select"}
	storeUpdate     = storeOperation{name: "update", writes: true}
	storeUpdateFrom = storeOperation{name: "update-from", writes: true, peeks: true}
	storeDeleteFrom = storeOperation{name: "delete-from", writes: true, peeks: true, deletes: true}
	storeWhen       = storeOperation{name: "when", waits: true}
	storeTake       = storeOperation{name: "take", waits: true, writes: true}
)

func storeStep[S, T any](ctx *Context, s Store[S], op storeOperation, site string, fn func(*Snapshot[S]) (_ T, matched bool, _ error)) *Future[T] {
	key, err := s.key(*cmp.Or(s.id, new(ctx.WorkflowID())))
	if err != nil {
		return failedFuture[T](ctx, err)
	}
	client, command := ctx.client, stepCommand(op.name+" "+s.Name, nil, site)
	if op.waits || op.writes {
		command.Topic = key.Topic()
	}
	name := command.Name
	return futureOf(ctx.execution.Activity(ctx.scope, command, func(ctx context.Context) protocol.Result {
		a, _ := worker.AttemptOf(ctx)
		var now stateRead[S]
		err := a.Persist(ctx, func(ctx context.Context) (err error) {
			now, err = s.read(ctx, client, protocol.ReadStoreRequest{StoreKey: key}, !op.peeks)
			return err
		})
		switch {
		case errors.As(err, new(badInitial)):
			return failedAttempt(errors.Unwrap(err))
		case err != nil && !errors.Is(err, protocol.NoSuchStore):
			return hindered(ctx, a, err, site)
		}
		matched := false
		value, err := protect(func() (value T, err error) {
			value, matched, err = fn(&now.Snapshot)
			return value, err
		})
		if err == nil && op.waits && !matched {
			return a.Doze(0)
		}
		result, _, _ := attempt(name, func() (T, error) { return value, err })
		if result.Failure != nil || !matched || !op.writes {
			return result
		}
		write := &protocol.StoreWrite{StoreKey: key, Revision: now.revision, Takes: op.waits}
		if !op.deletes {
			if write.State, err = s.encode(now.State); err != nil {
				return failedAttempt(inStep(name, err))
			} else if bytes.Equal(write.State, now.frame) {
				return result
			}
		}
		a.Write(write)
		return result
	}), activityOutcome[T])
}

func (s Store[S]) key(id string) (protocol.StoreKey, error) {
	key := protocol.StoreKey{Name: s.Name, ID: id}
	if len(s.Name) > maxStoreName {
		return key, protocol.Invalid.Errorf("store name %.32q… is over the limit of %d bytes", s.Name, maxStoreName)
	}
	return key, key.Check()
}

// A stateRead is a snapshot, and what a write that follows it needs.
type stateRead[S any] struct {
	Snapshot[S]
	revision protocol.Revision
	frame    history.Payload
	repeated bool
}

// badInitial is why a store cannot be created.
type badInitial struct{ error }

func (b badInitial) Unwrap() error { return b.error }

// read sends the initial state only once it knows that it is needed.
func (s Store[S]) read(ctx context.Context, client *Client, request protocol.ReadStoreRequest, create bool) (now stateRead[S], err error) {
	state, err := client.engine.ReadStore(ctx, request)
	if create && errors.Is(err, protocol.NoSuchStore) {
		if request.Initial, err = s.encode(s.Initial); err != nil {
			return now, badInitial{err}
		}
		if state, err = client.engine.ReadStore(ctx, request); errors.Is(err, protocol.TooLarge) {
			return now, badInitial{err}
		}
	}
	if err == nil {
		now.frame, err = client.values.Load(ctx, state.State)
	}
	if err != nil {
		return now, err
	}
	if now.State, err = decodeResult[S](now.frame); err != nil {
		return now, fmt.Errorf("the state of %s does not decode: %w", request.Topic(), err)
	}
	now.Instance, now.Version, now.revision, now.repeated = state.Instance, state.Version, state.Revision, state.Repeated
	return now, nil
}

// encode validates the state as it would be read back.
func (s Store[S]) encode(state S) (history.Payload, error) {
	frame, state, err := encodeResult(state, s.Name)
	if err != nil || s.Validate == nil {
		return frame, err
	}
	if _, err := protect(func() (None, error) { return None{}, s.Validate(state) }); err != nil {
		return nil, &durable.ValueError{Code: durable.StepSchemaInvalid, StepKey: s.Name, Reason: failureOf(err).Message}
	}
	return frame, nil
}
