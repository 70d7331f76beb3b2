package flow_test

import (
	"context"
	"database/sql"
	"errors"
	"testing"
	"time"

	"github.com/perdure-dev/perdure"
	"github.com/perdure-dev/perdure/flow"
)

var thrice = flow.Retry{Attempts: 3}

func TestValueOverTheMaximumIsRefusedOnce(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.useBucket(perdure.Payloads{MaxSize: 1 << 20})
		w.is(errOf(carry.Start(w.ctx, w.client, id, huge("input"))), flow.ErrTooLarge)

		var ran journal[string]
		work := func(ctx context.Context) (string, error) {
			ran.add(flow.AttemptOf(ctx).Name)
			return huge("result"), nil
		}
		activity := flow.Activity[flow.None, string]{Name: "activity", Retry: thrice}
		w.serve(func(worker *flow.Worker) {
			activity.Handle(worker, func(ctx context.Context, _ flow.None) (string, error) { return work(ctx) })
			handler(func(ctx *flow.Context) (string, error) {
				cargoQuery.Handle(ctx, func(string) (string, error) { return huge("answer"), nil })
				for _, err := range []error{errOf(flow.Step(ctx, "step", work, thrice)), errOf(activity.Call(ctx, flow.None{}))} {
					if !errors.Is(err, flow.ErrTooLarge) {
						return "", err
					}
				}
				return huge("result"), nil
			})(worker)
		})
		w.start()
		w.equal([]any{ran.all(), w.describe().Parked != nil}, []any{[]string{"step", "activity"}, true})
		if w.remote {
			w.is(errOf(cargoQuery.Ask(w.ctx, w.client, id, "")), flow.ErrTooLarge)
		}
	})
}

func TestTxStepWithAResultOverTheMaximumIsRolledBack(t *testing.T) {
	inApp(t, func(a *app) {
		a.useBucket(perdure.Payloads{MaxSize: 1 << 20})
		db := flow.SQL(a.client, a.sql)
		var ran journal[bool]
		refused := run(a.world, func(ctx *flow.Context) (bool, error) {
			_, err := flow.TxStep(ctx, "book", db, func(ctx context.Context, tx *sql.Tx) (string, error) {
				ran.add(true)
				return huge("result"), errOf(book(ctx, tx, 1))
			}, thrice)
			return errors.Is(err, flow.ErrTooLarge), nil
		})
		a.equal([]any{refused, len(ran.all()), len(a.ledger())}, []any{true, 1, 0})
	})
}

func TestValuesOverTheQuotaStayInHistory(t *testing.T) {
	inEachMode(t, func(w *world) {
		var ran journal[string]
		w.useBucket(perdure.Payloads{NamespaceObjects: 1})
		w.serve(ferry(&ran))
		w.startFerry()
		w.proceed()
		w.ferried(&ran)
		w.equal(w.storedValues(), 1)
	})
}

func TestResultWaitsForRoomInTheQuota(t *testing.T) {
	t.Parallel()
	for _, m := range []mode{cached, overHTTP} {
		inMode(t, m, func(w *world) {
			w.useBucket(perdure.Payloads{NamespaceObjects: 1})
			w.is(errOf(cargoSignal.Send(w.ctx, w.client, "nobody", large("unclaimed"))), flow.ErrNotFound)
			w.pass(time.Hour - 2*time.Second)
			var ran journal[bool]
			w.serve(handler(func(ctx *flow.Context) (string, error) {
				value, err := flow.Step(ctx, "step", func(context.Context) (string, error) { ran.add(true); return huge("result"), nil })
				return brief(value), err
			}))
			w.start()
			d := w.describe()
			w.equal([]any{d.Status, d.Parked == nil}, []any{flow.StatusRunning, true})
			w.equal([]any{result[string](w), len(ran.all())}, []any{"huge result", 1})
		})
	}
}
