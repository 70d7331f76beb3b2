package engine

import (
	"cmp"
	"context"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Update implements [protocol.Engine].
func (n *Namespace) Update(ctx context.Context, request protocol.UpdateRequest) (protocol.UpdateStatus, error) {
	if err := request.Check(); err != nil {
		return protocol.UpdateStatus{}, err
	}
	k := knock{kind: protocol.UpdateMessage, name: request.Name, input: request.Input, request: kernel.UpdateRequest(request.ID)}
	if err := n.takeIn(ctx, admission.New, request.Values().All()); err != nil {
		return protocol.UpdateStatus{}, err
	}
	status, _, err := n.findUpdate(ctx, request.RunRef, request.ID, k, func(t *turn, d door) error {
		return t.apply(kernel.Update{UpdateRequest: request, Door: d.Door})
	})
	return status, err
}

// AwaitUpdate implements [protocol.Engine].
func (n *Namespace) AwaitUpdate(ctx context.Context, wait protocol.UpdateWait) (protocol.UpdateStatus, error) {
	for {
		status, last, err := n.lookAtUpdate(ctx, wait.WorkflowID, wait.ID, func(t *turn, _ door) error { return t.state.Run.Is(history.RunID{}) })
		if err != nil || status.Stage >= min(wait.Until, protocol.UpdateClosed) {
			return status, err
		}
		growth := protocol.HistoryRequest{RunRef: protocol.RunRef{WorkflowID: wait.WorkflowID, RunID: status.RunID}, After: last, Limit: 1, Wait: true}
		if _, err := n.History(ctx, growth); err != nil {
			return status, err
		}
	}
}

// WithdrawUpdate rejects an update if no worker has begun to validate it, and returns where it stands.
func (n *Namespace) WithdrawUpdate(ctx context.Context, workflowID, id string) (protocol.UpdateStatus, error) {
	status, _, err := n.lookAtUpdate(ctx, workflowID, id, func(t *turn, _ door) error { return t.apply(kernel.WithdrawUpdate{ID: id}) })
	return status, err
}

func (n *Namespace) lookAtUpdate(ctx context.Context, workflowID, id string, first func(*turn, door) error) (protocol.UpdateStatus, int64, error) {
	if err := protocol.CheckName("update id", id); err != nil {
		return protocol.UpdateStatus{}, 0, err
	}
	return n.findUpdate(ctx, protocol.RunRef{WorkflowID: workflowID}, id, knock{request: kernel.UpdateRequest(id)}, first)
}

// findUpdate returns where an update stands once first has had its turn, and how long
// the current run's history then was.
func (n *Namespace) findUpdate(ctx context.Context, ref protocol.RunRef, id string, k knock, first func(*turn, door) error) (status protocol.UpdateStatus, last int64, err error) {
	var outcome int64 // the position of that event
	err = n.enter(ctx, ref, k, func(t *turn, d door) error {
		if err := first(t, d); err != nil {
			return err
		}
		status, last, outcome = protocol.UpdateStatus{RunID: t.state.Run.ID}, t.state.Run.Last, 0
		if open, ok := t.state.OpenUpdate(id); ok {
			status.Name, status.Stage = open.Name, open.Stage
		} else if receipt, ok := t.state.Receipts()[k.request]; ok {
			outcome = receipt.Position
		} else if d.Earlier != nil {
			status.RunID, outcome = d.earlierRun, d.Earlier.Position
		} else {
			return protocol.NoSuchUpdate.Errorf("workflow %q has had no update %q", ref.WorkflowID, id)
		}
		return nil
	})
	if err != nil || outcome == 0 {
		return status, last, err
	}
	ref.RunID, status.Stage = status.RunID, protocol.UpdateClosed
	page, err := n.History(ctx, protocol.HistoryRequest{RunRef: ref, After: outcome - 1, Limit: 1})
	if len(page.Events) == 0 {
		return status, last, cmp.Or(err, protocol.Unavailable.Errorf("the outcome of update %q is missing", id))
	}
	switch event := page.Events[0].Body.(type) {
	case *history.UpdateRejected:
		status.Name, status.Failure, status.Rejected = event.Name, &event.Failure, true
	case *history.UpdateCompleted:
		status.Name, status.Result, status.Failure, status.RunStatus = event.Name, event.Result, event.Failure, protocol.Status(event.RunStatus)
	}
	return status, last, nil
}
