package serverless

import (
	"cmp"
	"maps"

	"github.com/perdure-dev/perdure/flow"
)

// nesting counts the subflows above a run, so that documents which call each other come to an end.
var nesting = flow.Key[int]{Name: "serverless.nesting"}

const maxNesting = 32

// runLane adds to changes as it goes, for an error transition to keep. Expressions see
// the keys of shared too, where the lane's own data lacks them.
func (r *run) runLane(ctx *flow.Context, l lane, shared map[string]any, data any, changes *[]change) error {
	for i, a := range l.actions {
		made, err := r.perform(ctx, a, data, r.overlay(shared, data))
		if *changes = append(*changes, made...); err == nil && i < len(l.actions)-1 {
			data, err = r.meter().apply(data, made...)
		}
		if err != nil {
			return a.at.wrap(err)
		}
	}
	return nil
}

func (r *run) overlay(shared map[string]any, data any) any {
	own, ok := data.(map[string]any)
	if !ok || shared == nil {
		return data
	}
	r.meter().work += weight(shared)
	both := maps.Clone(shared)
	maps.Copy(both, own)
	return both
}

// perform returns the action's change, if it makes one, even if its sleep is then cut short.
func (r *run) perform(ctx *flow.Context, a *action, own, visible any) (made []change, _ error) {
	if err := cmp.Or(ctx.Err(), r.meter().spend(actionWork)); err != nil {
		return nil, err
	}
	if wanted, err := r.holds(a.condition, visible); !wanted {
		return nil, err
	}
	input, err := r.inputOf(a, own, visible)
	if err != nil {
		return nil, err
	}
	if err := sleep(ctx, a.before); err != nil {
		return nil, err
	}
	result, err := r.invoke(ctx, a, input)
	if err != nil {
		return nil, err
	}
	if !a.discard && !a.async {
		if made, err = r.changeOf(a, result, visible); err != nil {
			return nil, err
		}
	}
	return made, sleep(ctx, a.after)
}

func (r *run) inputOf(a *action, own, visible any) (any, error) {
	if a.from == nil && a.arguments == nil && a.function.expression == nil {
		return own, nil // what iterations share would be recorded once for each
	}
	selected, err := r.eval(a.from, visible)
	if err != nil || a.arguments == nil {
		return selected, err
	}
	return a.arguments(r, selected)
}

func (r *run) changeOf(a *action, result, data any) (_ []change, err error) {
	if result, err = r.meter().admit(result); err != nil {
		return nil, err
	}
	if result, err = r.eval(a.results, result); err != nil || result == nil && a.to == nil {
		return nil, err
	}
	place, err := r.locate(a.to, data)
	return []change{{a.at, place, result}}, err
}

func (r *run) invoke(ctx *flow.Context, a *action, input any) (_ any, err error) {
	if a.function.expression != nil {
		return r.eval(a.function.expression, input)
	}
	if input, err = r.meter().export(input); err != nil {
		return nil, err
	}
	if a.subflow != nil {
		return r.invokeSubflow(ctx, a, input)
	}
	activity := flow.Activity[any, any]{Name: a.function.activity, Queue: a.function.queue, Timeouts: flow.Timeouts{ScheduleToClose: a.timeout}}
	if !a.async {
		return a.retry.do(ctx, func() (any, error) { return activity.Call(ctx, input) })
	}
	m := r.meter()
	if m.async++; m.async > maxAsync {
		return nil, runaway("more than %d async calls with no wait between them", maxAsync)
	}
	r.async = append(r.async, activity.Go(r.root, input))
	return nil, nil
}

func (r *run) invokeSubflow(ctx *flow.Context, a *action, input any) (any, error) {
	depth, _ := nesting.Get(ctx) // it is unset at the top
	if depth >= maxNesting {
		return nil, runaway("subflows are nested more than %d deep", maxNesting)
	}
	options := flow.Options{Context: []flow.KeyValue{nesting.With(depth + 1)}, OnParentClose: flow.ParentCloseTerminate}
	if a.subflow.version != "" {
		options.Memo = []flow.MemoEntry{Version.With(a.subflow.version)}
	}
	child := flow.Workflow[any, any]{Name: a.subflow.workflow}
	switch {
	case a.subflow.outlives:
		_, err := child.With(options).Detach(ctx, "", input)
		return nil, err
	case a.async:
		_, err := child.With(options).Go(r.root, input).RunID(ctx)
		return nil, err
	}
	options.OnParentClose = flow.ParentCloseCancel
	return a.retry.do(ctx, func() (any, error) {
		return within(ctx, a.timeout, actionTimeout, func(ctx *flow.Context) (any, error) { return child.With(options).Call(ctx, input) })
	})
}
