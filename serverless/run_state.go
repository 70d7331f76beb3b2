package serverless

import (
	"slices"

	"github.com/perdure-dev/perdure/flow"
)

// A visit is one execution of a state.
type visit struct {
	*run
	state   *state
	data    any        // the state's input, once filtered
	changes [][]change // of each lane, so far
	exit    exit
}

// complete returns the state's output.
func (v *visit) complete(ctx *flow.Context) (data any, err error) {
	s := v.state
	if v.data, err = v.filter(s.input, v.data); err != nil {
		return nil, err
	}
	switch {
	case s.inject != nil:
		data, err = v.inject()
	case s.choices != nil:
		data, err = v.data, v.choose()
	default:
		data, err = within(ctx, s.timeout, stateTimeout, v.work)
	}
	if err != nil {
		return nil, s.at.wrap(err)
	}
	return v.filter(s.output, data)
}

func (v *visit) inject() (any, error) {
	addition, err := v.meter().admit(v.state.inject)
	if err != nil {
		return nil, err
	}
	return v.meter().merge(v.data, addition), nil
}

func (v *visit) choose() error {
	for _, c := range v.state.choices {
		if chosen, err := v.holds(c.condition, v.data); chosen || err != nil {
			v.exit = c.exit
			return err
		}
	}
	return nil
}

// work is that of the states which may wait.
func (v *visit) work(ctx *flow.Context) (any, error) {
	switch s := v.state; {
	case s.each != nil:
		return v.iterate(ctx, s.each)
	case s.lanes != nil:
		return v.runLanes(ctx)
	default:
		return v.data, sleep(ctx, s.sleep)
	}
}

func (v *visit) runLanes(ctx *flow.Context) (any, error) {
	lanes, data := v.state.lanes, v.data
	v.changes = make([][]change, len(lanes))
	completed, err := gather(ctx, len(lanes), v.state.needed, func(ctx *flow.Context, i int) ([]change, error) {
		changes, err := within(ctx, lanes[i].timeout, branchTimeout, func(ctx *flow.Context) ([]change, error) {
			err := v.runLane(ctx, lanes[i], nil, data, &v.changes[i])
			return v.changes[i], err
		})
		return changes, lanes[i].at.wrap(err)
	})
	if err != nil {
		return nil, err
	}
	return v.meter().apply(data, slices.Concat(completed...)...)
}

func (v *visit) iterate(ctx *flow.Context, each *iteration) (any, error) {
	data := v.data
	items, err := evalAs[[]any](v.run, each.input, data, "a list")
	if err != nil {
		return nil, err
	}
	place, err := v.locate(each.output, data)
	if err != nil {
		return nil, err
	}
	shared, _ := data.(map[string]any)
	var results []any
	for batch := range slices.Chunk(items, each.batch) {
		gathered, err := gather(ctx, len(batch), len(batch), func(ctx *flow.Context, i int) (any, error) {
			var changes []change
			if err := v.runLane(ctx, each.lane, shared, map[string]any{each.param: batch[i]}, &changes); err != nil || each.output == nil {
				return nil, err
			}
			return v.meter().apply(nil, changes...)
		})
		if err != nil {
			return nil, err
		}
		results = append(results, gathered...)
	}
	if each.output == nil {
		return data, nil
	}
	data, err = v.meter().update(data, place, func(old any) (any, error) {
		list, ok := old.([]any)
		if !ok && old != nil {
			return nil, badData("it must select a list, not %s", kindOf(old))
		}
		return append(append([]any{}, list...), results...), nil
	})
	return data, each.output.at.wrap(err)
}

// gather runs count pieces of work side by side until enough have completed or one has
// failed, and cancels the rest. The result of one that did not complete is zero.
func gather[T any](ctx *flow.Context, count, enough int, work func(*flow.Context, int) (T, error)) (results []T, err error) {
	results = make([]T, count)
	if count == 1 {
		results[0], err = work(ctx, 0)
		return results, err
	}
	futures := make([]*flow.Future[T], count)
	for i := range futures {
		futures[i] = flow.Go(ctx, func(ctx *flow.Context) (T, error) { return work(ctx, i) })
	}
	for i, future := range flow.InOrder(ctx, futures...) {
		results[i], err = future.Get(ctx)
		if enough--; enough == 0 || err != nil {
			break
		}
	}
	for _, future := range futures {
		future.Cancel(ctx)
	}
	return results, err
}
