package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
	"github.com/perdure-dev/perdure/internal/visibility"
)

// Batch implements [protocol.Engine].
func (n *Namespace) Batch(ctx context.Context, r protocol.BatchRequest) (reply protocol.BatchReply, _ error) {
	if err := r.Check(); err != nil {
		return reply, err
	}
	reply.Since = cmp.Or(r.Since, n.engine.now())
	filters, err := n.filtersOf(ctx, r.Filter)
	if err != nil {
		return reply, err
	} else if filters = batchFilters(r, filters); len(filters) == 0 {
		return reply, protocol.Invalid.Errorf("a batch can %s only runs that are %v", r.Action, r.Action.Statuses())
	}
	page, err := n.list(ctx, r.Filter, filters)
	var results []*protocol.BatchResult
	for _, run := range page.Runs {
		// Only a workflow's last run is redriven. Any other action wants one that is, or was just, followed by an open one.
		applies := (run.Status == protocol.Running || run.Current == (r.Action == protocol.BatchRedrive)) && (len(r.Only) == 0 || slices.Contains(r.Only, run.RunID))
		if applies && r.Action != protocol.BatchRedrive && err == nil {
			applies, err = n.goesOn(ctx, run)
		}
		if applies {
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

// goesOn reports whether the run is open, or has by itself handed over to one that is. A redrive is no such run.
func (n *Namespace) goesOn(ctx context.Context, listed protocol.Summary) (bool, error) {
	for ref, open := listed.RunRef, listed.Status == protocol.Running; !open; {
		run, err := n.run(ctx, ref)
		if open = run.Status == protocol.Running; err != nil || open {
			return open, err
		}
		outcome, err := n.engine.store.Outcome(ctx, run)
		if ref.RunID = outcome.Next; ref.RunID.IsZero() || run.Status == protocol.Terminated {
			return false, n.engine.storeError(ctx, err)
		}
	}
	return true, nil
}

// batchFilters narrows them to the runs that the action applies to.
func batchFilters(r protocol.BatchRequest, given []visibility.Filter) (filters []visibility.Filter) {
	for _, f := range given {
		withFailures := slices.Contains(f.Statuses, protocol.Failed)
		f.Statuses = slices.DeleteFunc(f.Statuses, func(s protocol.Status) bool {
			// A run that someone has stopped on purpose is redriven only if it is asked for by that name.
			unasked := (s == protocol.Cancelled || s == protocol.Terminated) && withFailures && len(r.Filter.Statuses) == 0
			return unasked || !slices.Contains(r.Action.Statuses(), s)
		})
		if len(f.Statuses) == 0 {
			continue
		}
		filters = append(filters, f)
		if r.Since != 0 && r.Action != protocol.BatchRedrive && len(f.Reasons) == len(protocol.Reasons) {
			// A run that has handed over since the batch began stands in for the next, which is above the cursor.
			closedSince := visibility.Condition{Field: visibility.CloseTime, Op: visibility.Greater, Times: []history.Time{r.Since}}
			f.Statuses, f.Conditions = []protocol.Status{protocol.Continued, protocol.Failed, protocol.TimedOut}, append(slices.Clip(f.Conditions), closedSince)
			filters = append(filters, f)
		}
	}
	return filters
}

// actOn names the run only to redrive it. An open one may have continued as new since it was listed.
func (n *Namespace) actOn(ctx context.Context, r protocol.BatchRequest, run protocol.Summary) (err error) {
	current := protocol.RunRef{WorkflowID: run.WorkflowID}
	stop := protocol.StopRequest{RunRef: current, As: protocol.Terminated, Reason: r.Reason, RequestID: r.RequestID}
	switch r.Action {
	case protocol.BatchCancel:
		return n.CancelAnyhow(ctx, current, r.Reason)
	case protocol.BatchTerminate:
		_, err = n.Stop(ctx, stop)
	case protocol.BatchSignal:
		_, err = n.Signal(ctx, protocol.SignalRequest{RunRef: current, Name: r.Signal, Input: r.Input, RequestID: r.RequestID})
	case protocol.BatchRedrive:
		_, err = n.Fork(ctx, protocol.ForkRequest{RunRef: run.RunRef, Intervention: history.Intervention{Reason: r.Reason, RequestID: r.RequestID}})
	}
	return err
}

// CancelAnyhow closes a run at once if its code cannot be asked.
func (n *Namespace) CancelAnyhow(ctx context.Context, ref protocol.RunRef, reason string) error {
	_, err := n.Cancel(ctx, protocol.CancelRequest{RunRef: ref, Reason: reason})
	if errors.Is(err, protocol.Unsupported) {
		_, err = n.Stop(ctx, protocol.StopRequest{RunRef: ref, As: protocol.Cancelled, Reason: reason})
	}
	return err
}
