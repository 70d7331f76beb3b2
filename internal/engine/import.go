package engine

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/perdure-dev/perdure/internal/bundle"
	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

// Snapshot implements [protocol.Engine].
func (n *Namespace) Snapshot(ctx context.Context, ref protocol.RunRef) (snapshot protocol.Snapshot, err error) {
	n.engine.flush(ctx) // so that its messages to other workflows have their answers
	err = n.inspect(ctx, ref, func(s *kernel.State) { snapshot = s.Snapshot() })
	return snapshot, err
}

// Import implements [protocol.Engine].
func (n *Namespace) Import(ctx context.Context, r protocol.ImportRequest) (reply protocol.ImportReply, err error) {
	if err := n.allow(ctx, admission.New); err != nil {
		return reply, err
	}
	b, err := bundle.Read(bytes.NewReader(r.Bundle), bundle.Trust{Key: r.SigningKey, RequireSignature: r.RequireSignature})
	if err != nil {
		return reply, err
	}
	reply = protocol.ImportReply{RunRef: b.RunRef, Status: protocol.Importable, Warnings: b.Warnings()}
	if b.Leased {
		return reply, protocol.BadBundle.Errorf("tasks.leased: a worker had one of the run's tasks when it was exported; pause the run, let that end, and export it again")
	}
	if b.Workflow == protocol.CallHost {
		return reply, protocol.BadBundle.Errorf("workflow.invalid: it is the run of a service call, which only its caller can make")
	}
	if _, err := n.importWrite(b, r.By); err != nil {
		return reply, err
	}
	for {
		switch imported, err := n.isImported(ctx, b); {
		case imported:
			reply.Status = protocol.AlreadyImported
			return reply, nil
		case err != nil || r.DryRun:
			return reply, err
		}
		if created, err := n.storeImport(ctx, b, r.By); created || err != nil {
			reply.Status = protocol.Imported
			return reply, err
		}
	}
}

// isImported refuses a bundle whose place is taken by anything but itself.
func (n *Namespace) isImported(ctx context.Context, b *bundle.Bundle) (imported bool, _ error) {
	err := n.inspect(ctx, b.RunRef, func(s *kernel.State) { imported = s.ImportedAs() == b.DedupeKey })
	if err == nil && !imported {
		return false, protocol.StartMismatch.Errorf("run %v of workflow %q is here already, and did not come from this bundle", b.RunID, b.WorkflowID)
	} else if !errors.Is(err, protocol.NotFound) {
		return imported, err
	}
	taken, err := n.engine.store.IsTaken(ctx, kernel.Key{Namespace: n.name, WorkflowID: b.WorkflowID}, b.RunID, b.Rows.Successor)
	if taken {
		return false, protocol.StartMismatch.Errorf("another run has the workflow id %q, or another namespace has run %v", b.WorkflowID, b.RunID)
	}
	return false, n.engine.storeError(ctx, err)
}

// storeImport uploads the large values first. Unless the run then claims them, they expire.
func (n *Namespace) storeImport(ctx context.Context, b *bundle.Bundle, by string) (created bool, _ error) {
	e := n.engine
	err := b.Relocate(func(r history.Reference, text io.Reader) (history.Reference, error) {
		return e.payloads.Upload(ctx, n.name, r, text)
	})
	if err != nil {
		return false, e.payloadError(ctx, err)
	}
	write, err := n.importWrite(b, by)
	if err != nil {
		return false, err
	}
	defer e.expect()
	created, err = e.store.Import(ctx, write, b.Effects)
	return created, e.storeError(ctx, err)
}

func (n *Namespace) importWrite(b *bundle.Bundle, by string) (_ *store.Write, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = protocol.BadBundle.Errorf("history_events.invalid: its history contradicts itself: %v", fault)
		}
	}()
	e, state := n.engine, kernel.New(kernel.Key{Namespace: n.name, WorkflowID: b.WorkflowID})
	change, err := state.Apply(kernel.Import{
		RunID: b.RunID, Rows: b.Rows, Events: b.Events, Held: b.Held, Progress: b.Progress,
		Intervention: history.Intervention{By: n.actor(by), RequestID: b.DedupeKey},
	}, e.now(), &e.env)
	if err != nil {
		return nil, err
	}
	c := newCommit(&instance{state: state}, kernel.Run{})
	c.add(change)
	for _, m := range change.Sent {
		c.sent = append(c.sent, store.Letter{Message: m, Node: e.store.Node(), SentAt: e.now()})
	}
	if c.seal(); b.Rows.Successor != 0 {
		c.write.Requests = state.Receipts()
	}
	return &c.write, nil
}
