package flow_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
)

var adjust = flow.Update[int, int]{Name: "adjust"}

func (w *world) adjust(updateID string, n int) (int, error) {
	ctx, cancel := context.WithTimeout(w.ctx, time.Hour)
	defer cancel()
	return adjust.Call(ctx, w.client, id, updateID, n)
}

func (w *world) adjusted(updateID string, n int) int {
	w.Helper()
	total, err := w.adjust(updateID, n)
	w.must(err)
	return total
}

// leave sends an update that no handler takes yet.
func (w *world) leave(u flow.Update[int, int], updateID string, n int) {
	w.Helper()
	ctx, cancel := context.WithTimeout(w.ctx, time.Second)
	defer cancel()
	w.is(errOf(u.Start(ctx, w.client, id, updateID, n)), context.DeadlineExceeded)
}

func (w *world) resultOf(u flow.Update[int, int], updateID string) int {
	w.Helper()
	ctx, cancel := context.WithTimeout(w.ctx, time.Hour)
	defer cancel()
	n, err := u.Result(ctx, w.client, id, updateID)
	w.must(err)
	return n
}

// adding is a handler that adds to a total, after a delay if there is one.
func adding(total *int, delay time.Duration) func(*flow.Context, int) (int, error) {
	return func(ctx *flow.Context, n int) (int, error) {
		if delay > 0 {
			if err := flow.Sleep(ctx, delay); err != nil {
				return 0, err
			}
		}
		*total += n
		return *total, nil
	}
}

func adjustable(delay time.Duration) func(*flow.Worker) {
	return handler(func(ctx *flow.Context) (total int, err error) {
		adjust.Handle(ctx, adding(&total, delay))
		_, err = proceed.Receive(ctx)
		return total, err
	})
}

func TestValidatorSeesTheExactStateAndIsNotReplayed(t *testing.T) {
	inEachMode(t, func(w *world) {
		guarded := func(validate func(total, n int) error) func(*flow.Worker) {
			return handler(func(ctx *flow.Context) (int, error) {
				total := summing(ctx)
				answerWith(ctx, total)
				adjust.HandleIf(ctx, func(n int) error { return validate(*total, n) }, adding(total, 0))
				_, err := proceed.Receive(ctx)
				return *total, err
			})
		}
		w.start()
		w.put(10)
		w.leave(adjust, "first", -7)
		w.leave(adjust, "second", -7)
		w.put(10)
		w.leave(adjust, "third", -7)
		w.serve(guarded(func(total, n int) error {
			if 1/n == 0 && total+n < 0 {
				return errSoldOut
			}
			return nil
		}))
		w.equal([]int{w.resultOf(adjust, "first"), w.resultOf(adjust, "third")}, []int{3, 6})
		_, err := adjust.Start(w.ctx, w.client, id, "second", -7)
		w.is(err, errSoldOut)
		w.equal(as[*flow.UpdateError](w, err).Rejected, true)
		w.contains(as[*flow.PanicError](w, errOf(w.adjust("", 0))).Error(), "divide by zero")

		w.restart()
		w.serve(guarded(func(int, int) error {
			w.Error("the validator ran on replay")
			return errDisk
		}))
		w.equal(w.soFar(), 6)
		w.proceed()
		w.equal(result[int](w), 6)
	})
}

func TestUpdateIsAcceptedAndLaterCompleted(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serve(adjustable(time.Minute))
		w.start()
		began := time.Now()
		first, err := adjust.Start(w.ctx, w.client, id, "", 1)
		w.must(err)
		w.equal(w.describe().Updates, []flow.OpenUpdate{{ID: first, Name: "adjust", Accepted: true}})
		w.restart()
		w.serve(adjustable(time.Minute))
		w.equal([]any{w.adjusted("second", 2), time.Since(began)}, []any{3, time.Minute}) // the handlers overlap
		w.proceed()
		w.restart()
		w.equal(w.resultOf(adjust, first), 1)
		w.is(errOf(adjust.Result(w.ctx, w.client, id, "other")), flow.ErrNoSuchUpdate)
	})
}

func TestUpdateIsAppliedOncePerID(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serve(adjustable(0))
		w.start()
		w.equal([]int{w.adjusted("a", 1), w.adjusted("", 1), w.adjusted("", 1), w.adjusted("a", 1)}, []int{1, 2, 3, 1})
		w.is(errOf(w.adjust("a", 2)), flow.ErrKeyMismatch)
		other := flow.Update[int, int]{Name: "other"}
		w.is(errOf(other.Call(w.ctx, w.client, id, "a", 1)), flow.ErrKeyMismatch)
		w.is(errOf(other.Result(w.ctx, w.client, id, "a")), flow.ErrKeyMismatch)
		w.proceed()
		w.equal([]int{result[int](w), w.adjusted("a", 1)}, []int{3, 1})
		w.is(errOf(w.adjust("late", 1)), flow.ErrRunClosed)
	})
}

