package engine

import (
	"context"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// An Overdue run has a timer, a timeout or a lapsed lease that no engine has yet acted on.
type Overdue struct {
	protocol.RunRef
	Since    history.Time
	TimedOut []int // the steps of its activities that have
}

// Overdue returns those that have been so for longest. It seldom finds any.
func (n *Namespace) Overdue(ctx context.Context, limit int) (found []Overdue, _ error) {
	runs, err := n.engine.store.Overdue(ctx, n.name, n.engine.now(), limit)
	if err != nil {
		return nil, n.engine.storeError(ctx, err)
	}
	for _, run := range runs {
		overdue := Overdue{RunRef: protocol.RunRef{WorkflowID: run.WorkflowID, RunID: run.ID}, Since: run.WakeAt}
		if err := n.inspect(ctx, overdue.RunRef, func(s *kernel.State) { overdue.TimedOut = s.TimedOut(n.engine.now()) }); err != nil {
			return nil, err
		}
		found = append(found, overdue)
	}
	return found, nil
}

// Wake does what is due in a run, and reports whether anything was.
func (n *Namespace) Wake(ctx context.Context, workflowID string) (changed bool, _ error) {
	if err := n.engine.Admit(admission.New); err != nil {
		return false, err
	}
	err := n.update(ctx, workflowID, func(t *turn) error {
		err := t.tick()
		changed = t.state.Run.Version != t.before.Version
		return err
	})
	return changed, err
}
