package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// maxCopyBytes bounds the history that a fork copies in one commit.
const maxCopyBytes = 256 << 20

// Intervene implements [protocol.Engine].
func (n *Namespace) Intervene(ctx context.Context, r protocol.InterveneRequest) (reply protocol.InterveneReply, err error) {
	if err := cmp.Or(r.Check(), n.engine.Admit(admission.Finishing)); err != nil {
		return reply, err
	}
	r.By = n.actor(r.By)
	err = n.command(ctx, r.RunRef, func(t *turn) error {
		before, repeated := t.state.Run, t.state.HadIntervention(r.RequestID)
		err := t.apply(kernel.Intervene{InterveneRequest: r})
		reply = protocol.InterveneReply{RunID: before.ID, Changed: repeated || t.state.Run.Version != before.Version}
		if repair, ok := t.state.LastIntervention().(*history.RepairRequested); ok && r.Action == protocol.Repair && t.state.Open() {
			reply.Changed = repair.Dispatched
		}
		return err
	})
	return reply, err
}

// Fork implements [protocol.Engine].
func (n *Namespace) Fork(ctx context.Context, r protocol.ForkRequest) (protocol.ForkReply, error) {
	if err := cmp.Or(r.Check(), n.engine.Admit(admission.New)); err != nil {
		return protocol.ForkReply{}, err
	}
	r.By = n.actor(r.By)
	var original past
	for {
		if reply, err := n.earlierFork(ctx, r); reply.Repeated || err != nil {
			return reply, err
		}
		if err := original.read(ctx, n, r.RunRef); err != nil {
			return protocol.ForkReply{}, err
		}
		fork, err := kernel.PlanFork(r, original.run, slices.Concat(original.events, original.held))
		if err == nil {
			err = n.heedChildren(ctx, fork)
		}
		if err != nil {
			return protocol.ForkReply{}, err
		}
		if reply, err := n.applyFork(ctx, fork); !errors.Is(err, kernel.ErrOriginalMoved) {
			return reply, err
		}
	}
}

func (n *Namespace) heedChildren(ctx context.Context, fork *kernel.Fork) error {
	for _, id := range fork.KeptChildren() {
		child, err := n.engine.store.Run(ctx, kernel.Key{Namespace: n.name, WorkflowID: id}, history.RunID{})
		if err := cmp.Or(n.engine.storeError(ctx, err), fork.HeedChild(child)); err != nil {
			return err
		}
	}
	return nil
}

// earlierFork finds the copy that the same request made, or any that redrove the run it names.
func (n *Namespace) earlierFork(ctx context.Context, r protocol.ForkRequest) (reply protocol.ForkReply, err error) {
	id := cmp.Or(r.As, r.WorkflowID)
	err = n.update(ctx, id, func(t *turn) error {
		reply = protocol.ForkReply{}
		f := t.state.ForkOf()
		if f != nil && f.WorkflowID == r.WorkflowID && (r.RequestID != "" && f.RequestID == r.RequestID || f.Redrive && r.Step == 0 && f.RunID == r.RunID) {
			reply = protocol.ForkReply{RunRef: protocol.RunRef{WorkflowID: id, RunID: t.state.Run.ID}, Original: f.RunID, Repeated: true, Step: f.Step}
		}
		return nil
	})
	return reply, err
}

func (n *Namespace) applyFork(ctx context.Context, fork *kernel.Fork) (protocol.ForkReply, error) {
	reply := fork.Plan
	err := n.command(ctx, reply.RunRef, func(t *turn) error {
		if fork.DryRun {
			return fork.Admit(t.state)
		}
		err := t.apply(fork)
		reply.RunID = t.state.Run.ID
		return err
	})
	if err == nil && fork.As != "" && !fork.DryRun {
		// The copy stands, and names its original, whatever comes of this.
		_ = n.apply(ctx, fork.WorkflowID, kernel.MarkForked{Original: reply.Original, Event: fork.Mark(reply.RunID)})
	}
	return reply, err
}

// A past is all that has happened to one run.
type past struct {
	run          kernel.Run
	events, held []history.Event
	bytes        int
}

// read brings it up to date.
func (p *past) read(ctx context.Context, n *Namespace, ref protocol.RunRef) error {
	before := p.run.ID
	if err := n.inspect(ctx, ref, func(s *kernel.State) { p.run, p.held = s.Run, s.Snapshot().Held.Events }); err != nil {
		return err
	}
	if p.run.ID != before {
		p.events, p.bytes = nil, 0
	}
	events, err := n.engine.store.Events(ctx, p.run, int64(len(p.events)), maxCopyBytes-p.bytes)
	for _, e := range events {
		p.events, p.bytes = append(p.events, e), p.bytes+e.Size()
	}
	if p.bytes >= maxCopyBytes {
		return protocol.OverLimit.Errorf("the history of workflow %q is over %d MiB, which is too much to copy", ref.WorkflowID, maxCopyBytes>>20)
	}
	return n.engine.storeError(ctx, err)
}
