package kernel

import (
	"maps"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Snapshot returns what an export needs besides the run's events.
func (s *State) Snapshot() protocol.Snapshot {
	r := s.Run
	snapshot := protocol.Snapshot{
		Description: s.Describe(), Namespace: r.Namespace, Held: s.held(),
		Rows: protocol.Rows{Number: r.Number, Successor: r.Successor, Seen: r.Seen, Profile: uint8(r.Profile), Build: r.Build},
	}
	snapshot.Rows.Due = s.tasks[workflowStep] != nil || r.Parked != nil
	return snapshot
}

// Import gives an instance that has no run one from another database.
type Import struct {
	RunID        history.RunID
	Rows         protocol.Rows
	Events, Held []history.Event
	Progress     map[int]history.Payload // of its activities, by step
	history.Intervention
}

// ImportedAs returns the request id of the import that brought the run here, if one did.
func (s *State) ImportedAs() string { return s.importedAs }

func (Import) needsNoRun() {}

// apply trusts the events not to contradict each other, and panics if they do.
func (in Import) apply(t *transition) error {
	started := in.Events[0].Body.(*history.WorkflowStarted)
	t.makeWay(in.RunID, started, "")
	r := &t.Run
	r.Number, r.Successor, r.Seen, r.Profile, r.Build = in.Rows.Number, in.Rows.Successor, in.Rows.Seen, Profile(in.Rows.Profile), in.Rows.Build
	r.StartedAt = in.Events[0].Time
	for _, e := range in.Events {
		if t.copy(e); e.Body.Type() == history.TypeForkStarted {
			r.StartedAt = e.Time
		} else if e.Body == t.outcome {
			r.Status, r.ClosedAt = statusAfter(e.Body), e.Time
		}
	}
	t.now = max(t.now, t.lastTime)
	t.noteAttributes()
	t.record(&history.WorkflowImported{Intervention: in.Intervention})
	if !t.Open() {
		if t.Outcome().Next.IsZero() {
			t.reportToAll() // its parent may have come first
		}
		return nil
	}
	for _, e := range in.Held {
		t.deliver(e.Body)
	}
	in.restoreTasks(t)
	t.resend(in.Events, false)
	return nil
}

func (in Import) restoreTasks(t *transition) {
	for _, step := range slices.Sorted(maps.Keys(t.activities)) {
		switch a := t.activities[step]; {
		case a.Topic != "":
			if t.nextRound(a); !a.underWay {
				t.lull(a, 0)
			}
		case !a.Local && a.retryAt == 0:
			t.putTask(Task{Step: step, Name: a.Name, Queue: a.Queue, ReadyAt: t.now, HeartbeatAt: t.now, Progress: string(in.Progress[step])})
		}
	}
	if in.Rows.Due {
		t.offerWorkflowTask()
	}
}

func statusAfter(outcome history.Body) protocol.Status {
	return map[history.Type]protocol.Status{
		history.TypeWorkflowCompleted: protocol.Completed, history.TypeWorkflowFailed: protocol.Failed,
		history.TypeWorkflowCancelled: protocol.Cancelled, history.TypeWorkflowTerminated: protocol.Terminated,
		history.TypeWorkflowTimedOut: protocol.TimedOut, history.TypeWorkflowContinuedAsNew: protocol.Continued,
	}[outcome.Type()]
}
