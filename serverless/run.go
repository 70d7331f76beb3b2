package serverless

import (
	"fmt"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/flow"
)

// A run is one execution of a definition. Runs replay against this code, so a change to
// the steps that it takes for a document needs a [flow.Patched].
type run struct {
	root      *flow.Context
	constants any
	async     []*flow.Future[any]

	spent   meter
	spentAt int64 // the length of history when that began
}

// meter starts afresh whenever history has grown, which shows that the run has waited.
func (r *run) meter() *meter {
	if events := r.root.Budget().Events; events != r.spentAt {
		r.spent, r.spentAt = meter{}, events
	}
	return &r.spent
}

func (d *Definition) execute(ctx *flow.Context, input map[string]any) (_ any, err error) {
	r := &run{root: ctx}
	if r.constants, err = r.meter().admit(d.constants); err != nil {
		return nil, err
	}
	data, err := r.meter().admit(input)
	if err != nil {
		return nil, fmt.Errorf("the input: %w", err)
	}
	var interruptAfter time.Duration
	if d.deadline.interrupt {
		interruptAfter = d.deadline.after
	}
	data, err = within(ctx, interruptAfter, "workflowExecTimeout", func(ctx *flow.Context) (any, error) { return r.walk(ctx, d, data) })
	if err != nil {
		return nil, err
	}
	if data, err = r.meter().export(data); err != nil {
		return nil, fmt.Errorf("the output: %w", err)
	}
	return data, nil
}

// walk goes from the first state to an end.
func (r *run) walk(ctx *flow.Context, d *Definition, data any) (_ any, err error) {
	began, way := ctx.Now(), exit{next: d.start}
	for way.next != nil && err == nil {
		s := way.next
		if limit := d.deadline.after; limit > 0 && ctx.Now().Sub(began) >= limit {
			return nil, timedOut("workflowExecTimeout", limit)
		}
		if data, way, err = r.visit(ctx, s, data); err != nil {
			err = fmt.Errorf("state %q: %w", s.name, err)
		}
	}
	if !way.terminate && (err == nil || recoverable(ctx, err)) {
		r.awaitAsync(ctx)
	}
	return data, err
}

// awaitAsync keeps the run open for its async activities, which would end with it.
func (r *run) awaitAsync(ctx *flow.Context) {
	for _, call := range r.async {
		if err := call.Wait(ctx); err != nil {
			ctx.Logger().Warn("an async function failed", "error", err)
		}
	}
}

// visit runs one state, and returns its output and where that goes.
func (r *run) visit(ctx *flow.Context, s *state, data any) (any, exit, error) {
	m := r.meter()
	if m.states++; m.states > maxStates {
		return nil, exit{}, runaway("more than %d states with no wait between them", maxStates)
	}
	if err := ctx.Err(); err != nil {
		return nil, exit{}, err
	}
	v := &visit{run: r, state: s, data: data, exit: s.exit}
	output, err := v.complete(ctx)
	if err == nil {
		return output, v.exit, nil
	}
	caught := slices.IndexFunc(s.handlers, func(h handler) bool { return matches(h.errors, err) })
	if caught < 0 || !recoverable(ctx, err) {
		return nil, exit{}, err
	}
	ctx.Logger().Info("a state handles an error", "state", s.name, "error", err)
	// A result that cannot be merged may be the very error that is handled.
	for _, c := range slices.Concat(v.changes...) {
		if merged, err := r.meter().apply(v.data, c); err == nil {
			v.data = merged
		}
	}
	return v.data, s.handlers[caught].exit, r.meter().spend(0)
}

// sleep records nothing for no time, so that a loop of such sleeps is seen not to wait.
func sleep(ctx *flow.Context, d time.Duration) error {
	if d <= 0 {
		return nil
	}
	return flow.Sleep(ctx, d)
}
