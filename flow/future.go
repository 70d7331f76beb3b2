package flow

import (
	"github.com/perdure-dev/perdure/flow/internal/coroutine"
	"github.com/perdure-dev/perdure/flow/internal/replay"
	"github.com/perdure-dev/perdure/internal/history"
)

// A Future is the outcome of something that a workflow has started. Whatever is
// unfinished when the workflow returns a result is abandoned.
type Future[T any] struct {
	done  *coroutine.Gate
	scope *replay.Scope // of a coroutine
	// A recorded outcome is decoded when it is first asked for.
	step *replay.Step
	read func(*Context, *replay.Step) (T, error)

	value T
	err   error
}

func futureOf[T any](step *replay.Step, read func(*Context, *replay.Step) (T, error)) *Future[T] {
	return &Future[T]{done: &step.Done, step: step, read: read}
}

// failedFuture is for something that could not be started, and takes no step.
func failedFuture[T any](ctx *Context, err error) *Future[T] {
	f := &Future[T]{done: new(coroutine.Gate), err: err}
	ctx.execution.Open(f.done)
	return f
}

// Get waits for the outcome. It may be called again, and from any coroutine.
func (f *Future[T]) Get(ctx *Context) (T, error) {
	ctx.execution.Wait(f.done)
	if step := f.step; step != nil {
		if _, cancelled := step.Outcome.Body.(*history.ActivityCancelled); cancelled || step.Outcome.Body == nil {
			f.err = cancelledError(step.Cancelled)
		} else if f.value, f.err = f.read(ctx, step); f.err != nil {
			ctx.execution.Failed(step)
		}
		f.step = nil
	}
	return f.value, f.err
}

// Wait is Get without the value.
func (f *Future[T]) Wait(ctx *Context) error {
	_, err := f.Get(ctx)
	return err
}

// Ready reports whether Get would return without waiting.
func (f *Future[T]) Ready() bool { return f.done.IsOpen() }

// Cancel cancels the work, as [Context.Err] describes, unless it has its outcome.
// A signal that has not been read goes back to wait for the next receive. It does not wait.
func (f *Future[T]) Cancel(ctx *Context) {
	switch {
	case f.step != nil:
		ctx.execution.CancelStep(f.step, byWorkflow(""))
	case !f.Ready():
		ctx.execution.Cancel(f.scope, byWorkflow(""))
	}
}

func (f *Future[T]) gate() *coroutine.Gate { return f.done }

// Go runs fn as a coroutine of the workflow, starting once the caller next
// waits. Coroutines run one at a time and in a repeatable order, so they may
// share variables without locks. The future cancels the context that fn is given.
func Go[T any](ctx *Context, fn func(*Context) (T, error)) *Future[T] {
	f := &Future[T]{scope: ctx.scope.Within()}
	f.done = ctx.execution.Go(f.scope, func() { f.value, f.err = fn(ctx.in(f.scope)) })
	return f
}
