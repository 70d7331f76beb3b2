package flow

import (
	"cmp"
	"context"
	"fmt"

	"github.com/perdure-dev/perdure/flow/internal/worker"
	"github.com/perdure-dev/perdure/internal/avro"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Key declares one entry of a run's context: a read-only value, such as a tenant, that
// is given at the start and inherited by steps, activities and other workflows.
type Key[T any] struct {
	Name string
}

// A KeyValue is a [Key] and its value, for [Options].
type KeyValue struct {
	name  string
	value history.Payload
	err   error
}

// With returns the entry that gives the key this value.
func (k Key[T]) With(value T) KeyValue {
	payload, _, err := encodeResult(value, "")
	return KeyValue{k.Name, payload, err}
}

// Get returns the value in a workflow, or [ErrUnset].
func (k Key[T]) Get(ctx *Context) (T, error) { return k.in(ctx.execution.Started.Terms.Context) }

// From returns the value in a step or activity, or [ErrUnset].
func (k Key[T]) From(ctx context.Context) (T, error) {
	if a, ok := worker.AttemptOf(ctx); ok {
		return k.in(a.Context)
	}
	return k.in(nil)
}

func (k Key[T]) in(values history.Payload) (T, error) {
	return entryIn[T]("context key", k.Name, values)
}

func entryIn[T any](what, name string, values history.Payload) (zero T, _ error) {
	if value, ok := avro.Entries(values)[name]; ok {
		return decodeResult[T](value)
	}
	return zero, fmt.Errorf("%s %q: %w", what, name, ErrUnset)
}

// encodeEntries returns nil if there is nothing to add to what is inherited.
func encodeEntries(what string, inherited history.Payload, added []KeyValue) (history.Payload, error) {
	if len(added) == 0 {
		return nil, nil
	}
	entries := avro.Entries(inherited)
	for _, e := range added {
		if err := cmp.Or(e.err, protocol.CheckName("its name", e.name)); err != nil {
			return nil, fmt.Errorf("%s %q: %w", what, e.name, err)
		}
		entries[e.name] = e.value
	}
	return avro.MapOf(entries), nil
}
