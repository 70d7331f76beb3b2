package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/store"
)

// pruneAtOnce bounds how long retention keeps commits waiting.
const pruneAtOnce = 250

// runChores applies retention, and finishes the deletion of namespaces.
func (e *Engine) runChores(ctx context.Context) {
	for e.await(ctx, e.chores) {
		for _, t := range *e.tenants.byName.Load() {
			next, err := e.tidy(ctx, t)
			if err != nil && ctx.Err() == nil {
				e.log.Warn("deleting old data failed; trying again", "namespace", t.Name, "error", err)
				next = e.now().Add(cleanEvery)
			}
			if next != 0 {
				e.chores.setBy(next)
			}
		}
	}
}

// tidy returns when it should be called again, or zero. It leaves a long backlog for the next round,
// so that one namespace cannot keep the others waiting.
func (e *Engine) tidy(ctx context.Context, t *tenant) (next history.Time, _ error) {
	writable := e.Admit(admission.Finishing) == nil
	switch settled := t.DeletedAt.Add(settleDeletion); {
	case t.DeletedAt == 0 && t.retention == 0:
		return 0, nil
	case !writable:
		return e.now().Add(cleanEvery), nil
	case t.DeletedAt != 0 && settled > e.now():
		return settled, nil
	case t.DeletedAt != 0:
		return 0, e.finishDeletion(ctx, t.Namespace)
	}
	pass, err := (&Namespace{engine: e, name: t.Name}).Prune(ctx, protocol.PruneRequest{Limit: protocol.MaxPruneSize})
	if err != nil || pass.Retention == 0 {
		return 0, err
	}
	more, err := e.store.PruneSchedules(ctx, t.Name, pass.Cutoff)
	if err == nil && len(pass.Runs) > 0 { // an answer that nobody collected may quote one of them
		err = e.store.RemoveExpiredQuestions(ctx, e.now())
	}
	if more || len(pass.Runs) == protocol.MaxPruneSize {
		return e.now(), err
	}
	return e.now().Add(min(max(t.retention/10, time.Second), 10*time.Minute)), err
}

// Prune implements [protocol.Engine].
func (n *Namespace) Prune(ctx context.Context, r protocol.PruneRequest) (reply protocol.PruneReply, _ error) {
	e := n.engine
	// Nothing is deleted by a retention that has since been raised.
	if err := cmp.Or(r.Check(), e.Admit(admission.Finishing), e.storeError(ctx, e.readTenants(ctx))); err != nil || n.Retention() == 0 {
		return reply, err
	}
	reply.Retention = n.Retention()
	reply.Cutoff = e.now().Add(-reply.Retention)
	for after := (store.ClosedRun{}); len(reply.Runs) < r.Limit; {
		page, err := e.store.ClosedBefore(ctx, n.name, reply.Cutoff, after, pruneAtOnce)
		if err != nil || len(page) == 0 {
			return reply, e.storeError(ctx, err)
		}
		expired, err := n.expired(ctx, page, r.Only, reply.Cutoff)
		if expired = expired[:min(len(expired), r.Limit-len(reply.Runs))]; err == nil && !r.DryRun {
			err = n.remove(ctx, expired)
		}
		if errors.Is(err, store.ErrArchived) {
			continue
		} else if err != nil {
			return reply, e.storeError(ctx, err)
		}
		after, reply.Runs = page[len(page)-1], append(reply.Runs, expired...)
	}
	return reply, nil
}

func (n *Namespace) expired(ctx context.Context, closed []store.ClosedRun, only []history.RunID, cutoff history.Time) (expired []protocol.RunRef, _ error) {
	for _, run := range closed {
		if run.Archived || len(only) > 0 && !slices.Contains(only, run.RunID) {
			continue
		}
		if run.Redrivable {
			if needed, err := n.isRedriven(ctx, run, cutoff); err != nil {
				return nil, err
			} else if needed {
				continue
			}
		}
		expired = append(expired, run.RunRef)
	}
	return expired, nil
}

// isRedriven reports whether a redrive, which reads the receipts of the run's transactional steps, is recent or still open.
func (n *Namespace) isRedriven(ctx context.Context, run store.ClosedRun, cutoff history.Time) (bool, error) {
	const tail = 100
	page, err := n.History(ctx, protocol.HistoryRequest{RunRef: run.RunRef, After: max(run.Events-tail, 0)})
	for _, e := range page.Events {
		if fork, ok := e.Body.(*history.WorkflowForked); ok && err == nil {
			var copied kernel.Run
			if copied, err = n.engine.store.Run(ctx, kernel.Key{Namespace: n.name, WorkflowID: fork.WorkflowID}, history.RunID{}); e.Time > cutoff || copied.Status == protocol.Running {
				return true, nil
			}
		}
	}
	if errors.Is(err, protocol.NotFound) {
		return false, nil
	}
	return false, err
}

func (n *Namespace) remove(ctx context.Context, runs []protocol.RunRef) error {
	if len(runs) == 0 {
		return nil
	}
	ids, released := make([]history.RunID, len(runs)), n.engine.payloads.ReleasedUntil()
	for i, run := range runs {
		ids[i] = run.RunID
	}
	n.engine.cleanup.setBy(released)
	return n.engine.store.RemoveRuns(ctx, n.name, ids, released)
}
