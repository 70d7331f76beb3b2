package protocol

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
)

// A RunRef names a run.
type RunRef struct {
	WorkflowID string
	RunID      history.RunID // zero for the workflow's current run
}

// StartRequest starts a workflow.
type StartRequest struct {
	WorkflowID string
	Workflow   string
	Queue      string
	Input      history.Payload
	IfTaken    IfTaken

	history.Tags  `cbor:"Tags"`
	history.Terms `cbor:"Terms"`
	// RequestID, if set, keeps a repeat from starting a closed workflow again.
	RequestID string
	// Activity, if set, is all that the run does. It needs only its name, retries and timeouts.
	Activity *history.ActivityScheduled `cbor:",omitempty"`
}

// IfTaken says what a start does if its workflow id has been started before.
type IfTaken uint8

// The choices.
const (
	// JoinSame gives the earlier run if it has the same workflow and an equal
	// input. Any other is a [StartMismatch].
	JoinSame IfTaken = iota
	// JoinOpen gives the earlier run if it is still open, and is otherwise Reject.
	JoinOpen
	// Reject records the attempt in the earlier run.
	Reject
)

// Check refuses a malformed request.
func (r StartRequest) Check() error {
	if r.IfTaken > Reject {
		return Invalid.Errorf("a start needs a known policy for a taken id")
	}
	if err := r.checkActivity(); err != nil {
		return err
	}
	return cmp.Or(CheckName("workflow id", r.WorkflowID), CheckName("workflow name", r.Workflow),
		CheckName("queue", r.Queue), CheckPayload("input", r.Input), CheckTags(r.Tags),
		checkTerms(r.Terms), checkOptionalName("request id", r.RequestID))
}

// ActivityHost is the workflow name of the run around a standalone activity.
const ActivityHost = "dw.standalone_activity"

func (r StartRequest) checkActivity() error {
	switch a := r.Activity; {
	case (a != nil) != (r.Workflow == ActivityHost):
		return Invalid.Errorf("the workflow name %q is for standalone activities, and they have no other", ActivityHost)
	case r.Workflow == CallHost:
		return Invalid.Errorf("the workflow name %q is for service calls", CallHost)
	case a == nil:
		return nil
	case a.Local || a.Groups != nil || r.Delay != 0 || r.Retry != nil:
		return Invalid.Errorf("a standalone activity waits on a queue, with no delay and only its own retries")
	}
	command := ScheduleActivity{ActivityScheduled: *r.Activity}
	command.Input = r.Input
	return command.Check()
}

// MaxWeight bounds a fairness key's.
const MaxWeight = 1000

func checkPlacement(p history.Placement) error {
	switch {
	case p.Priority < 0 || p.Priority.Rank() > history.LastRank:
		return Invalid.Errorf("a priority is from 0 to %d", history.LastRank)
	case p.Weight < 0 || p.Weight > MaxWeight:
		return Invalid.Errorf("a weight is from 1 to %d, not %d", MaxWeight, p.Weight)
	case p.Key == Each:
		return Invalid.Errorf("the fairness key %q is reserved", Each)
	}
	return checkOptionalName("fairness key", p.Key)
}

func checkTerms(t history.Terms) error {
	if min(t.RunTimeout, t.ExecutionTimeout, t.Delay) < 0 {
		return Invalid.Errorf("a workflow's timeouts and delay cannot be negative")
	}
	return cmp.Or(checkRetry(t.Retry), checkPlacement(t.Placement), checkMap("context", t.Context, MaxContextSize))
}

// StartReply describes the run that has the id.
type StartReply struct {
	Summary
	Existed  bool
	Rejected bool
}

// SignalRequest sends a signal.
type SignalRequest struct {
	RunRef
	Name      string
	Input     history.Payload
	RequestID string // if set, a second signal with it is acknowledged and dropped
	// Start, if set, is made first unless a run is open, in the same commit.
	Start *StartRequest `cbor:",omitempty"`
}

// Check refuses a malformed request.
func (r SignalRequest) Check() error {
	switch {
	case r.Name == history.StreamSignal:
		return Invalid.Errorf("the signal name %q is reserved", r.Name)
	case r.Start == nil:
	case r.Start.WorkflowID != r.WorkflowID || !r.RunID.IsZero() || r.Start.Activity != nil:
		return Invalid.Errorf("a signal that starts a workflow must name that workflow, and no run")
	default:
		if err := r.Start.Check(); err != nil {
			return err
		}
	}
	return cmp.Or(CheckName("signal name", r.Name), CheckPayload("signal input", r.Input), checkOptionalName("request id", r.RequestID))
}

