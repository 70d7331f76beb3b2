package flow

import (
	"context"
	"time"

	"github.com/perdure-dev/perdure/durable"
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Status says whether a run is open, and if not, how it closed.
type Status string

// The statuses. A run that is waiting or parked is still running.
const (
	StatusRunning    Status = "running"
	StatusCompleted  Status = "completed"
	StatusFailed     Status = "failed"
	StatusCancelled  Status = "cancelled"
	StatusTerminated Status = "terminated"
	StatusTimedOut   Status = "timed_out"
	StatusContinued  Status = "continued"
)

// Description is the state of a run.
type Description struct {
	Summary
	Err error // why it closed without completing

	// Parked is set while the workflow's code cannot go on with the run.
	Parked *Parked
	// Pending is what the run is waiting for, in the order it was started.
	Pending []Pending
	// UnhandledSignals names each signal that was accepted and not received.
	UnhandledSignals []string
	// Updates are those that have no outcome yet, in order.
	Updates []OpenUpdate
	// Streams are those that have had a message or are waited for, by name.
	Streams []StreamState
	Budget  Budget

	Labels map[string]string
	memo   history.Payload // for Memo.Of

	// StartedBy is the subject of the token that started it, if one did.
	StartedBy string
	// Parent is zero unless it is a child.
	Parent RunRef
	// Children are the workflows that it has started, in order.
	Children []ChildRun
	// CancelBy is when it will be closed regardless, if it has been asked to cancel.
	CancelBy time.Time
	// Interventions are the last twenty things that operators have done to it, oldest first.
	Interventions []Intervention
}

// An Intervention is a pause, a fork or the like.
type Intervention struct {
	At   time.Time
	What string
	Note
}

// OpenUpdate is an update that waits for its handler, or is being handled.
type OpenUpdate struct {
	ID, Name string
	Accepted bool
}

// StreamState holds the positions of the last message that was received, and appended.
type StreamState struct {
	Name         string
	Cursor, Last int64
}

// ChildRun is a workflow that a run has started, as that run last heard of it.
type ChildRun struct {
	RunRef
	Workflow string
	Status   Status // empty if it is detached
}

// Parked says why a run is set aside. Nothing of it is lost. It is tried again
// whenever a new worker appears, and otherwise at growing intervals.
type Parked struct {
	Reason    string
	Recorded  string // the step that history has, if the code strayed from it
	Attempted string // what the code did
	Site      string // file:line in the workflow's code
	Stack     string // of a panic
}

// Pending is a step that has no outcome yet.
type Pending struct {
	Step      int    // its number in the run, from 1
	Kind      string // "step", "activity", "effect", "store", "timer", "signal", "condition", "receive", "send", "child", "start", "join" or "call"
	Name      string
	Attempts  int       // how many have started
	Until     time.Time // when its timer, timeout or backoff ends, if it has one
	LastError string    // the start of the last failed attempt's message
}

// Describe returns the state of the workflow with that id.
func (c *Client) Describe(ctx context.Context, workflowID string) (Description, error) {
	return c.DescribeRun(ctx, RunRef{WorkflowID: workflowID})
}

// DescribeRun is [Client.Describe] for one run, which another may have followed.
func (c *Client) DescribeRun(ctx context.Context, run RunRef) (Description, error) {
	ref, err := run.parse()
	if err != nil {
		return Description{}, err
	}
	d, err := c.engine.Describe(ctx, ref)
	if err != nil {
		return Description{}, err
	}
	description := Description{
		Summary: summaryOf(d.Summary), UnhandledSignals: d.Unhandled, CancelBy: d.CancelBy.Std(), Budget: budgetOf(d.Budget), memo: d.Memo, StartedBy: d.StartedBy,
	}
	description.Detail = d.Why()
	for _, i := range d.Interventions {
		description.Interventions = append(description.Interventions, Intervention{i.At.Std(), i.What, Note{i.By, i.Reason}})
	}
	description.Labels, _ = durable.Decode[map[string]string](d.Labels) // it may have none
	for _, u := range d.Updates {
		description.Updates = append(description.Updates, OpenUpdate{u.ID, u.Name, u.Stage == protocol.UpdateAccepted})
	}
	for _, s := range d.Streams {
		description.Streams = append(description.Streams, StreamState{s.Name, s.Cursor, s.Last})
	}
	if d.Parent != nil {
		description.Parent = RunRef{d.Parent.WorkflowID, d.Parent.RunID.String()}
	}
	for _, c := range d.Children {
		description.Children = append(description.Children, ChildRun{RunRef{c.WorkflowID, c.RunID.Text()}, c.Workflow, Status(c.Status)})
	}
	if d.Outcome.Failure != nil {
		description.Err = causeOf(d.Outcome.Failure)
	}
	if d.Parked != nil {
		description.Parked = new(Parked(*d.Parked))
	}
	for _, p := range d.Pending {
		description.Pending = append(description.Pending, Pending{p.Step, string(p.Kind), p.Name, p.Attempt, p.Until.Std(), p.LastError})
	}
	return description, nil
}
