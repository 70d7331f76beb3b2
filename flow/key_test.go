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

var (
	tenantKey = flow.Key[string]{Name: "tenant"}
	traceKey  = flow.Key[[]int]{Name: "trace"}
)

func keysInWorkflow(ctx *flow.Context, _ flow.None) (string, error) {
	tenant, err := tenantKey.Get(ctx)
	trace, err2 := traceKey.Get(ctx)
	defer clear(trace) // it is a copy
	return fmt.Sprint(tenant, trace), errors.Join(err, err2)
}

func keysInWork(ctx context.Context, _ flow.None) (string, error) {
	tenant, err := tenantKey.From(ctx)
	trace, err2 := traceKey.From(ctx)
	return fmt.Sprint(tenant, trace), errors.Join(err, err2)
}

func TestContextReachesEveryDelivery(t *testing.T) {
	inEachMode(t, func(w *world) {
		var none flow.None
		child, activity := flow.Workflow[flow.None, string]{Name: "child"}, flow.Activity[flow.None, string]{Name: "activity"}
		w.startWith(flow.Options{Context: []flow.KeyValue{tenantKey.With("acme"), traceKey.With([]int{1})}})
		w.restart()
		w.serve(func(worker *flow.Worker) {
			child.Handle(worker, keysInWorkflow)
			activity.Handle(worker, keysInWork)
		})
		onBothRuns(w, func(ctx *flow.Context) ([]string, error) {
			if _, err := child.Detach(ctx, "detached", none); err != nil {
				return nil, err
			}
			return flow.All(ctx,
				flow.Go(ctx, func(ctx *flow.Context) (string, error) { return keysInWorkflow(ctx, none) }),
				flow.GoStep(ctx, "step", func(ctx context.Context) (string, error) { return keysInWork(ctx, none) }),
				activity.Go(ctx, none), child.Go(ctx, none).Future, child.GoJoin(ctx, "detached"),
				child.With(flow.Options{Context: []flow.KeyValue{traceKey.With([]int{2})}}).Go(ctx, none).Future)
		}, func(got []string, err error) {
			w.must(err)
			w.equal(strings.Join(got, " "), strings.Repeat("acme[1] ", 5)+"acme[2]")
		})
	})
}

func TestContextIsNotComparedAndOutlivesARetry(t *testing.T) {
	inEachMode(t, func(w *world) {
		first := w.startWith(flow.Options{Context: []flow.KeyValue{tenantKey.With("first")}, Retry: flow.Retry{Attempts: 2}})
		w.equal(w.startWith(flow.Options{Context: []flow.KeyValue{tenantKey.With("second")}}), first)
		w.equal(run(w, func(ctx *flow.Context) (string, error) {
			if ctx.RunID() == first {
				return "", errSoldOut
			}
			return tenantKey.Get(ctx)
		}), "first")
	})
}

func TestKeyThatIsUnsetOrOfAnotherType(t *testing.T) {
	inEachMode(t, func(w *world) {
		w.is(errOf(tenantKey.From(w.ctx)), flow.ErrUnset)
		w.startWith(flow.Options{Context: []flow.KeyValue{flow.Key[int]{Name: "trace"}.With(1)}})
		errs := run(w, func(ctx *flow.Context) ([]error, error) {
			return []error{errOf(tenantKey.Get(ctx)), errOf(traceKey.Get(ctx))}, nil
		})
		w.is(errs[0], flow.ErrUnset)
		w.equal(errs[1] == nil || errors.Is(errs[1], flow.ErrUnset), false)
	})
}

func TestContextThatCannotBeKeptRefusesTheStart(t *testing.T) {
	inEachMode(t, func(w *world) {
		start := func(entry flow.KeyValue) error {
			return errOf(script[int]().With(flow.Options{Context: []flow.KeyValue{entry}}).Start(w.ctx, w.client, id, flow.None{}))
		}
		w.startError(start(flow.Key[any]{Name: "at"}.With(time.Now())), flow.InvalidStart)
		w.startError(start(flow.Key[int]{}.With(1)), flow.InvalidStart)
		w.is(start(tenantKey.With(strings.Repeat("x", 1<<16))), flow.ErrInvalid)
		w.is(errOf(w.client.Describe(w.ctx, id)), flow.ErrNotFound)
	})
}