// SignalReply names the run that has the signal.
type SignalReply struct {
	RunID    history.RunID
	Repeated bool `cbor:",omitempty"`
}

// StopRequest closes a run at once. Its code is not told.
type StopRequest struct {
	RunRef
	As        Status // Cancelled or Terminated
	Reason    string
	RequestID string // if set, a second request with it is acknowledged
	By        string `cbor:",omitempty"`
}

// Check refuses a malformed request.
func (r StopRequest) Check() error {
	if r.As != Cancelled && r.As != Terminated {
		return Invalid.Errorf("a run cannot be stopped as %.40q", r.As)
	}
	return cmp.Or(checkText("the reason", r.Reason), checkOptionalName("request id", r.RequestID))
}

// StopReply names the run that was stopped.
type StopReply struct {
	RunID history.RunID
}

// DefaultCleanup is how long a cancelled run's code gets, unless it is told otherwise.
const DefaultCleanup = 10 * time.Minute

// CancelRequest asks a run's code to clean up and end. It is safe to repeat.
type CancelRequest struct {
	RunRef
	Reason  string
	Cleanup time.Duration // [DefaultCleanup] if zero
	By      string        `cbor:",omitempty"`
}

// Check refuses a malformed request.
func (r CancelRequest) Check() error {
	if r.Cleanup < 0 {
		return Invalid.Errorf("the time for cleaning up cannot be negative")
	}
	return checkText("the reason", r.Reason)
}

// CancelReply describes the request that stands, which is the first.
type CancelReply struct {
	RunID       history.RunID
	Status      Status
	Repeated    bool
	Event       int64 // its position
	RequestedAt history.Time
	Deadline    history.Time
}

// MaxListSize bounds one page of a list.
const MaxListSize = 1000

// ListRequest asks for a page of runs, newest first.
type ListRequest struct {
	WorkflowID string        // any, if empty
	Workflow   string        // any, if empty
	Statuses   []Status      // any, if empty
	Reasons    []Reason      `cbor:",omitempty"` // any, if empty; or else only open runs
	Queue      string        `cbor:",omitempty"` // any, if empty
	Build      string        `cbor:",omitempty"` // any, if empty
	Query      string        `cbor:",omitempty"` // in the visibility language
	Before     history.RunID // the Next of the page before, if there was one
	Limit      int
}

// Check refuses a malformed request.
func (r ListRequest) Check() error {
	if r.Limit < 1 || r.Limit > MaxListSize {
		return Invalid.Errorf("a page holds 1 to %d runs, not %d", MaxListSize, r.Limit)
	}
	for _, status := range r.Statuses {
		if !slices.Contains(Statuses, status) {
			return Invalid.Errorf("%.40q is not one of the statuses %v", status, Statuses)
		}
	}
	for _, reason := range r.Reasons {
		if !slices.Contains(Reasons, reason) {
			return Invalid.Errorf("%.40q is not one of the reasons %v", reason, Reasons)
		}
	}
	return cmp.Or(checkOptionalName("workflow name", r.Workflow), checkOptionalName("workflow id", r.WorkflowID),
		checkOptionalName("queue", r.Queue), checkOptionalName("build id", r.Build))
}

// ListReply is the page.
type ListReply struct {
	Runs []Summary
	Next history.RunID // zero on the last page
}

// Runs yields all that a request matches, in pages that grow. It ends after an error.
func Runs(ctx context.Context, e Engine, r ListRequest) iter.Seq2[Summary, error] {
	return func(yield func(Summary, error) bool) {
		for r.Limit = 100; ; r.Limit = MaxListSize {
			page, err := e.List(ctx, r)
			if err != nil {
				yield(Summary{}, err)
				return
			}
			for _, run := range page.Runs {
				if !yield(run, nil) {
					return
				}
			}
			if r.Before = page.Next; r.Before.IsZero() {
				return
			}
		}
	}
}

// HistoryRequest asks for the events after a position.
type HistoryRequest struct {
	RunRef
	After int64
	Limit int  // if positive, about how many to read
	Wait  bool // for there to be one, unless the run has closed
}

// A Page is consecutive events of a run.
type Page struct {
	RunID  history.RunID
	Events []history.Event
	Last   int64 // the position of the run's last event, which may be beyond the page
	Closed bool  // whether the run has its outcome
}
