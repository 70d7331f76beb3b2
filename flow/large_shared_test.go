package flow_test

import (
	"context"
	"errors"
	"testing"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/protocol"
)

var cargoStore = flow.Store[string]{Name: "cargo", Initial: large("initial")}

func cargoEffect(perform func(string) (string, error)) flow.Effect[string, string] {
	call := func(_ context.Context, _, in string) (string, error) { return perform(in) }
	return flow.Effect[string, string]{Name: "cargo", Perform: call, Lookup: call}
}

func TestOnlyAStoresCurrentLargeStateIsKept(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.lowerThreshold()
		w.must(errOf(cargoStore.Change(w.ctx, w.client, id, setTo(large("client's"), nil))))
		w.equal(run(w, func(ctx *flow.Context) (string, error) {
			err := errors.Join(cargoStore.Update(ctx, setTo(large("first"), nil)), cargoStore.Update(ctx, setTo(large("second"), nil)))
			name, selectErr := flow.Extract(ctx, cargoStore, brief)
			return name, errors.Join(err, selectErr)
		}), "large second")
		w.outlastUploads()
		now, err := cargoStore.Read(w.ctx, w.client, id)
		w.equal([]any{textOf(now.State, err), w.storedValues()}, []any{"large second", 1})
		w.must(cargoStore.Delete(w.ctx, w.client, id))
		w.outlastUploads()
		w.equal(w.storedValues(), 0)
	})
}

func TestLargeValuesOfEffectsAndStoresOutlastTheirUploads(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.lowerThreshold()
		var performed journal[bool]
		e := cargoEffect(func(in string) (string, error) {
			performed.add(true)
			out, err := reply(in)
			return out, flow.Definite(err)
		})
		code := handler(func(ctx *flow.Context) (notes, error) {
			return notes{
				textOf(e.Call(ctx, "a", large("input"))),
				textOf(e.Call(ctx, "b", large("!input"))),
				textOf(flow.Take(ctx, cargoStore, func(s *string) (was string, _ bool) { was, *s = *s, ""; return was, true })),
			}, errOf(proceed.Receive(ctx))
		})
		w.serve(code)
		w.start()
		w.outlastUploads()
		w.serve(code)
		w.startAs("later")
		for _, id := range []string{id, "later"} {
			w.must(errOf(proceed.Send(w.ctx, w.client, id, flow.None{})))
			w.equal(resultOfID[notes](w, id), notes{"large re input", "error of large re !input", "large initial"})
		}
		w.equal(len(performed.all()), 2)
	})
}

func TestEffectsAndStoresRefuseValuesOverTheMaximum(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.useBucket(perdure.Payloads{MaxSize: 1 << 20})
		e := cargoEffect(func(string) (string, error) { return huge("result"), nil })
		unborn := flow.Store[string]{Name: "unborn", Initial: huge("")}
		var seen journal[[]error]
		w.serve(handler(func(ctx *flow.Context) (string, error) {
			seen.add([]error{
				errOf(e.Call(ctx, "b", huge("input"))),
				cargoStore.Update(ctx, setTo(huge(""), nil)),
				errOf(flow.Take(ctx, cargoStore, func(s *string) (string, bool) { *s = ""; return huge(""), true })),
				errOf(unborn.Get(ctx)),
			})
			return e.Call(ctx, "a", "")
		}))
		w.start()
		w.parkedFor(flow.EffectHandlerInvalid)
		w.equal(w.effectRecord().Status(), protocol.EffectPending)
		errs := append(seen.all()[0], errOf(cargoStore.Change(w.ctx, w.client, id, setTo(huge(""), nil))))
		w.effectError(errs[0], flow.InvalidEffectRequest)
		for _, err := range errs {
			w.is(err, flow.ErrTooLarge)
		}
		now, err := cargoStore.Read(w.ctx, w.client, id)
		w.equal(textOf(now.State, err), "large initial")
	})
}
