package protocol

import (
	"cmp"
	"context"
	"crypto/rand"
	"iter"
	"slices"
	"strings"

	"github.com/perdure-dev/perdure/internal/history"
)

// A BatchAction is what a batch does to each run.
type BatchAction string

// The actions.
const (
	// BatchCancel is cooperative where the run's code allows that.
	BatchCancel    BatchAction = "cancel"
	BatchTerminate BatchAction = "terminate"
	BatchSignal    BatchAction = "signal"
	BatchRedrive   BatchAction = "redrive"
)

// BatchActions lists them all.
var BatchActions = []BatchAction{BatchCancel, BatchTerminate, BatchSignal, BatchRedrive}

// Statuses returns those of the runs that it can be done to.
func (a BatchAction) Statuses() []Status {
	if a == BatchRedrive {
		return []Status{Failed, Cancelled, Terminated, TimedOut}
	}
	return []Status{Running}
}

// BatchRequest asks for one page of a batch. It is safe to repeat under the same request id.
type BatchRequest struct {
	Filter               ListRequest
	Action               BatchAction
	history.Intervention `cbor:"Intervention"`
	Signal               string
	Input                history.Payload
	Since                history.Time    // from the page before
	Only                 []history.RunID `cbor:",omitempty"` // if any are named, the rest of the page is left out
	DryRun               bool
}

// Values implements [history.Carrier].
func (r *BatchRequest) Values() history.Values { return history.Values{&r.Input} }

// Check refuses a malformed request.
func (r BatchRequest) Check() error {
	switch f := r.Filter; {
	case !slices.Contains(BatchActions, r.Action):
		return Invalid.Errorf("%.40q is not one of the actions %v", r.Action, BatchActions)
	case strings.TrimSpace(f.Query)+f.WorkflowID+f.Workflow+f.Queue+f.Build == "" && len(f.Statuses)+len(f.Reasons) == 0:
		return Invalid.Errorf("a batch needs a query or a filter; to mean every run, name a status")
	case len(r.Only) > MaxListSize:
		return Invalid.Errorf("a batch names at most %d runs", MaxListSize)
	case r.Action == BatchSignal:
		if err := (SignalRequest{Name: r.Signal, Input: r.Input}).Check(); err != nil {
			return err
		}
	}
	return cmp.Or(r.Filter.Check(), checkIntervention(r.Intervention))
}

// BatchReply says what became of each run on the page.
type BatchReply struct {
	Results []BatchResult
	Next    history.RunID // zero on the last page
	Since   history.Time  // when the batch began
}

// A BatchResult is that of one run.
type BatchResult struct {
	Summary `cbor:"Run"`
	// Refusal, if set, is why the run was left as it was.
	Refusal *Error
}

// Batched yields the result for each run that matches. It ends after an error.
func Batched(ctx context.Context, e Engine, r BatchRequest) iter.Seq2[BatchResult, error] {
	return func(yield func(BatchResult, error) bool) {
		for r.Filter.Limit, r.RequestID = 100, cmp.Or(r.RequestID, rand.Text()); ; {
			page, err := e.Batch(ctx, r)
			if err != nil {
				yield(BatchResult{}, err)
				return
			}
			for _, result := range page.Results {
				if !yield(result, nil) {
					return
				}
			}
			if r.Filter.Before, r.Since = page.Next, page.Since; page.Next.IsZero() {
				return
			}
		}
	}
}
