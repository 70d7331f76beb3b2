package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Batch implements [protocol.Engine].
func (n *Namespace) Batch(ctx context.Context, r protocol.BatchRequest) (reply protocol.BatchReply, _ error) {
	if err := r.Check(); err != nil {
		return reply, err
	}
	if given := r.Filter.Statuses; len(given) > 0 {
		r.Filter.Statuses = slices.DeleteFunc(r.Action.Statuses(), func(s protocol.Status) bool { return !slices.Contains(given, s) })
	} else {
		r.Filter.Statuses = r.Action.Statuses()
	}
	if len(r.Filter.Statuses) == 0 {
		return reply, protocol.Invalid.Errorf("a batch can %s only runs that are %v", r.Action, r.Action.Statuses())
	}
	page, err := n.List(ctx, r.Filter)
	var results []*protocol.BatchResult
	for _, run := range page.Runs {
		if run.Current { // or else it has been retried, or redriven already
			results = append(results, &protocol.BatchResult{Summary: run})
		}
	}
	if err == nil && !r.DryRun {
		err = together(results, func(result *protocol.BatchResult) error {
			err := n.As(n.actor(r.By)).actOn(ctx, r, result.Summary)
			if errors.Is(err, protocol.Unavailable) || !errors.As(err, &result.Refusal) {
				return err
			}
			return nil
		})
	}
	for _, result := range results {
		reply.Results = append(reply.Results, *result)
	}
	reply.Next = page.Next
	return reply, err
}

// actOn names the run only to redrive it. An open one may have continued as new since it was listed.
func (n *Namespace) actOn(ctx context.Context, r protocol.BatchRequest, run protocol.Summary) (err error) {
	current := protocol.RunRef{WorkflowID: run.WorkflowID}
	stop := protocol.StopRequest{RunRef: current, As: protocol.Terminated, Reason: r.Reason, RequestID: r.RequestID}
	switch r.Action {
	case protocol.BatchCancel:
		return n.cancelAnyhow(ctx, current, r.Reason)
	case protocol.BatchTerminate:
		_, err = n.Stop(ctx, stop)
	case protocol.BatchSignal:
		_, err = n.Signal(ctx, protocol.SignalRequest{RunRef: current, Name: r.Signal, Input: r.Input, RequestID: r.RequestID})
	case protocol.BatchRedrive:
		_, err = n.Fork(ctx, protocol.ForkRequest{RunRef: run.RunRef, Intervention: history.Intervention{Reason: r.Reason, RequestID: r.RequestID}})
	}
	return err
}

// cancelAnyhow closes a run at once if its code cannot be asked.
func (n *Namespace) cancelAnyhow(ctx context.Context, ref protocol.RunRef, reason string) error {
	_, err := n.Cancel(ctx, protocol.CancelRequest{RunRef: ref, Reason: reason})
	if errors.Is(err, protocol.Unsupported) {
		_, err = n.Stop(ctx, protocol.StopRequest{RunRef: ref, As: protocol.Cancelled, Reason: reason})
	}
	return err
}
