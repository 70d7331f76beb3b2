package flow

import (
	"fmt"
	"iter"
	"slices"

	"github.com/perdure-dev/perdure/flow/internal/coroutine"
)

// Awaitable is a [*Future] or a [*Child] of any type.
type Awaitable interface {
	Wait(*Context) error
	Ready() bool
	Cancel(*Context)
	gate() *coroutine.Gate
}

// InOrder yields each future, with its index, as it gets its outcome. That order is
// the same on every replay.
func InOrder[F Awaitable](ctx *Context, futures ...F) iter.Seq2[int, F] {
	return func(yield func(int, F) bool) {
		var ready []int
		wake := new(coroutine.Gate)
		for i, f := range futures {
			if f.Ready() {
				ready = append(ready, i)
			} else {
				f.gate().OnOpen(func() {
					ready = append(ready, i)
					ctx.execution.Open(wake)
				})
			}
		}
		slices.SortStableFunc(ready, func(i, j int) int { return futures[i].gate().Order() - futures[j].gate().Order() })
		for next := range futures {
			if next == len(ready) {
				wake = new(coroutine.Gate)
				ctx.execution.Wait(wake)
			}
			if !yield(ready[next], futures[ready[next]]) {
				return
			}
		}
	}
}

// Race returns the index and the error of the first future to get its outcome, or -1
// if there is none. It cancels the others and does not wait for them. The signal of a
// [Signal.Go] that loses stays for the next receive; what a coroutine has received does not.
func Race(ctx *Context, futures ...Awaitable) (winner int, err error) {
	for i, f := range InOrder(ctx, futures...) {
		err := f.Wait(ctx)
		cancelAll(ctx, futures)
		return i, err
	}
	return -1, nil
}

// Wait waits for every future. After the first to fail it cancels the others, and
// returns that error once they have ended.
func Wait(ctx *Context, futures ...Awaitable) error { return wait(ctx, futures) }

func wait[F Awaitable](ctx *Context, futures []F) (first error) {
	for _, f := range InOrder(ctx, futures...) {
		if first == nil {
			if first = f.Wait(ctx); first != nil {
				cancelAll(ctx, futures)
			}
		}
	}
	return first
}

// All is [Wait] for futures of one type, and returns their values in the order given.
func All[T any](ctx *Context, futures ...*Future[T]) ([]T, error) {
	if err := wait(ctx, futures); err != nil {
		return nil, err
	}
	values := make([]T, len(futures))
	for i, f := range futures {
		values[i] = f.value
	}
	return values, nil
}

// First returns the value of the first future to succeed, and cancels the others.
// If none does, the error is a [*RaceError].
func First[T any](ctx *Context, futures ...*Future[T]) (zero T, _ error) {
	failures := make([]error, len(futures))
	for i, f := range InOrder(ctx, futures...) {
		if failures[i] = f.Wait(ctx); failures[i] == nil {
			cancelAll(ctx, futures)
			return f.value, nil
		}
	}
	return zero, &RaceError{failures}
}

func cancelAll[F Awaitable](ctx *Context, futures []F) {
	for _, f := range futures {
		f.Cancel(ctx)
	}
}

// Each runs fn on each item in a coroutine of its own, at most limit at once if that
// is positive. They start in order, and one that is cancelled first never does.
func Each[In, Out any](ctx *Context, limit int, items []In, fn func(*Context, In) (Out, error)) []*Future[Out] {
	futures := make([]*Future[Out], len(items))
	turns, next := make([]coroutine.Gate, len(items)), 0
	admit := func() {
		if next < len(turns) {
			ctx.execution.Open(&turns[next])
			next++
		}
	}
	for i, item := range items {
		if limit <= 0 || i < limit {
			admit()
		}
		futures[i] = Go(ctx, func(ctx *Context) (out Out, err error) {
			ctx.execution.Wait(&turns[i])
			if err = ctx.Err(); err == nil {
				out, err = fn(ctx, item)
			}
			admit()
			return out, err
		})
	}
	return futures
}

// RaceError holds the error of each future, in the order given, when none succeeded.
type RaceError struct {
	Errors []error `json:"errors"`
}

func (e *RaceError) Error() string {
	return fmt.Sprintf("all %d branches failed: %v", len(e.Errors), e.Errors)
}

// Unwrap returns the errors.
func (e *RaceError) Unwrap() []error { return e.Errors }
