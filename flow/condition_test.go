package flow_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

// summing adds each put to the total that it returns, in a coroutine.
func summing(ctx *flow.Context) (total *int) {
	total = new(int)
	flow.Go(ctx, func(ctx *flow.Context) (flow.None, error) {
		for {
			n, err := put.Receive(ctx)
			if err != nil {
				return flow.None{}, err
			}
			*total += n
		}
	})
	return total
}

func TestConditionThatHoldsAtOnceRecordsNothing(t *testing.T) {
	inEachMode(t, func(w *world) {
		run(w, func(ctx *flow.Context) (int, error) {
			return 0, flow.AwaitWithin(ctx, "always", time.Hour, func() bool { return true })
		})
		w.equal(w.eventTypes(), strings.Fields("WorkflowStarted WorkflowCompleted"))
	})
}

func TestConditionsTimeOut(t *testing.T) {
	inEachMode(t, func(w *world) {
		never := func() bool { return false }
		w.serve(handler(func(ctx *flow.Context) (string, error) {
			began := ctx.Now()
			return fmt.Sprint(
				flow.AwaitWithin(ctx, "within", time.Minute, never), "; ",
				flow.AwaitUntil(ctx, "until", began.Add(3*time.Minute), never), "; ",
				flow.AwaitUntil(ctx, "past", began, never)), nil
		}))
		w.start()
		w.equal(w.describe().Pending, []flow.Pending{{Step: 1, Kind: "condition", Name: "within", Until: time.Now().Add(time.Minute)}})
		w.equal(strings.Count(result[string](w), flow.ErrTimeout.Error()), 3)
		w.closedAs(id, flow.StatusCompleted, 3*time.Minute)
		w.equal(len(w.payloads("ConditionWaitTimedOut")), 3)
	})
}

func TestConditionIsCancelledWithItsContext(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serve(handler(func(ctx *flow.Context) (int, error) {
			_ = flow.AwaitWithin(ctx, "never", time.Hour, func() bool { return false })
			return 0, flow.Await(ctx, "always", func() bool { return true })
		}))
		w.start()
		w.cancel(0)
		w.is(errOf(outcome[int](w)), context.Canceled)
		w.closedAs(id, flow.StatusCancelled, 0)
	})
}

func TestConditionStillHoldsForEachWaiter(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serve(handler(func(ctx *flow.Context) ([]int, error) {
			permits := summing(ctx)
			return flow.All(ctx, flow.Each(ctx, 0, []int{1, 2, 3}, func(ctx *flow.Context, _ int) (int, error) {
				err := flow.Await(ctx, "permit", func() bool { return *permits > 0 })
				*permits--
				return *permits, err
			})...)
		}))
		w.start()
		w.put(1)
		w.equal(len(w.describe().Pending), 3) // two waiters, and the receive
		w.put(2)
		w.equal(result[[]int](w), []int{0, 1, 0})
	})
}

func TestConditionMetJustBeforeItsTimerCountsEvenIfTheWorkerIsLate(t *testing.T) {
	for name, early := range map[string]time.Duration{"in time": time.Microsecond, "too late": 0} {
		t.Run(name, func(t *testing.T) {
			inEachMode(t, func(w *world) {
				workflow := handler(func(ctx *flow.Context) (bool, error) {
					total := summing(ctx)
					err := flow.AwaitWithin(ctx, "paid", time.Minute, func() bool { return *total > 0 })
					return err == nil, flow.Sleep(ctx, time.Second)
				})
				stop := w.serve(workflow)
				w.start()
				stop()
				time.Sleep(time.Minute - early)
				w.put(1)
				w.pass(time.Minute)
				w.serve(workflow)
				w.equal(result[bool](w), early > 0)
			})
		})
	}
}

func TestConditionThatPanicsParks(t *testing.T) {
	inEachMode(t, func(w *world) {
		dividing := func(offset int) func(*flow.Worker) {
			return handler(func(ctx *flow.Context) (int, error) {
				total := summing(ctx)
				err := flow.Await(ctx, "ratio", func() bool { return *total > 0 && 1/(*total-offset) == 1 })
				return *total, err
			})
		}
		stop := w.serve(dividing(1))
		w.start()
		w.put(1)
		parked := w.describe().Parked
		w.contains(parked.Reason+parked.Site, "divide by zero", "condition_test.go")
		stop()
		w.serve(dividing(0))
		w.equal(result[int](w), 1)
	})
}
