package protocol

import (
	"cmp"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
)

// LeaseTerm is how long a Go worker's lease lasts unless it is renewed.
const LeaseTerm = 10 * time.Second

// TaskKind tells the task that runs workflow code from one that runs an
// activity.
type TaskKind uint8

// The kinds of task.
const (
	WorkflowTask TaskKind = iota
	ActivityTask
)

// Other returns the kind that k is not.
func (k TaskKind) Other() TaskKind { return ActivityTask - k }

// A Lease is a worker's right to one task.
type Lease struct {
	WorkflowID string
	RunID      history.RunID
	Step       int   // the activity's, or zero for the workflow task
	Fence      int64 // greater each time the task is leased
}

// Run names the run that the task belongs to.
func (l Lease) Run() RunRef { return RunRef{l.WorkflowID, l.RunID} }

// A Task is work that is leased to a worker.
type Task struct {
	Lease
	Name      string // of the workflow or activity
	ExpiresAt history.Time

	// Of an activity task:
	Input            history.Payload
	Attempt          int
	Context          history.Payload // the run's
	Progress         history.Payload // of the latest heartbeat, in any attempt
	HeartbeatTimeout time.Duration
	Ancestor         history.RunID    `cbor:",omitzero"` // that scheduled it, if its run is a fork
	Root             history.RunID    `cbor:",omitzero"`
	Session          *history.Session `cbor:"-"` // for an official worker's

	// Of a workflow task:
	Seen   int64   // workflow code has been shown the events up to here before
	Recent Page    // the end of the history; the worker asks for any more it lacks
	Awake  []Watch `cbor:",omitempty"`

	Briefing *Briefing `cbor:"-"` // for an official worker's
}

// KeyRun returns the run that an activity's idempotency key is made from.
func (t Task) KeyRun() history.RunID { return cmp.Or(t.Ancestor, t.RunID) }

// A Briefing is what an official worker's workflow task is about.
type Briefing struct {
	Budget       history.Budget
	Update       *history.UpdateCall     // if the task is for that alone
	Validate     bool                    // whether it is to be validated, not applied
	Signal       *history.SignalReceived // for the wait that is open
	Cancellation *CancelNotice
}

// A CancelNotice is a run's cooperative request, as an official worker is told of it.
type CancelNotice struct {
	ID        string
	Request   history.Event
	Deadline  history.Time
	Delivered int64 // the position of that event, or zero
}

// PollRequest asks for tasks of one kind.
type PollRequest struct {
	Worker string // has at most one poll under way, and is never used again after a Leave
	Kind   TaskKind
	Queue  string
	Names  []string // the workflows or activities it handles, the same in each poll
	Slots  int      // how many more tasks it can take

	Registration string `cbor:",omitempty"` // the id under which it enrolled
	Build        string `cbor:",omitempty"`
	Sessions     bool   `cbor:",omitempty"` // whether it holds any
}

// Check refuses a malformed request.
func (r PollRequest) Check() error {
	if r.Slots < 1 || r.Kind > ActivityTask {
		return Invalid.Errorf("a poll needs a known kind of task and a free slot")
	}
	err := cmp.Or(CheckName("worker id", r.Worker), CheckName("queue", r.Queue), checkOptionalName("build id", r.Build))
	for _, name := range r.Names {
		err = cmp.Or(err, CheckName("name", name))
	}
	return err
}

// PollReply holds the tasks.
type PollReply struct {
	Tasks []Task
}

// AdvanceRequest records what workflow code decided. Commands that an earlier
// request recorded are skipped, so it is safe to repeat.
type AdvanceRequest struct {
	Lease
	Seen     int64 // the last event that the code has been shown
	Commands []Command
	// More keeps the lease, because the rest of the commands follow in another
	// request.
	More bool
}

// AdvanceReply brings the worker up to date.
type AdvanceReply struct {
	Recent Page
	// Held means that the lease goes on, because the code has events to see or a
	// Step is under way.
	Held bool
	// Parked is set if the run is, perhaps because the commands passed a limit.
	Parked *Fault
	Awake  []Watch `cbor:",omitempty"`
}

// A Result is what one attempt of an activity or Step produced.
type Result struct {
	Value   history.Payload
	Schema  *history.SchemaVerdict
	Failure *history.Failure // instead of a Value
	// RetryAfter, if positive, replaces the delay that the retry policy gives.
	RetryAfter time.Duration
	// Progress is that of a heartbeat which has not been sent.
	Progress history.Payload
}

// Check refuses a malformed result.
func (r Result) Check() error {
	if r.Failure != nil {
		return cmp.Or(checkFailure(r.Failure), CheckProgress(r.Progress))
	}
	if r.Schema != nil {
		return cmp.Or(CheckPayload("result", r.Value), checkText("a schema's reason", r.Schema.Reason))
	}
	return CheckPayload("result", r.Value)
}

// ReportRequest ends an activity task.
type ReportRequest struct {
	Lease
	Result Result
}

// RenewRequest extends leases by [LeaseTerm].
type RenewRequest struct {
	Leases       []Lease
	Registration string `cbor:",omitempty"`
}

// RenewReply lists the leases that need attention.
type RenewReply struct {
	Lost    []Lease
	Delayed []Lease `cbor:",omitempty"` // behind a transaction, or another engine
	// Cancelled were renewed, but their workflows no longer want the work.
	Cancelled []Lease `cbor:",omitempty"`
	// Roused were renewed, and are of workflow tasks that have a watcher awake.
	Roused []Lease `cbor:",omitempty"`
}

// HeartbeatRequest shows that an activity's attempt is alive.
type HeartbeatRequest struct {
	Lease
	Progress history.Payload // nil to keep the last
}

// Recalls are a hint of the tasks that were lately cancelled, taken away or roused.
// A renewal gives the truth.
type Recalls struct {
	Leases []Lease
	// Through is what to ask for those after.
	Through history.Time
}

// LeaveRequest retires the id that a worker polled under, because it is stopping
// or may have missed a reply.
type LeaveRequest struct {
	Worker string
	Keep   []Lease // those that it knows it has
	// Enrolled means that the id is the one it registered under, and not a poller's.
	Enrolled bool `cbor:",omitempty"`
}
