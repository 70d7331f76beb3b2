package flow_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

var countdown = flow.Workflow[int, string]{Name: "countdown"}

// handleCountdown takes a second for each run, and returns the id of the last.
func handleCountdown(worker *flow.Worker) {
	countdown.Handle(worker, func(ctx *flow.Context, n int) (string, error) {
		if err := flow.Sleep(ctx, time.Second); err != nil || n == 1 {
			return ctx.RunID(), err
		}
		return countdown.ContinueAsNew(ctx, n-1)
	})
}

// twoRuns serves a script that continues as new, unless first fails, and then runs second.
func twoRuns[Out any](first func(*flow.Context) error, second func(*flow.Context) (Out, error)) func(*flow.Worker) {
	sequel := flow.Workflow[flow.None, Out]{Name: "sequel"}
	return func(worker *flow.Worker) {
		sequel.Handle(worker, func(ctx *flow.Context, _ flow.None) (Out, error) { return second(ctx) })
		handler(func(ctx *flow.Context) (out Out, _ error) {
			if err := first(ctx); err != nil {
				return out, err
			}
			return sequel.ContinueAsNew(ctx, flow.None{})
		})(worker)
	}
}

func TestEveryoneWhoWaitsGetsTheLastRun(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serve(handleCountdown)
		started, err := countdown.Start(w.ctx, w.client, "joined", 3)
		w.must(err)
		got := run(w, func(ctx *flow.Context) ([]string, error) {
			return flow.All(ctx, countdown.GoJoin(ctx, "joined"), countdown.With(flow.Options{ChildID: "child"}).Go(ctx, 3).Future)
		})
		last := w.describeID("joined")
		w.equal([]any{got, last.Number}, []any{[]string{last.RunID, w.describeID("child").RunID}, 3})

		again, err := countdown.Start(w.ctx, w.client, "joined", 3)
		w.must(err)
		for _, run := range []*flow.Run[string]{started, again} {
			out, err := run.Result(w.ctx)
			w.must(err)
			w.equal(out, last.RunID)
		}
		w.startError(errOf(countdown.Start(w.ctx, w.client, "joined", 1)), flow.StartRequestMismatch)
	})
}

func TestNewRunTakesOverWhatTheLastLeft(t *testing.T) {
	inEachMode(t, func(w *world) {
		stage, rank := flow.Memo[string]{Name: "stage"}, flow.Attribute[int]{Name: "rank"}
		w.serve(twoRuns(func(ctx *flow.Context) error {
			_ = put.Go(ctx) // what is set aside for it is never read
			return errors.Join(errOf(numbers.Receive(ctx)), errOf(proceed.Receive(ctx)),
				flow.UpsertMemo(ctx, stage.With("second")), flow.UpsertAttributes(ctx, rank.With(2)))
		}, func(ctx *flow.Context) (seen []string, _ error) {
			see := func(value any, err error) { seen = append(seen, fmt.Sprint(value, " ", err)) }
			see([]any{numbers.Cursor(ctx), numbers.Pending(ctx)}, nil)
			adjust.Handle(ctx, adding(new(10), 0))
			answerWith(ctx, new(2))
			see(stage.Get(ctx))
			see(rank.Get(ctx))
			see(tenantKey.Get(ctx))
			see(put.Receive(ctx))
			see(put.Receive(ctx))
			_, err := proceed.Receive(ctx)
			see(valuesOf(numbers.ReceiveBatch(ctx, 0)), nil)
			return seen, err
		}))
		w.startWith(flow.Options{Context: []flow.KeyValue{tenantKey.With("acme")}, BusinessKey: "order-1", Labels: map[string]string{"a": "b"}})
		w.append(number{Value: 1, Key: "k"})
		w.append(number{Value: 2})
		w.put(3)
		w.put(4)
		w.leave(adjust, "a", 5)
		w.proceed()
		w.equal([]int{w.resultOf(adjust, "a"), w.soFar()}, []int{15, 2})
		w.equal([]int64{w.append(number{Value: 1, Key: "k"}), w.append(number{Value: 6})}, []int64{1, 3})
		w.proceed()
		w.equal(result[[]string](w), []string{"[1 1] <nil>", "second <nil>", "2 <nil>", "acme <nil>", "3 <nil>", "4 <nil>", "[2 6] false <nil>"})
		d := w.describe()
		w.equal([]any{d.Number, d.Workflow, d.BusinessKey, d.Labels}, []any{2, "sequel", "order-1", map[string]string{"a": "b"}})
	})
}

