package flow_test

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/perdure-dev/perdure/flow"
	"github.com/perdure-dev/perdure/internal/dbtest"
)

// another returns a world on the same clock, which closes with this one.
func (w *world) another(m mode, kind dbtest.Kind) *world {
	other := newWorld(w.T, m, kind)
	w.Cleanup(other.close)
	other.ctx = context.WithoutCancel(other.ctx) // the test's ends before its cleanups run
	return other
}

func (w *world) take(bundle []byte) flow.Imported {
	w.Helper()
	imported, err := w.client.Import(w.ctx, bytes.NewReader(bundle), flow.ImportOptions{By: "ada"})
	w.must(err)
	w.settle()
	return imported
}

func TestOpenRunCarriesOnInAnotherEngine(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, func(t *testing.T, kind dbtest.Kind) {
		for _, m := range []mode{cached, overHTTP} {
			t.Run(m.name, func(t *testing.T) { inWorld(t, m, dbtest.SQLite, func(w *world) { carryOn(w, w.another(m, kind)) }) })
		}
	})
}

func carryOn(from, to *world) {
	var ran journal[string]
	var s service
	p := &provider{after: lineDies}
	effect := p.effect()
	effect.Interval = 8 * time.Second
	code := func(worker *flow.Worker) {
		s.handle(worker)
		handler(func(ctx *flow.Context) ([]string, error) {
			value, _ := flow.Step(ctx, "load", func(context.Context) (string, error) { ran.add("load"); return large("value"), nil })
			call := flow.Activity[flow.None, string]{Name: "call", Retry: flow.Retry{Attempts: 2, Delay: 10 * time.Second, Jitter: -1}}.Go(ctx, flow.None{})
			results, err := flow.All(ctx, call, flow.Go(ctx, charging(effect)), later(ctx, 5*time.Second, "slept", nil), cargoSignal.Go(ctx))
			if err != nil {
				return nil, err
			}
			return append(results[:3], brief(results[3]), brief(value)), nil
		})(worker)
	}
	from.lowerThreshold()
	from.serve(code)
	runID := from.startWith(flow.Options{})
	from.pass(time.Second)
	from.pause(id)
	from.must(errOf(cargoSignal.SendOnce(from.ctx, from.client, id, "key", large("signal"))))
	from.settle()
	bundle := from.export(id)
	from.terminate(id)

	to.serve(code)
	want := flow.Imported{RunRef: flow.RunRef{WorkflowID: id, RunID: runID}}
	to.equal(to.take(bundle), want)
	to.openFor(id, flow.ReasonPaused)
	to.must(errOf(cargoSignal.SendOnce(to.ctx, to.client, id, "key", large("signal"))))
	s.mended.Store(true)
	to.resume(id)
	to.equal(result[[]string](to), []string{"served", "paid a", "slept", "large signal", "large value"})
	to.closedAs(id, flow.StatusCompleted, 10*time.Second)
	to.equal([]any{ran.all(), to.describe().UnhandledSignals}, []any{[]string{"load"}, []string(nil)})
	importer := "ada"
	if to.remote { // of this world's calls, only an import passes through a real server
		importer = "admin (ada)"
	}
	to.equal(to.interventions(id), []string{"ada paused", importer + " imported", "ada resumed"})
	s.saw(to, 2, 1)
	p.saw(to, "perform lookup", 1)

	want.Repeated = true
	to.equal(to.take(bundle), want)
	to.equal(to.describe().Status, flow.StatusCompleted)
}

