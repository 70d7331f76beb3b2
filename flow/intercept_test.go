package flow_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/dbtest"
)

// noting is an interceptor that notes all that it sees.
func noting(seen *journal[string], name string) flow.Interceptor {
	return flow.Interceptor{
		Call: func(ctx context.Context, call *flow.ClientCall, next func(context.Context) error) error {
			seen.add(fmt.Sprint(name, " ", call.Verb, " ", call.Name))
			call.Context = append(call.Context, tourTenant.With(name))
			return next(ctx)
		},
		Attempt: func(ctx context.Context, a flow.Attempt, next func(context.Context) error) error {
			seen.add(name + " before " + a.Name)
			err := next(ctx)
			seen.add(fmt.Sprint(name, " after ", err))
			return err
		},
		Ended: func(ctx context.Context, run flow.Ending) {
			tenant, _ := tourTenant.From(ctx)
			seen.add(fmt.Sprint(name, " ", run.Status, " for ", tenant))
		},
	}
}

func TestInterceptorsNestAndAreNotReplayed(t *testing.T) {
	t.Parallel()
	for _, m := range []mode{evicted, overHTTP} {
		inWorld(t, m, dbtest.SQLite, func(w *world) {
			var seen journal[string]
			w.client = w.client.With(noting(&seen, "a")).With(noting(&seen, "b"))
			w.start()
			w.serveWith(flow.WorkerConfig{Interceptors: []flow.Interceptor{noting(&seen, "c")}}, handler(func(ctx *flow.Context) (flow.None, error) {
				_, _ = flow.Step(ctx, "step", func(context.Context) (int, error) { return 0, errChangedMind })
				return proceed.Receive(ctx)
			}))
			w.settle()
			w.proceed()
			w.equal(seen.all(), []string{
				"a start script", "b start script",
				"a before step", "b before step", "c before step", "c after changed my mind", "b after changed my mind", "a after changed my mind",
				"a signal proceed", "b signal proceed",
				"a completed for b", "b completed for b", "c completed for b",
			})
		})
	}
}

func TestAnInterceptorRefusesACall(t *testing.T) {
	inOneWorld(t, func(w *world) {
		startWith := func(answer error) error {
			refuse := func(context.Context, *flow.ClientCall, func(context.Context) error) error { return answer }
			return errOf(carry.Start(w.ctx, w.client.With(flow.Interceptor{Call: refuse}), id, ""))
		}
		w.is(startWith(errChangedMind), errChangedMind)
		w.contains(fmt.Sprint(startWith(nil)), "without calling next")
		w.equal(len(w.listed(flow.Filter{})), 0)
	})
}

func TestAnInterceptorFailsAnAttemptOnlyBeforeItRuns(t *testing.T) {
	inOneWorld(t, func(w *world) {
		w.client = w.client.With(flow.Interceptor{
			Attempt: func(ctx context.Context, a flow.Attempt, next func(context.Context) error) error {
				switch a.Name {
				case "refused":
					return errChangedMind
				case "forgotten":
					return nil
				case "twice":
					return errors.Join(next(ctx), next(ctx), errChangedMind)
				case "late panic":
					_ = next(ctx)
				}
				panic("oops")
			},
			Ended: func(context.Context, flow.Ending) { panic("at the end") },
		})
		var ran journal[string]
		got := run(w, func(ctx *flow.Context) (got []string, _ error) {
			for _, name := range []string{"refused", "forgotten", "panic", "twice", "late panic"} {
				got = append(got, textOf(noted(ctx, &ran, name)))
			}
			return got, nil
		})
		for i, want := range []string{"changed my mind", "without calling next", "oops", "twice", "late panic"} {
			w.contains(got[i], want)
		}
		w.equal(ran.all(), []string{"twice", "late panic"})
		w.settle()
		w.contains(w.logs.String(), "an interceptor panicked", "at the end")
	})
}

func TestInterceptorsSeeTheCallsOfATransaction(t *testing.T) {
	inOneWorld(t, func(w *world) {
		var seen journal[string]
		a := &app{world: w, sql: w.db.SQL(w)}
		a.DB = flow.SQL(w.client.With(noting(&seen, "a")), a.sql)
		w.serve(handler(tourTenant.Get))
		w.must(a.inTx(func(tx flow.Sender) error {
			return errOf(script[string]().SignalWithStart(w.ctx, tx, id, flow.None{}, proceed.With(flow.None{})))
		}))
		w.equal([]any{seen.all(), result[string](w)}, []any{[]string{"a signal-with-start script"}, "a"})
	})
}