func TestCancellationReachesTheNewRun(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serve(twoRuns(func(ctx *flow.Context) error { return errOf(proceed.Receive(flow.Shield(ctx))) }, put.Receive))
		w.start()
		w.cancel(0)
		w.proceed()
		w.is(errOf(outcome[int](w)), context.Canceled)
		w.equal(w.describe().Number, 2)
		w.closedAs(id, flow.StatusCancelled, 0)
	})
}

func TestContinuingUnderARunningHandlerParksUntilUpdatesAreFinished(t *testing.T) {
	inEachMode(t, func(w *world) {
		code := func(finish func(*flow.Context)) func(*flow.Worker) {
			return twoRuns(func(ctx *flow.Context) error {
				adjust.Handle(ctx, adding(new(0), time.Minute))
				_, err := proceed.Receive(ctx)
				finish(ctx)
				return err
			}, func(ctx *flow.Context) (int, error) {
				adjust.Handle(ctx, adding(new(100), 0))
				return put.Receive(ctx)
			})
		}
		stop := w.serve(code(func(*flow.Context) {}))
		w.start()
		w.must(errOf(adjust.Start(w.ctx, w.client, id, "running", 1)))
		w.proceed()
		w.contains(w.describe().Parked.Reason, `update "adjust"`, "FinishUpdates")
		stop()
		w.serve(code(flow.FinishUpdates))
		w.equal([]int{w.adjusted("next", 2), w.adjusted("running", 1)}, []int{102, 1})
	})
}

func TestExecutionTimeoutSpansRuns(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serve(handleCountdown)
		began, limit := time.Now(), 3500*time.Millisecond
		run, err := countdown.With(flow.Options{ExecutionTimeout: limit, RunTimeout: 2 * time.Second}).Start(w.ctx, w.client, id, 10)
		w.must(err)
		w.equal(as[*flow.RunError](w, errOf(run.Result(w.ctx))).Status, flow.StatusTimedOut)
		w.equal([]any{time.Since(began), w.describe().Number}, []any{limit, 4})
	})
}

func TestBudgetIsTheSameOnReplay(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.keepInline()
		var lastSeen journal[[]flow.Budget]
		workflow := handler(func(ctx *flow.Context) (seen []flow.Budget, _ error) {
			for !ctx.ShouldContinueAsNew() {
				_, _ = flow.Step(ctx, "bulky", func(context.Context) ([]byte, error) { return make([]byte, 1<<20+1<<16), nil })
				seen = append(seen, ctx.Budget())
			}
			lastSeen.add(seen)
			return seen, errOf(proceed.Receive(ctx))
		})
		w.serve(workflow)
		w.start()
		w.equal(w.describe().Budget.Pressure, flow.PressureExceeded)
		w.restart()
		w.serve(workflow)
		w.proceed()
		seen := result[[]flow.Budget](w)
		w.equal(seen, lastSeen.all()[0])
		w.equal([]any{len(seen), seen[2].Pressure, seen[3].Pressure, seen[4].FanOut}, []any{5, flow.PressureOK, flow.PressureApproaching, int64(1)})
	})
}

func TestCarriedSignalStillCameBeforeItsDeadline(t *testing.T) {
	for name, late := range map[string]bool{"in time": false, "late": true} {
		t.Run(name, func(t *testing.T) {
			inEachMode(t, func(w *world) {
				deadline := time.Now().Add(time.Minute)
				if w.start(); late {
					w.pass(2 * time.Minute)
				}
				w.put(5)
				w.pass(time.Hour)
				w.serve(twoRuns(func(*flow.Context) error { return nil }, func(ctx *flow.Context) (bool, error) {
					_, err := put.ReceiveUntil(ctx, deadline)
					return errors.Is(err, flow.ErrTimeout), nil
				}))
				w.equal(result[bool](w), late)
			})
		})
	}
}

func TestNewRunHasItsSignalsBeforeItsCodeBegins(t *testing.T) {
	drain := func(ctx *flow.Context) (got []int, _ error) {
		for next := put.Go(ctx); next.Ready(); next = put.Go(ctx) {
			n, _ := next.Get(ctx)
			got = append(got, n)
		}
		return got, nil
	}
	t.Run("carried", func(t *testing.T) {
		inEachMode(t, func(w *world) {
			w.start()
			w.put(1)
			w.put(2)
			w.serve(twoRuns(func(*flow.Context) error { return nil }, drain))
			w.equal(result[[]int](w), []int{1, 2})
		})
	})
	t.Run("sent with the start", func(t *testing.T) {
		inEachMode(t, func(w *world) {
			w.serve(handler(drain))
			w.must(errOf(script[[]int]().SignalWithStart(w.ctx, w.client, id, flow.None{}, put.With(3))))
			w.equal(result[[]int](w), []int{3})
		})
	})
}
