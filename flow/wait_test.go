package flow_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

var put = flow.Signal[int]{Name: "put"}

func (w *world) put(n int) {
	w.Helper()
	w.must(errOf(put.Send(w.ctx, w.client, id, n)))
}

func TestSleepIsExact(t *testing.T) {
	inEachMode(t, func(w *world) {
		long := 30 * 24 * time.Hour
		if w.remote {
			long = time.Hour // an idle worker still polls twice a minute
		}
		spans := []time.Duration{0, time.Microsecond, 1500 * time.Microsecond, long}
		w.serve(handler(func(ctx *flow.Context) (slept []time.Duration, _ error) {
			for _, d := range append([]time.Duration{-time.Hour, time.Nanosecond}, spans...) {
				before := ctx.Now()
				_ = flow.Sleep(ctx, d)
				slept = append(slept, ctx.Now().Sub(before))
			}
			return slept, nil
		}))
		w.start()
		w.pass(long)
		w.equal(result[[]time.Duration](w), append([]time.Duration{0, time.Microsecond}, spans...))
	})
}

func TestWaitsAfterAnOutage(t *testing.T) {
	inEachMode(t, func(w *world) {
		began := time.Now()
		workflow := handler(func(ctx *flow.Context) (woke []time.Duration, _ error) {
			deadline := ctx.Now().Add(30 * time.Minute)
			for _, wait := range []func() error{
				func() error { return flow.Sleep(ctx, time.Minute) },
				func() error { return flow.SleepUntil(ctx, deadline) },
				func() error { return flow.SleepUntil(ctx, time.Time{}) },
			} {
				_ = wait()
				woke = append(woke, ctx.Now().Sub(began))
			}
			return woke, nil
		})
		w.serve(workflow)
		w.start()
		w.close()
		w.pass(10 * time.Minute)
		w.open()
		w.serve(workflow)
		w.equal(result[[]time.Duration](w), []time.Duration{10 * time.Minute, 30 * time.Minute, 30 * time.Minute})
	})
}

func TestSignalsArriveOnceAndInOrder(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.start()
		w.put(0) // before any worker
		w.put(1)
		workflow := handler(func(ctx *flow.Context) (got []int, _ error) {
			for len(got) < 12 {
				n, _ := put.Receive(ctx)
				n, _ = flow.Step(ctx, "handle", func(context.Context) (int, error) { return n, nil })
				got = append(got, n)
			}
			return got, nil
		})
		w.serve(workflow)
		for n := 2; n < 12; n++ {
			for range 2 {
				w.must(errOf(put.SendOnce(w.ctx, w.client, id, fmt.Sprint("key", n), n)))
			}
			if n == 6 {
				w.restart()
				w.must(errOf(put.SendOnce(w.ctx, w.client, id, "key5", 5)))
				w.serve(workflow)
			}
		}
		w.equal(result[[]int](w), []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11})
		w.is(errOf(put.Send(w.ctx, w.client, id, 12)), flow.ErrRunClosed)
		w.is(errOf(put.Send(w.ctx, w.client, "nobody", 12)), flow.ErrNotFound)
	})
}

func receiveTwice(ctx *flow.Context) (string, error) {
	first, err := put.ReceiveWithin(ctx, time.Minute)
	second, _ := put.Receive(ctx)
	return fmt.Sprint(first, errors.Is(err, flow.ErrTimeout), second), nil
}

func TestSignalThatMissesItsTimeoutStays(t *testing.T) {
	inEachMode(t, func(w *world) {
		stop := w.serve(handler(receiveTwice))
		w.start()
		w.equal(w.describe().Pending, []flow.Pending{{Step: 1, Kind: "signal", Name: "put", Until: time.Now().Add(time.Minute)}})
		stop()
		time.Sleep(time.Minute) // the signal and the timer are due at the same instant
		w.put(7)
		w.serve(handler(receiveTwice))
		w.equal(result[string](w), "0 true 7")
	})
}

func TestSignalInTimeCountsEvenIfTheWorkerIsLate(t *testing.T) {
	inEachMode(t, func(w *world) {
		stop := w.serve(handler(receiveTwice))
		w.start()
		stop()
		w.put(7)
		w.pass(2 * time.Minute)
		w.put(8)
		w.serve(handler(receiveTwice))
		w.equal(result[string](w), "7 false 8")
	})
}

func TestSignalCancelsItsTimeout(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serve(handler(receiveTwice))
		w.start()
		w.put(7)
		w.pass(time.Hour)
		w.equal(w.eventTypes(), strings.Fields("WorkflowStarted SignalWaitOpened TimerScheduled SignalReceived TimerCancelled SignalApplied SignalWaitOpened"))
	})
}

func TestCoroutinesWakeInCreationOrder(t *testing.T) {
	inEachMode(t, func(w *world) {
		onBothRuns(w, func(ctx *flow.Context) (order []int, _ error) {
			gate := flow.Go(ctx, func(ctx *flow.Context) (int, error) {
				for range 5 {
					_ = flow.Sleep(ctx, 0)
				}
				return 0, nil
			})
			var all []*flow.Future[int]
			for i := range 4 {
				all = append(all, flow.Go(ctx, func(ctx *flow.Context) (int, error) {
					for range 3 - i { // so that they reach the gate youngest first
						_ = flow.Sleep(ctx, 0)
					}
					_, err := gate.Get(ctx)
					order = append(order, i)
					return i, err
				}))
			}
			for _, future := range all {
				_, _ = future.Get(ctx)
			}
			return order, nil
		}, func(order []int, _ error) { w.equal(order, []int{0, 1, 2, 3}) })
	})
}

func TestTimersThatAreDueTogetherFireInOrder(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.equal(run(w, func(ctx *flow.Context) ([]bool, error) {
			a, b, c := flow.After(ctx, time.Second), flow.After(ctx, time.Second), flow.After(ctx, time.Second)
			_, err := b.Get(ctx)
			return []bool{a.Ready(), b.Ready(), c.Ready()}, err
		}), []bool{true, true, false})
	})
}

func TestLoggerIsSilentOnReplay(t *testing.T) {
	inEachMode(t, func(w *world) {
		workflow := handler(func(ctx *flow.Context) (flow.None, error) {
			defer ctx.Logger().Info("line 5")
			ctx.Logger().Info("line 1")
			a, b := flow.After(ctx, time.Second), flow.After(ctx, time.Minute)
			_, _ = noted(ctx, new(journal[string]), "step")
			ctx.Logger().WithGroup("g").With("k", 1).Info("line 2")
			_, _ = a.Get(ctx)
			ctx.Logger().Info("line 3") // no command follows this one
			_, err := b.Get(ctx)
			ctx.Logger().Info("line 4")
			return flow.None{}, err
		})
		w.serve(workflow)
		w.start()
		w.pass(2 * time.Second)
		w.restart()
		w.serve(workflow)
		result[flow.None](w)
		for n := 1; n <= 5; n++ {
			w.equal([]int{n, strings.Count(w.logs.String(), fmt.Sprint("line ", n))}, []int{n, 1})
		}
		w.contains(w.logs.String(), "workflow=script workflow_id=test run_id="+w.describe().RunID)
	})
}
