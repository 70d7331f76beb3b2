package kernel

import (
	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Key names a workflow instance: an id and its runs.
type Key struct {
	Namespace  string
	WorkflowID string
}

// Run is the row that is stored for a run.
type Run struct {
	Key
	ID          history.RunID
	Workflow    string
	Queue       string
	BusinessKey string
	StartedAt   history.Time
	Number      int // among the runs of its id, from 1

	Version int64   // guards every write; zero before the start
	Last    int64   // the position of the last event
	Seen    int64   // workflow code has been shown the events up to here
	Held    int     // how many messages are in the inbox
	Profile Profile // of the worker that last had the workflow task

	Status    protocol.Status
	ClosedAt  history.Time
	WakeAt    history.Time // when a Tick next has something to do
	Parked    *Parked      // replaced, never changed in place
	Successor int64        // the key of the next run of its id, or zero

	Build  string // whose workers alone take its tasks, if it is pinned
	Reason protocol.Reason
	Detail string
}

// BuildOn returns the build that the run's work on a queue is pinned to. Another queue has builds of its own.
func (r *Run) BuildOn(queue string) string {
	if queue != r.Queue {
		return ""
	}
	return r.Build
}

// Is returns a refusal unless r has been started and has that id. The zero id
// stands for any.
func (r *Run) Is(id history.RunID) error {
	switch {
	case r.ID.IsZero():
		return protocol.NotFound.Errorf("no workflow has the id %q", r.WorkflowID)
	case !id.IsZero() && id != r.ID:
		return protocol.NotFound.Errorf("workflow %q has no run %v", r.WorkflowID, id)
	}
	return nil
}

// State is an instance as the kernel sees it. [Checkpoint.Restore] rebuilds all
// of it from what is stored.
type State struct {
	Run   Run
	tasks map[int]*Task // by step
	awake map[int]bool  // the watchers among them that are due a check
	folded

	inbox inbox

	// deadlines holds each timer, each backoff and, under workflowStep, a parked
	// run's retry. leases holds when each leased task expires, and timeouts when
	// each activity next runs out of time.
	deadlines, leases, timeouts alarms
}

// New returns the state of an instance that has not been started.
func New(key Key) *State {
	return &State{Run: Run{Key: key}}
}

// Exists reports whether the instance has been started.
func (s *State) Exists() bool { return s.started != nil }

// Open reports whether the run has started and has no outcome yet.
func (s *State) Open() bool { return s.Run.Status == protocol.Running }

// Size estimates the memory that the state holds, in bytes.
func (s *State) Size() int {
	const base, perEntry = 1024, 256
	return base + s.payloadBytes + s.tags.Size() + s.unhandledBytes + s.inbox.bytes + perEntry*(len(s.tasks)+len(s.activities)+len(s.timers)+len(s.waits)+len(s.conditions)+len(s.updates)+len(s.sends)+len(s.requests)+
		len(s.children)+len(s.calls)+len(s.family)+len(s.failures)+len(s.joiners))
}

func (s *State) nextAlarm() history.Time {
	next := s.runDeadline()
	for _, at := range []history.Time{s.deadlines.next(), s.leases.next(), s.timeouts.next(), s.delayEnds()} {
		next = history.Earliest(next, at)
	}
	return next
}

func (s *State) requireOpen() error {
	if !s.Open() {
		return protocol.RunClosed.Errorf("the status of workflow %q is %s", s.Run.WorkflowID, s.Run.Status)
	}
	return nil
}

// put adds to a map that is made on first use, as most runs need few of them.
func put[K comparable, V any](m *map[K]V, key K, value V) {
	if *m == nil {
		*m = map[K]V{}
	}
	(*m)[key] = value
}
