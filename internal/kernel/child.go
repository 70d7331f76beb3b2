package kernel

import (
	"cmp"
	"maps"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A child is an open step that starts a workflow, waits for one, or both.
type child struct {
	history.ChildRef
	history.ChildRun // once it has started
	onClose          history.ClosePolicy
	onCancel         history.CancelPolicy
	cancelling       bool
	wakes            bool
	index            int // in the family
}

func (t *transition) startChild(c *protocol.StartChild) {
	scheduled := c.ChildWorkflowScheduled
	scheduled.WorkflowID = cmp.Or(scheduled.WorkflowID, t.Run.ID.StepID(c.Step))
	if c.Relation != history.Joined {
		scheduled.Queue = cmp.Or(scheduled.Queue, t.Run.Queue)
	}
	if c.Relation == history.Child {
		scheduled.OnClose = cmp.Or(scheduled.OnClose, history.Abandon)
	}
	t.record(&scheduled)
	t.sendStart(scheduled)
}

func (t *transition) sendStart(c history.ChildWorkflowScheduled) {
	if c.Terms.Context == nil && c.Relation != history.Joined {
		c.Terms.Context = t.started.Terms.Context
	}
	if c.Relation != history.Joined {
		c.Terms.Placement, c.Terms.Root = c.Terms.Placement.Or(t.started.Terms.Placement), cmp.Or(t.started.Terms.Root, t.Run.ID)
	}
	m := Message{To: c.WorkflowID, Link: t.link(c.Step), Start: &c}
	if c.Relation == history.Child {
		m.Build, m.Lineage = t.Run.BuildOn(c.Queue), t.started.Lineage
	}
	t.Sent = append(t.Sent, m)
}

func (s *State) link(step int) history.Link {
	return history.Link{WorkflowID: s.Run.WorkflowID, RunID: s.Run.ID, Step: step}
}

func (t *transition) hear(c child, m Message) {
	t.fireDeadlines()
	switch {
	case m.Started != nil && m.Started.RunID != c.RunID && (c.RunID.IsZero() || t.fork != nil):
		t.record(&history.ChildRunStarted{ChildRef: c.ChildRef, ChildRun: *m.Started})
	case m.Closed != nil:
		t.closeChild(c, *m.Closed)
	}
}

func (t *transition) closeChild(c child, report ClosedReport) {
	if report.Status == protocol.Completed {
		t.record(&history.ChildRunCompleted{ChildRef: c.ChildRef, ChildRun: report.ChildRun, Result: report.Result})
		return
	}
	failure := history.ChildFailure{ChildRef: c.ChildRef, ChildRun: report.ChildRun, Failure: *report.Failure, Status: string(report.Status)}
	switch report.Status {
	case protocol.Cancelled:
		t.record(&history.ChildRunCancelled{ChildFailure: failure})
	case protocol.Terminated:
		t.record(&history.ChildRunTerminated{ChildFailure: failure})
	default:
		t.record(&history.ChildRunFailed{ChildFailure: failure})
	}
}

var cancelledByParent = StopOrder{How: history.RequestCancel, Reason: "its parent cancelled it"}

// stopChild does nothing unless the step is an open child.
func (t *transition) stopChild(step int, order StopOrder) {
	if c, open := t.children[step]; open && c.Relation == history.Child {
		order.By = t.cancelBy()
		t.Sent = append(t.Sent, Message{To: c.WorkflowID, Link: t.link(step), Stop: &order})
	}
}

// applyClosePolicies returns the events that follow the outcome.
func (t *transition) applyClosePolicies(status protocol.Status) (applied []history.Body) {
	reason := "its parent closed as " + string(status)
	for _, step := range slices.Sorted(maps.Keys(t.children)) {
		if c := t.children[step]; c.Relation == history.Child && c.onClose != history.Abandon {
			t.stopChild(step, StopOrder{How: c.onClose, Reason: reason, OnClose: true})
			applied = append(applied, &history.ParentClosePolicyApplied{WorkflowID: c.WorkflowID, RunID: c.RunID, Policy: c.onClose, Reason: reason})
		}
	}
	return applied
}

func (s *State) childScheduled(e *history.ChildWorkflowScheduled) {
	put(&s.children, e.Step, child{ChildRef: e.ChildRef, onClose: e.OnClose, onCancel: e.OnCancel, wakes: e.Wakes, index: len(s.family)})
	if e.Relation != history.Joined {
		s.family = append(s.family, protocol.Child{RunRef: protocol.RunRef{WorkflowID: e.WorkflowID}, Step: e.Step, Workflow: e.Workflow, Status: protocol.Running})
	}
}

func (s *State) childStarted(position int64, e *history.ChildRunStarted) {
	c := s.children[e.Step]
	c.ChildRun, s.family[c.index].RunID = e.ChildRun, e.RunID
	if s.children[e.Step] = c; c.Relation == history.Detached {
		s.childClosed(e.Step, e.RunID, "")
	}
	if c.wakes {
		s.lastNews = position
	}
}

func (s *State) childClosed(step int, run history.RunID, status protocol.Status) {
	if c := s.children[step]; c.Relation != history.Joined {
		s.family[c.index].RunID, s.family[c.index].Status = run, status
	}
	delete(s.children, step)
}
