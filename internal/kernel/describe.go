package kernel

import (
	"maps"
	"slices"
	"strings"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Summary returns what the row says of the run.
func (r *Run) Summary() protocol.Summary {
	summary := protocol.Summary{
		RunRef: protocol.RunRef{WorkflowID: r.WorkflowID, RunID: r.ID}, Workflow: r.Workflow, Queue: r.Queue, BusinessKey: r.BusinessKey,
		Status: r.Status, StartedAt: r.StartedAt, ClosedAt: r.ClosedAt, Events: r.Last, Begun: r.Seen > 0,
		Number: r.Number, Current: r.Successor == 0, Reason: r.Reason, Detail: r.Detail, Build: r.Build, Foreign: r.Profile != Native,
	}
	if r.Status != protocol.Running {
		summary.Archived, summary.Detail = r.Detail == ArchivedDetail, ""
	}
	if r.Parked != nil {
		summary.Parked = &r.Parked.Fault
	}
	return summary
}

// Describe returns the state of a run that exists, and what it is waiting for.
func (s *State) Describe() protocol.Description {
	d := protocol.Description{
		Summary: s.Run.Summary(), Outcome: s.Outcome(), Input: s.started.Input, Deadlines: s.started.Deadlines,
		Memo: s.tags.Memo, Labels: s.tags.Labels, Budget: s.budget, Streams: s.describeStreams(),
		MovedAt: s.lastTime, Busy: s.tasks[workflowStep] != nil, Pending: s.pending(),
		Terms: s.started.Terms, Parent: s.started.Parent, Children: slices.Clone(s.family), CancelBy: s.cancelBy(), Call: s.started.Call,
	}
	d.Attributes, d.Occurrence, d.Activity, d.StartedBy = s.tags.Attributes, s.started.Occurrence, s.started.Activity, s.started.By
	for _, step := range slices.Sorted(maps.Keys(s.tasks)) {
		if task := s.tasks[step]; !task.isWatch() {
			d.Tasks = append(d.Tasks, protocol.TaskState{Step: step, Worker: task.Holder.Worker, ExpiresAt: task.ExpiresAt})
		}
	}
	for _, e := range s.interventions {
		d.Interventions = append(d.Interventions, describeIntervention(e))
	}
	for _, position := range s.leftovers() {
		if signal, ok := s.unhandled[position].(*history.SignalReceived); ok {
			d.Unhandled = append(d.Unhandled, signal.Name)
		}
	}
	for _, u := range s.openUpdates() {
		d.Updates = append(d.Updates, describeUpdate(u.UpdateRef, u.accepted))
	}
	for _, e := range s.inbox.events {
		if signal, ok := e.Body.(*history.SignalReceived); ok {
			d.Unhandled = append(d.Unhandled, signal.Name)
		} else if call := history.NewUpdate(e.Body); call != nil {
			d.Updates = append(d.Updates, describeUpdate(call.UpdateRef, e.Body.Type() == history.TypeUpdateAccepted))
		}
	}
	return d
}

// Budget measures the run's history.
func (s *State) Budget() history.Budget { return s.budget }

func (s *State) pending() []protocol.PendingStep {
	var steps []protocol.PendingStep
	for step, a := range s.activities {
		kind, name := kindOfActivity(a.ActivityScheduled)
		task, ok := s.Task(step)
		if !ok {
			task.Progress = a.progress
		}
		steps = append(steps, protocol.PendingStep{
			Step: step, Kind: kind, Name: name, Attempt: a.attempt, Until: a.retryAt, LastError: a.lastError, Progress: task.progress(),
		})
	}
	for step, c := range s.children {
		steps = append(steps, protocol.PendingStep{Step: step, Kind: protocol.KindOf(c.Relation), Name: c.WorkflowID})
	}
	for step, c := range s.calls {
		steps = append(steps, protocol.PendingStep{Step: step, Kind: protocol.KindCall, Name: c.Operation.String()})
	}
	if until := s.delayEnds(); until != 0 {
		steps = append(steps, protocol.PendingStep{Kind: protocol.KindTimer, Name: "start delay", Until: until})
	}
	for step, wait := range s.waits {
		steps = append(steps, protocol.PendingStep{Step: step, Kind: protocol.KindSignal, Name: wait.Name, Until: wait.Deadline})
	}
	for step, wait := range s.conditions {
		kind := protocol.KindCondition
		if wait.Reported && len(wait.Streams) > 0 {
			kind = protocol.KindReceive
		}
		steps = append(steps, protocol.PendingStep{Step: step, Kind: kind, Name: wait.Key, Until: wait.Deadline})
	}
	for step, to := range s.sends {
		steps = append(steps, protocol.PendingStep{Step: step, Kind: protocol.KindSend, Name: to})
	}
	for step, timer := range s.timers {
		if !timer.IsTimeout() {
			steps = append(steps, protocol.PendingStep{Step: step, Kind: protocol.KindTimer, Until: timer.FireAt})
		}
	}
	slices.SortFunc(steps, func(a, b protocol.PendingStep) int { return a.Step - b.Step })
	return steps
}

// excerpt keeps enough of a message to recognise it. History has the whole.
func excerpt(message string) string {
	const limit = 200
	if len(message) <= limit {
		return message
	}
	return strings.ToValidUTF8(message[:limit], "") + "…"
}

// Scheduled reports whether a schedule started the workflow.
func (s *State) Scheduled() bool { return s.Exists() && s.started.Occurrence != nil }

// TimedOut returns the activities that have passed a timeout, and wait for a Tick.
func (s *State) TimedOut(now history.Time) (steps []int) {
	for _, timeout := range s.timeouts.heap {
		if timeout.at <= now {
			steps = append(steps, timeout.step)
		}
	}
	slices.Sort(steps)
	return steps
}
