package flow

import (
	"context"
	"iter"

	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Batch is one action on every run that a filter matches. Runs that start meanwhile are left out.
type Batch struct {
	// Filter cannot be empty. To mean every run, name a status.
	Filter
	Note
	Action BatchAction
	// DryRun only yields the runs.
	DryRun bool
}

// A BatchAction is one of the three below, or what [BatchSignal] returns.
type BatchAction struct {
	action protocol.BatchAction
	signal SignalValue
}

// The actions.
var (
	// BatchCancel is [Client.Cancel], but closes at once a run whose SDK cannot be asked.
	BatchCancel    = BatchAction{action: protocol.BatchCancel}
	BatchTerminate = BatchAction{action: protocol.BatchTerminate}
	// BatchRedrive leaves cancelled and terminated runs, unless the filter names those statuses and not failed.
	BatchRedrive = BatchAction{action: protocol.BatchRedrive}
)

// BatchSignal sends each the signal. With [SignalValue.Once], the whole batch is safe to repeat.
func BatchSignal(signal SignalValue) BatchAction { return BatchAction{protocol.BatchSignal, signal} }

// A BatchResult is what became of one run.
type BatchResult struct {
	Summary       // as it was before
	Refusal error // why it was left alone, such as [ErrRunClosed]
}

// Batch yields each result as it comes, newest run first. It works a hundred runs ahead of the loop,
// and ends after an error or when the loop does.
func (c *Client) Batch(ctx context.Context, b Batch) iter.Seq2[BatchResult, error] {
	return func(yield func(BatchResult, error) bool) {
		signal := b.Action.signal
		if signal.err != nil {
			yield(BatchResult{}, signal.err)
			return
		}
		r := protocol.BatchRequest{Filter: b.request(), Action: b.Action.action, Intervention: b.intervention(), Signal: signal.name, Input: signal.input, DryRun: b.DryRun}
		r.RequestID = signal.key
		for done, err := range protocol.Batched(ctx, c.engine, r) {
			result := BatchResult{Summary: summaryOf(done.Summary)}
			if done.Refusal != nil {
				result.Refusal = done.Refusal
			}
			if !yield(result, err) {
				return
			}
		}
	}
}
