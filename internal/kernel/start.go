package kernel

import (
	"cmp"
	"time"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Start begins the instance's run, or does as the request says if it has one.
type Start struct {
	protocol.StartRequest
	RunID history.RunID
	// Signals is how many its commit also holds, which the code sees before it begins.
	Signals int
	By      string
	// Trigger is set if a schedule starts it.
	Trigger *history.ScheduleTriggered
	parent  *history.Link
	build   string // its parent's
}

func (Start) needsNoRun() {}

func (in Start) apply(t *transition) error {
	repeat := history.RepeatedStart{Workflow: in.Workflow}
	switch err := in.Check(); {
	case err != nil:
		return err
	case t.isFreeFor(in):
		t.begin(in)
	case in.Reply(t.State).Rejected:
		t.record(&history.StartRejected{RepeatedStart: repeat})
	case in.IfTaken == protocol.JoinOpen:
		t.record(&history.StartAccepted{RepeatedStart: repeat})
	default:
		return t.matches(in)
	}
	return nil
}

func (s *State) isFreeFor(in Start) bool {
	return !s.Exists() || in.AgainIfClosed && !s.Open() && (in.RequestID == "" || in.RequestID != s.started.RequestID)
}

func (s *State) matches(in Start) error {
	switch origin := s.started.Origin; {
	case s.firstWorkflow() != in.Workflow:
		return protocol.StartMismatch.Errorf("%q was started as workflow %q", in.WorkflowID, s.firstWorkflow())
	case in.Activity != nil && s.started.Activity != in.Activity.Name:
		return protocol.StartMismatch.Errorf("%q was started as activity %q", in.WorkflowID, s.started.Activity)
	case origin == nil && !s.started.Input.Equal(in.Input), origin != nil && origin.Digest != history.Digest(in.Workflow, in.Input):
		return protocol.StartMismatch.Errorf("%q was started with a different input", in.WorkflowID)
	}
	return nil
}

// CheckWorkflow refuses a name that is neither the run's nor the one it was first started under.
func (s *State) CheckWorkflow(name string) error {
	if name != s.Run.Workflow && name != s.firstWorkflow() {
		return protocol.StartMismatch.Errorf("%q was started as workflow %q", s.Run.WorkflowID, s.firstWorkflow())
	}
	return nil
}

func (s *State) firstWorkflow() string {
	if origin := s.started.Origin; origin != nil {
		return origin.Workflow
	}
	return s.started.Workflow
}

// Reply returns the answer to a start that has been applied to s.
func (in Start) Reply(s *State) protocol.StartReply {
	existed := s.Run.ID != in.RunID
	rejected := in.IfTaken == protocol.Reject || in.IfTaken == protocol.JoinOpen && !s.Open()
	return protocol.StartReply{Summary: s.Run.Summary(), Existed: existed, Rejected: existed && rejected}
}

// begin counts the timeouts from the end of any delay.
func (t *transition) begin(in Start) {
	if len(in.Attributes) > 0 {
		in.Attributes, _ = protocol.MergeAttributes(nil, in.Attributes) // they have been checked
	}
	beginAt := deadline(t.now, in.Delay)
	from := max(t.now, beginAt)
	started := &history.WorkflowStarted{
		Workflow: in.Workflow, Queue: in.Queue, Input: in.Input, Tags: in.Tags,
		Deadlines: history.Deadlines{Run: deadline(from, in.RunTimeout), Execution: deadline(from, in.ExecutionTimeout)},
		Terms:     in.Terms, Parent: in.parent, BeginAt: beginAt, RequestID: in.RequestID, Preloaded: int64(in.Signals), By: in.By,
	}
	if in.Trigger != nil {
		started.Occurrence = new(in.Trigger.Occurrence)
	}
	if in.Activity != nil {
		started.Activity = in.Activity.Name
	}
	t.open(in.RunID, started, "")
	t.Run.Build = cmp.Or(in.build, t.Run.Build)
	if in.Trigger != nil {
		t.record(in.Trigger)
	}
	if in.Activity != nil {
		t.host(*in.Activity)
	}
}

func deadline(from history.Time, timeout time.Duration) history.Time {
	if timeout == 0 {
		return 0
	}
	return from.Add(timeout)
}

// open begins a new run. build is that of the run which it carries on from.
func (t *transition) open(id history.RunID, started *history.WorkflowStarted, build string) {
	if budget := max(int64(t.env.Limits.HistoryEvents/5), 1); budget < history.EventBudget {
		started.EventBudget = budget
	}
	t.makeWay(id, started, build)
	t.record(started)
	t.noteAttributes()
}

// makeWay makes a run with no events the instance's. Its version goes on from the last one's.
func (t *transition) makeWay(id history.RunID, started *history.WorkflowStarted, build string) {
	last := t.Run
	if t.Exists() {
		t.Previous = &Superseded{last, t.Events, t.Tasks, t.Outcome(), t.Attributes, t.requests}
		t.Previous.Run.Version, t.Previous.Run.Successor, t.Previous.Run.WakeAt = last.Version+1, id.Key(), 0
		t.Events, t.Tasks, t.Attributes = nil, nil, nil
	}
	if t.env.BuildFor != nil {
		build = t.env.BuildFor(last.Namespace, started.Queue, build)
	}
	*t.State = State{Run: Run{
		Key: last.Key, ID: id, Workflow: started.Workflow, Queue: started.Queue, BusinessKey: started.BusinessKey,
		StartedAt: t.now, Number: last.Number + 1, Version: last.Version, Status: protocol.Running, Build: build,
	}}
}

// delayEnds returns when the code of a delayed run is first due, or zero once it has been.
func (s *State) delayEnds() history.Time {
	if !s.Open() || s.Run.Seen > 0 || s.tasks[workflowStep] != nil || s.Run.Parked != nil {
		return 0
	}
	return s.started.BeginAt
}

func (s *State) isDelayed(now history.Time) bool { return s.delayEnds() > now }
