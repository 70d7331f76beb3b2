package flow

import (
	"github.com/perdure-dev/perdure/flow/internal/replay"
)

// Store declares state that runs share with each other and with clients. There is one store for
// each id, which in a workflow is its own unless [Store.At] gives another.
//
// In a workflow each operation is a step. The functions that they take run on another goroutine, on
// a copy of the state, and may be called more than once. They must depend on their argument alone.
type Store[S any] struct {
	// Name is recorded, so it must not change. It has at most 240 bytes.
	Name string
	// Initial is the state with which a store is created when it is first used.
	Initial S
	// Validate, if set, refuses a state before it is written.
	Validate func(S) error

	id *string
}

// A Snapshot is a store's state at one moment.
type Snapshot[S any] struct {
	State S `json:"state"`
	// Instance changes if the store is deleted and created again.
	Instance string `json:"instance"`
	// Version counts from 1, and grows with each change.
	Version int64 `json:"version"`
}

// At returns the store with that id, for workflow code.
func (s Store[S]) At(id string) Store[S] {
	s.id = &id
	return s
}

// Get records the whole state. [Extract] records less.
func (s Store[S]) Get(ctx *Context) (Snapshot[S], error) {
	return storeStep(ctx, s, storeGet, replay.CallerSite(), func(now *Snapshot[S]) (Snapshot[S], bool, error) { return *now, true, nil }).Get(ctx)
}

// Extract records and returns a part of the state.
func Extract[S, T any](ctx *Context, s Store[S], part func(S) T) (T, error) {
	return storeStep(ctx, s, storeSelect, replay.CallerSite(), func(now *Snapshot[S]) (T, bool, error) { return part(now.State), true, nil }).Get(ctx)
}

// Update changes the state, exactly once: the write and the step's record are one commit. If
// another gets there first, change is called again. If it fails, or leaves a state that is not durable
// or not valid, the store is unchanged.
func (s Store[S]) Update(ctx *Context, change func(*S) error) error {
	return storeStep(ctx, s, storeUpdate, replay.CallerSite(), func(now *Snapshot[S]) (None, bool, error) { return None{}, true, change(&now.State) }).Wait(ctx)
}

// CompareAndUpdate is Update only if the store is still as it was in the snapshot, and reports whether it was.
func (s Store[S]) CompareAndUpdate(ctx *Context, from Snapshot[S], change func(*S) error) (bool, error) {
	return storeStep(ctx, s, storeUpdateFrom, replay.CallerSite(), func(now *Snapshot[S]) (_, same bool, err error) {
		if same = now.isAt(from); same {
			err = change(&now.State)
		}
		return same, same, err
	}).Get(ctx)
}

// CompareAndDelete deletes the store only if it is still as it was in the snapshot, and reports whether it was.
func (s Store[S]) CompareAndDelete(ctx *Context, from Snapshot[S]) (bool, error) {
	return storeStep(ctx, s, storeDeleteFrom, replay.CallerSite(), func(now *Snapshot[S]) (bool, bool, error) { return now.isAt(from), now.isAt(from), nil }).Get(ctx)
}

func (s *Snapshot[S]) isAt(other Snapshot[S]) bool {
	return s.Version != 0 && s.Version == other.Version && s.Instance == other.Instance
}

// When waits until match reports true of the state, and returns its value. The wait holds no worker,
// and adds nothing to history however often the store changes. A state that soon changes again may be missed.
func When[S, T any](ctx *Context, s Store[S], match func(S) (T, bool)) (T, error) {
	return goWhen(ctx, s, match, replay.CallerSite()).Get(ctx)
}

// GoWhen starts a [When] without waiting for it.
func GoWhen[S, T any](ctx *Context, s Store[S], match func(S) (T, bool)) *Future[T] {
	return goWhen(ctx, s, match, replay.CallerSite())
}

func goWhen[S, T any](ctx *Context, s Store[S], match func(S) (T, bool), site string) *Future[T] {
	return storeStep(ctx, s, storeWhen, site, func(now *Snapshot[S]) (T, bool, error) {
		value, matched := match(now.State)
		return value, matched, nil
	})
}

// Take is [When] that also changes the state, in the same write, so that of the runs which race for
// an item exactly one gets it. What claim changes is kept only if it reports true.
func Take[S, T any](ctx *Context, s Store[S], claim func(*S) (T, bool)) (T, error) {
	return goTake(ctx, s, claim, replay.CallerSite()).Get(ctx)
}

// GoTake starts a [Take] without waiting for it. One that is cancelled before it is ready has taken
// nothing. If the code waits for anything else before a [Race], the take may lose and yet be ready.
func GoTake[S, T any](ctx *Context, s Store[S], claim func(*S) (T, bool)) *Future[T] {
	return goTake(ctx, s, claim, replay.CallerSite())
}

func goTake[S, T any](ctx *Context, s Store[S], claim func(*S) (T, bool), site string) *Future[T] {
	return storeStep(ctx, s, storeTake, site, func(now *Snapshot[S]) (T, bool, error) {
		value, claimed := claim(&now.State)
		return value, claimed, nil
	})
}
