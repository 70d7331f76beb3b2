package flow_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
)

func (w *world) collected(id string) []int {
	w.Helper()
	w.settle()
	ctx, cancel := context.WithTimeout(w.ctx, time.Hour)
	defer cancel()
	got, err := collect.Result(ctx, w.client, id)
	w.must(err)
	return got
}

func TestWorkflowSignalsAnotherAndItself(t *testing.T) {
	inEachMode(t, func(w *world) {
		other, err := collect.Start(w.ctx, w.client, "other", 3)
		w.must(err)
		w.serve(handleCollect)
		w.equal(run(w, func(ctx *flow.Context) (to flow.RunRef, err error) {
			for n := range 3 {
				_, sendErr := put.SendFrom(ctx, id, n)
				n, receiveErr := put.Receive(ctx)
				if to, err = put.SendFrom(ctx, "other", n); errors.Join(sendErr, receiveErr, err) != nil {
					return to, errors.Join(sendErr, receiveErr, err)
				}
			}
			return to, nil
		}), flow.RunRef{WorkflowID: "other", RunID: other.RunID()})
		w.equal(w.collected("other"), []int{0, 1, 2})
	})
}

func TestSendFromReportsRefusals(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.limitTo(perdure.Limits{PendingSignals: 1})
		w.must(errOf(collect.Start(w.ctx, w.client, "closed", 1)))
		w.must(errOf(w.client.Terminate(w.ctx, "closed", flow.Note{})))
		w.must(errOf(collect.SignalWithStart(w.ctx, w.client, "full", 1, put.With(1))))
		errs := run(w, func(ctx *flow.Context) (errs []error, _ error) {
			for _, to := range []string{"nobody", "closed", "full", ""} {
				errs = append(errs, errOf(put.SendFrom(ctx, to, 1)))
			}
			inner, cancel := flow.WithCancel(ctx)
			cancel()
			return append(errs, errOf(put.SendFrom(inner, id, 1))), nil
		})
		for i, want := range []error{flow.ErrNotFound, flow.ErrRunClosed, flow.ErrOverLimit, flow.ErrInvalid, context.Canceled} {
			w.is(errs[i], want)
		}
	})
}

func TestSignalWithStart(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.serve(handleCollect)
		first, err := collect.SignalWithStart(w.ctx, w.client, id, 2, put.With(1).Once("k"))
		w.must(err)
		for _, signal := range []flow.SignalValue{put.With(1).Once("k"), put.With(2)} {
			again, err := collect.SignalWithStart(w.ctx, w.client, id, 99, signal)
			w.must(err)
			w.equal(again, first)
		}
		w.equal(w.collected(id), []int{1, 2})
		w.is(errOf(collect.SignalWithStart(w.ctx, w.client, id, 2, put.With(3))), flow.ErrRunClosed)
		w.must(errOf(collect.With(flow.Options{AgainIfClosed: true}).SignalWithStart(w.ctx, w.client, id, 1, put.With(4))))
		w.equal([]any{w.collected(id), w.describe().Number}, []any{[]int{4}, 2})

		w.is(errOf(collect.SignalWithStart(w.ctx, w.client, "refused", 1, put.With(1).Once(""))), flow.ErrInvalid)
		w.is(errOf(w.client.Describe(w.ctx, "refused")), flow.ErrNotFound)
	})
}

func TestSignalWithStartIsNotLostToARunThatWasFinishing(t *testing.T) {
	inEachMode(t, func(w *world) {
		var handled journal[string]
		w.serve(handler(func(ctx *flow.Context) (string, error) {
			n, _ := put.Receive(ctx)
			_ = flow.Sleep(ctx, time.Second)
			return noted(ctx, &handled, fmt.Sprint(n))
		}))
		again := script[string]().With(flow.Options{AgainIfClosed: true})
		for n := range 2 {
			w.must(errOf(again.SignalWithStart(w.ctx, w.client, id, flow.None{}, put.With(n))))
			w.settle()
		}
		w.pass(time.Minute)
		w.equal([]any{handled.all(), w.describe().Number}, []any{[]string{"0", "1"}, 2})
	})
}

func TestSignalWithStartInATransaction(t *testing.T) {
	inApp(t, func(a *app) {
		a.serve(handleCollect)
		a.settle()
		send := func(end error, values ...int) error {
			return a.inTx(func(tx flow.Sender) error {
				for _, n := range values {
					a.must(errOf(collect.SignalWithStart(a.ctx, tx, id, 3, put.With(n))))
				}
				return end
			})
		}
		a.is(send(errChangedMind, 0), errChangedMind)
		a.is(errOf(a.client.Describe(a.ctx, id)), flow.ErrNotFound)
		a.must(send(nil, 1, 2))
		a.is(send(errChangedMind, 0), errChangedMind)
		a.must(send(nil, 3))
		a.equal(a.collected(id), []int{1, 2, 3})
	})
}

func TestReceiveThatLosesARaceLeavesItsSignal(t *testing.T) {
	for name, arrived := range map[string]bool{"before it arrives": false, "after it arrived": true} {
		t.Run(name, func(t *testing.T) {
			inEachMode(t, func(w *world) {
				workflow := handler(func(ctx *flow.Context) ([]int, error) {
					timeout, signal := flow.After(ctx, time.Second), put.Go(ctx)
					_ = flow.Sleep(ctx, time.Minute)
					winner, _ := flow.Race(ctx, signal, timeout)
					_, _ = proceed.Receive(ctx)
					first, _ := put.Receive(ctx)
					second, err := put.Receive(ctx)
					return []int{winner, first, second}, err
				})
				w.serve(workflow)
				w.start()
				if w.pass(2 * time.Second); !arrived {
					w.pass(time.Minute)
				}
				w.put(7)
				w.put(8)
				w.pass(time.Minute)
				w.restart()
				w.serve(workflow)
				w.proceed()
				w.equal(result[[]int](w), []int{1, 7, 8})
			})
		})
	}
}
