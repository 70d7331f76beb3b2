package protocol

import (
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
)

// Status says whether a run is open, and if not, how it closed.
type Status string

// The statuses.
const (
	Running    Status = "running"
	Completed  Status = "completed"
	Failed     Status = "failed"
	Cancelled  Status = "cancelled"
	Terminated Status = "terminated"
	TimedOut   Status = "timed_out"
	Continued  Status = "continued"
)

// Statuses lists them all.
var Statuses = []Status{Running, Completed, Failed, Cancelled, Terminated, TimedOut, Continued}

// OnWire is what the contract calls the status. It has no word for two of them.
func (s Status) OnWire() Status {
	switch s {
	case TimedOut:
		return Failed
	case Continued:
		return Completed
	}
	return s
}

// Outcome is how a run closed.
type Outcome struct {
	RunID   history.RunID
	Status  Status
	Result  history.Payload
	Failure *history.Failure // unless it completed or continued
	Next    history.RunID    // the run that carries on from it, if one does
}

// Summary is a run as a list shows it.
type Summary struct {
	RunRef
	Workflow    string
	Queue       string
	BusinessKey string
	Attributes  history.Attributes `cbor:",omitempty"`
	Status      Status
	StartedAt   history.Time
	ClosedAt    history.Time
	Events      int64
	Number      int  // among the runs of its id, from 1
	Current     bool // whether it is the last of them
	Begun       bool // whether workflow code has run
	Parked      *Fault

	Reason   Reason `cbor:",omitempty"`
	Detail   string `cbor:",omitempty"` // of a reason that a person should look into
	Build    string `cbor:",omitempty"` // that it is pinned to
	Foreign  bool   `cbor:",omitempty"` // whether its code is not Go
	Archived bool   `cbor:",omitempty"`
}

// Description is the state of a run.
type Description struct {
	Summary
	Call      *history.ServedCall `cbor:",omitempty"` // if that is all the run does
	Outcome   Outcome
	Input     history.Payload
	Memo      history.Payload
	Labels    history.Payload
	Budget    history.Budget
	Deadlines history.Deadlines
	Terms     history.Terms
	MovedAt   history.Time  // of the last event
	Busy      bool          // whether workflow code is running, or due to
	Pending   []PendingStep // in step order
	Tasks     []TaskState   `cbor:",omitempty"` // in step order
	Unhandled []string      // the name of each signal that no wait has consumed, in order
	Updates   []OpenUpdate  // in order
	Streams   []Stream      // by name
	Parent    *history.Link
	Children  []Child // in step order
	// CancelBy is when the run closes regardless, if it has been asked to cancel.
	CancelBy   history.Time
	Occurrence *history.Occurrence `cbor:",omitempty"` // that started it
	Activity   string              `cbor:",omitempty"` // that it hosts, if that is standalone
	StartedBy  string              `cbor:",omitempty"`

	// Interventions are the latest things that operators have done to it, oldest first.
	Interventions []Intervention `cbor:",omitempty"`
}

// An Intervention says who did what.
type Intervention struct {
	At         history.Time
	What       string
	By, Reason string
}

// Leased reports whether a worker has any of the run's tasks.
func (d Description) Leased() bool {
	return slices.ContainsFunc(d.Tasks, func(t TaskState) bool { return t.Worker != "" })
}

// A TaskState is work that a worker has, or may take.
type TaskState struct {
	Step      int    // zero for the run's code
	Worker    string // empty while it waits
	ExpiresAt history.Time
}

// An OpenUpdate is one that has no outcome yet.
type OpenUpdate struct {
	ID, Name string
	Stage    UpdateStage
}

// A Child is a workflow that a run has started.
type Child struct {
	RunRef   // of the last run that its parent has heard of
	Step     int
	Workflow string
	Status   Status // empty if it is detached
}

// StepKind is what sort of thing a step is.
type StepKind string

// The kinds of step.
const (
	KindStep       StepKind = "step"
	KindActivity   StepKind = "activity"
	KindTimer      StepKind = "timer"
	KindSignal     StepKind = "signal"
	KindChild      StepKind = "child"
	KindDetach     StepKind = "start"
	KindJoin       StepKind = "join"
	KindSideEffect StepKind = "side effect"
	KindVersion    StepKind = "version"
	KindCancel     StepKind = "cancel"
	KindCondition  StepKind = "condition"
	KindSend       StepKind = "send"
	KindCall       StepKind = "call"
	KindReceive    StepKind = "receive"
	KindStore      StepKind = "store"
	KindEffect     StepKind = "effect"
	KindMemo       StepKind = "memo"
	KindAttributes StepKind = "search attributes"
)

// KindOf returns the kind of a step that names another workflow.
func KindOf(relation history.Relation) StepKind {
	return [...]StepKind{history.Child: KindChild, history.Detached: KindDetach, history.Joined: KindJoin}[min(relation, history.Joined)]
}

// A PendingStep is something that an open run is waiting for.
type PendingStep struct {
	Step      int
	Kind      StepKind
	Name      string
	Attempt   int          // how many have started
	Until     history.Time // when its timer, timeout or backoff ends
	LastError string
	Progress  history.Payload // of its latest heartbeat
}

// A Fault is why workflow code cannot go on with a run, which is then parked.
type Fault struct {
	Reason    string `cbor:"1,keyasint"`
	Recorded  string `cbor:"2,keyasint,omitempty"` // the step that history has
	Attempted string `cbor:"3,keyasint,omitempty"` // the step that the code took
	Site      string `cbor:"4,keyasint,omitempty"` // file:line in the code
	Stack     string `cbor:"5,keyasint,omitempty"`
}