func TestHandlerErrorFailsOnlyItsUpdate(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serve(handler(func(ctx *flow.Context) (int, error) {
			adjust.Handle(ctx, func(ctx *flow.Context, _ int) (int, error) {
				return flow.Step(ctx, "order", func(context.Context) (int, error) { return 0, errSoldOut })
			})
			return put.Receive(ctx)
		}))
		w.start()
		_, err := w.adjust("a", 1)
		w.is(err, errSoldOut)
		w.equal(as[*flow.UpdateError](w, err).Rejected, false)
		w.put(5)
		w.equal(result[int](w), 5)
	})
}

func TestUpdatesWaitForTheirHandlers(t *testing.T) {
	inEachMode(t, func(w *world) {
		unlock := flow.Update[int, int]{Name: "unlock"}
		workflow := handler(func(ctx *flow.Context) (total int, _ error) {
			_, _ = proceed.Receive(ctx)
			unlock.Handle(ctx, func(ctx *flow.Context, n int) (int, error) {
				total = n
				adjust.Handle(ctx, adding(&total, 0))
				return total, nil
			})
			_, err := proceed.Receive(ctx)
			return total, err
		})
		w.serve(workflow)
		w.start()
		w.leave(adjust, "a", 1) // it is applied after the one that came later
		w.leave(unlock, "b", 10)
		w.equal(w.describe().Updates, []flow.OpenUpdate{{ID: "a", Name: "adjust"}, {ID: "b", Name: "unlock"}})
		w.proceed()
		w.restart()
		w.serve(workflow)
		w.proceed()
		w.equal(w.describe().Parked, (*flow.Parked)(nil))
		w.equal([]int{w.resultOf(unlock, "b"), w.resultOf(adjust, "a"), result[int](w)}, []int{10, 11, 11})
	})
}

func TestDeployThatAddsAHandlerLeavesThePastAlone(t *testing.T) {
	inEachMode(t, func(w *world) {
		code := func(handles bool) func(*flow.Worker) {
			return handler(func(ctx *flow.Context) (int, error) {
				total := summing(ctx)
				if handles {
					adjust.Handle(ctx, adding(total, time.Second))
				}
				err := errors.Join(errOf(proceed.Receive(ctx)), flow.Sleep(ctx, time.Second), errOf(proceed.Receive(ctx)))
				return *total, err
			})
		}
		stop := w.serve(code(false))
		w.start()
		w.leave(adjust, "a", 1)
		w.proceed()
		w.pass(time.Minute)
		stop()
		w.serve(code(true))
		w.put(10)
		w.equal(w.resultOf(adjust, "a"), 11)
		w.restart()
		w.serve(code(true))
		w.proceed()
		w.equal(result[int](w), 11)
	})
}

func TestOpenUpdatesFailWhenTheRunCloses(t *testing.T) {
	for name, end := range map[string]func(*world){
		"completed":  (*world).proceed,
		"terminated": func(w *world) { w.must(errOf(w.client.Terminate(w.ctx, id, flow.Note{Reason: "enough"}))) },
	} {
		t.Run(name, func(t *testing.T) {
			inEachMode(t, func(w *world) {
				unhandled := flow.Update[int, int]{Name: "unhandled"}
				w.serve(adjustable(time.Hour))
				w.start()
				w.must(errOf(adjust.Start(w.ctx, w.client, id, "running", 1)))
				w.leave(unhandled, "waiting", 1)
				end(w)
				for _, err := range []error{errOf(w.adjust("running", 1)), errOf(unhandled.Result(w.ctx, w.client, id, "waiting"))} {
					w.is(as[*flow.UpdateError](w, err), flow.ErrRunClosed)
					w.contains(err.Error(), name)
				}
			})
		})
	}
}

func TestPendingUpdatesAreLimited(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.limitTo(perdure.Limits{PendingUpdates: 1})
		w.serve(adjustable(time.Minute))
		w.start()
		w.must(errOf(adjust.Start(w.ctx, w.client, id, "a", 1)))
		w.is(errOf(w.adjust("b", 1)), flow.ErrOverLimit)
		w.equal([]int{w.adjusted("a", 1), w.adjusted("b", 1)}, []int{1, 2})
	})
}
