package flow

import (
	"context"
	"iter"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Reason is why a run is still open. One that has several shows the first of these.
type Reason string

// The reasons.
const (
	ReasonPaused   Reason = "paused"
	ReasonLimit    Reason = "limit"     // it is parked at one of the engine's
	ReasonParked   Reason = "parked"    // its code cannot go on
	ReasonNoWorker Reason = "no_worker" // it has a task that no live worker takes
	ReasonRetrying Reason = "retrying"  // an open step or activity has had a failed attempt
	ReasonWorking  Reason = "working"
	ReasonEffect   Reason = "effect"
	ReasonStore    Reason = "store"
	ReasonChild    Reason = "child"  // or a workflow that it has joined
	ReasonCall     Reason = "call"   // of an [Operation]
	ReasonSignal   Reason = "signal" // or a message, or a condition
	ReasonTimer    Reason = "timer"
)

// Summary is a run as a list shows it.
type Summary struct {
	WorkflowID  string
	RunID       string
	Workflow    string
	Queue       string
	BusinessKey string
	Status      Status
	StartedAt   time.Time
	ClosedAt    time.Time // zero while it is open
	Events      int64     // the length of its history
	Number      int       // among the runs of its workflow id, from 1
	Build       string    // that it is pinned to, if any
	Reason      Reason    // empty once it has closed
	// Detail says more, such as the last error. A list has it only for the first five reasons.
	Detail string

	Archived bool

	attributes history.Attributes
}

func summaryOf(s protocol.Summary) Summary {
	return Summary{
		s.WorkflowID, s.RunID.String(), s.Workflow, s.Queue, s.BusinessKey, Status(s.Status), s.StartedAt.Std(), s.ClosedAt.Std(),
		s.Events, s.Number, s.Build, Reason(s.Reason), s.Detail, s.Archived, s.Attributes,
	}
}

// A Filter chooses runs. What it leaves empty matches any.
type Filter struct {
	WorkflowID, Workflow, Queue, Build string

	Statuses []Status
	Reasons  []Reason
	// Query is in the visibility language, such as: Region = "eu" AND Total > 100
	Query string
}

func (f Filter) request() protocol.ListRequest {
	r := protocol.ListRequest{WorkflowID: f.WorkflowID, Workflow: f.Workflow, Queue: f.Queue, Build: f.Build, Query: f.Query}
	for _, status := range f.Statuses {
		r.Statuses = append(r.Statuses, protocol.Status(status))
	}
	for _, reason := range f.Reasons {
		r.Reasons = append(r.Reasons, protocol.Reason(reason))
	}
	return r
}

// Runs yields those that match, newest first. It reads them a page at a time, and ends after an error.
func (c *Client) Runs(ctx context.Context, filter Filter) iter.Seq2[Summary, error] {
	return func(yield func(Summary, error) bool) {
		for run, err := range protocol.Runs(ctx, c.engine, filter.request()) {
			if err != nil {
				yield(Summary{}, err)
			} else if !yield(summaryOf(run), nil) {
				return
			}
		}
	}
}