func TestParentAndChildAreImportedInEitherOrder(t *testing.T) {
	for _, order := range [][]string{{id, "child"}, {"child", id}} {
		for _, gap := range []time.Duration{0, 10 * time.Second} { // in which the child can finish
			t.Run(fmt.Sprint(order, gap), func(t *testing.T) {
				inOneWorld(t, func(w *world) {
					var ran journal[string]
					code := func(worker *flow.Worker) {
						carryChild.Handle(worker, func(ctx *flow.Context, _ string) (string, error) {
							_, _ = noted(ctx, &ran, "child")
							return "from the child", flow.Sleep(ctx, 5*time.Second)
						})
						between(&ran, func(ctx *flow.Context) (string, error) {
							return carryChild.With(flow.Options{ChildID: "child"}).Call(ctx, "")
						})(worker)
					}
					stop := w.serve(code)
					w.start()
					stop()
					bundles := [][]byte{w.export(order[0]), w.export(order[1])}

					to := w.another(cached, dbtest.SQLite)
					to.serve(code)
					w.contains(fmt.Sprint(to.take(bundles[0]).Warnings), fmt.Sprintf("%q; import that too", order[1]))
					to.pass(gap)
					to.take(bundles[1])
					w.equal(result[string](to), "from the child")
					w.equal(ran.all(), []string{"before", "child", "after"})
				})
			})
		}
	}
}

func TestImportThatIsRefusedOrDryStoresNothing(t *testing.T) {
	inOneWorld(t, func(w *world) {
		w.lowerThreshold()
		w.serveWith(flow.WorkerConfig{StopTimeout: -1}, handler(func(ctx *flow.Context) (int, error) {
			_, _ = flow.Step(ctx, "load", func(context.Context) (string, error) { return large("value"), nil })
			_, _ = proceed.Receive(ctx)
			return flow.Step(ctx, "work", untilCancelled)
		}))
		w.start()
		whole := w.export(id)
		signed, err := w.client.Export(w.ctx, id, flow.ExportOptions{SigningKey: "another key"})
		w.must(err)
		w.proceed()
		leased := w.export(id)

		to := w.another(overHTTP, dbtest.SQLite)
		try := func(bundle []byte, options flow.ImportOptions) error {
			return errOf(to.client.Import(to.ctx, bytes.NewReader(bundle), options))
		}
		for refusal, err := range map[string]error{
			"bundle.truncated":             try(whole[:len(whole)-9], flow.ImportOptions{}),
			"bundle.unparseable":           try([]byte("<html>"), flow.ImportOptions{}),
			"integrity.checksum_mismatch":  try(bytes.ReplaceAll(whole, []byte(`"load"`), []byte(`"lead"`)), flow.ImportOptions{}),
			"integrity.signature_missing":  try(whole, flow.ImportOptions{SigningKey: "key"}),
			"integrity.signature_mismatch": try(signed, flow.ImportOptions{SigningKey: "key"}),
			"tasks.leased":                 try(leased, flow.ImportOptions{}),
		} {
			w.contains(fmt.Sprint(err), refusal)
			w.is(err, flow.ErrBadBundle)
		}
		w.must(try(whole, flow.ImportOptions{DryRun: true}))
		w.equal([]int{len(to.runs(flow.Filter{})), to.storedValues()}, []int{0, 0})

		to.start()
		before := to.runs(flow.Filter{})
		w.is(try(whole, flow.ImportOptions{DryRun: true}), flow.ErrIDTaken)
		w.is(try(whole, flow.ImportOptions{}), flow.ErrIDTaken)
		w.equal([]any{to.runs(flow.Filter{}), to.storedValues()}, []any{before, 0})
		w.is(errOf(w.client.Import(w.ctx, bytes.NewReader(whole), flow.ImportOptions{})), flow.ErrIDTaken)
	})
}

func TestImportedFailureCanBeRedrivenAndKeepsItsLargeValues(t *testing.T) {
	inOneWorld(t, func(w *world) {
		var s service
		code := handler(func(ctx *flow.Context) (string, error) {
			value, _ := flow.Step(ctx, "load", func(context.Context) (string, error) { return large("value"), nil })
			_, err := s.step(ctx)
			return brief(value), err
		})
		w.lowerThreshold()
		w.serve(code)
		w.start()

		to := w.another(cached, dbtest.SQLite)
		to.take(w.export(id))
		w.equal(to.eventTypes(), slices.Concat(w.eventTypes(), []string{"WorkflowImported"}))
		to.outlastUploads()
		to.serve(code)
		s.mended.Store(true)
		to.redrive(id, flow.ForkOptions{})
		w.equal(result[string](to), "large value")
		s.saw(w, 2, 1)
	})
}
