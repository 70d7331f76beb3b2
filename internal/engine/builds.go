package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/engine/rollout"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

func (e *Engine) readRollouts(ctx context.Context) error {
	changed, err := e.rollouts.Refresh(func() ([]store.Rollout, error) { return e.store.Rollouts(ctx) })
	if changed {
		e.dispatcher.Reconsider()
	}
	return err
}

// Builds implements [protocol.Engine].
func (n *Namespace) Builds(ctx context.Context, r protocol.BuildsRequest) (reply protocol.Builds, err error) {
	e := n.engine
	workers, err := n.Workers(ctx, r.Queue)
	if err != nil {
		return reply, err
	}
	pinned, err := e.store.PinnedRuns(ctx, n.name)
	if err := cmp.Or(err, e.readRollouts(ctx)); err != nil {
		return reply, e.storeError(ctx, err)
	}
	reply.Builds = slices.DeleteFunc(e.rollouts.Builds(n.name, workers, pinned, e.now()), func(b protocol.Build) bool { return cmp.Or(r.Queue, b.Queue) != b.Queue })
	return reply, nil
}

// RollOut implements [protocol.Engine].
func (n *Namespace) RollOut(ctx context.Context, r protocol.RolloutRequest) (reply protocol.RolloutReply, err error) {
	e := n.engine
	if err := cmp.Or(r.Check(), e.Admit(admission.Finishing)); err != nil {
		return reply, err
	}
	queue, err := n.Builds(ctx, protocol.BuildsRequest{Queue: r.Queue})
	if !r.Force {
		reply.Blockages = rollout.Blockages(r, queue.Builds)
	}
	if err == nil && len(reply.Blockages) == 0 {
		r.By = n.actor(r.By)
		err = e.storeError(ctx, e.store.RollOut(ctx, n.name, r, e.now()))
		if e.workersChanged(); err == nil {
			e.log.Info("a build has changed", "namespace", n.name, "queue", r.Queue, "build", r.Build, "change", r.Change, "by", r.By)
			queue, err = n.Builds(ctx, protocol.BuildsRequest{Queue: r.Queue})
		}
	}
	if i := slices.IndexFunc(queue.Builds, func(b protocol.Build) bool { return b.Build == r.Build }); i >= 0 {
		reply.Build = queue.Builds[i]
	}
	return reply, err
}

// Drained reports whether a queue has draining builds, and no other that could take a new run.
func (n *Namespace) Drained(ctx context.Context, queue string) (bool, error) {
	rollouts := &n.engine.rollouts
	if _, selected := rollouts.Selected(n.name, queue); selected || !slices.ContainsFunc(rollouts.On(n.name, queue), protocol.Rollout.Draining) {
		return false, nil
	}
	workers, err := n.Workers(ctx, queue)
	return err == nil && !slices.ContainsFunc(workers, func(w store.Worker) bool {
		return w.Live(n.engine.now()) && !rollouts.Draining(n.name, queue, w.BuildID)
	}), err
}
