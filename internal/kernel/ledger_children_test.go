package kernel

import (
	"fmt"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A letter is the gist of a message.
type letter struct {
	Kind, To string
	Step     int
}

func (l *ledger) owe(kind, to string, step int) {
	l.letters = append(l.letters, letter{kind, to, step})
}

func (l *ledger) addChild(e history.Event) error {
	switch b := e.Body.(type) {
	case *history.ChildWorkflowScheduled:
		l.owe("start", b.WorkflowID, b.Step)
		return l.open(entry{step: b.Step, kind: protocol.KindOf(b.Relation), name: b.WorkflowID, groups: b.Groups, child: b, childStatus: protocol.Running})
	case *history.ChildRunStarted:
		return l.update(b.Step, func(s *entry) error {
			if s.child == nil || !s.childRun.IsZero() {
				return fmt.Errorf("it cannot start now: %+v", *s)
			}
			if s.childRun = b.RunID; s.kind == protocol.KindDetach {
				s.closedBy, s.childStatus = b, ""
			}
			if s.child.Wakes {
				l.news = e.Seq
			}
			return nil
		})
	case *history.ChildRunCompleted:
		return l.closeChild(b.Step, b.RunID, protocol.Completed)
	case *history.ChildRunFailed:
		return l.closeChild(b.Step, b.RunID, protocol.Status(b.Status))
	case *history.ChildRunCancelled:
		return l.closeChild(b.Step, b.RunID, protocol.Cancelled)
	case *history.ChildRunTerminated:
		return l.closeChild(b.Step, b.RunID, protocol.Terminated)
	case *history.ParentClosePolicyApplied:
		s := l.toStop[0]
		l.toStop = l.toStop[1:]
		return differ("the child", history.ParentClosePolicyApplied{WorkflowID: s.name, RunID: s.childRun, Policy: s.child.OnClose, Reason: b.Reason}, *b)
	case *history.JoinRequested:
		l.joiners = append(l.joiners, b.Link)
		return nil
	}
	return l.addMessage(e)
}

func (l *ledger) closeChild(step int, run history.RunID, status protocol.Status) error {
	return l.close(step, func(s *entry) error {
		if s.child == nil {
			return fmt.Errorf("it is no child: %+v", *s)
		}
		s.childRun, s.childStatus, s.failed = run, status, status != protocol.Completed
		return nil
	})
}

// oweForClosing tells no one of an outcome that another run takes over.
func (l *ledger) oweForClosing() {
	for _, s := range l.pending() {
		if s.kind == protocol.KindChild && s.child.OnClose != history.Abandon {
			l.toStop = append(l.toStop, s)
			l.owe("stop", s.name, s.step)
		}
	}
	if !l.successor.IsZero() {
		return
	}
	if parent := l.started.Parent; parent != nil {
		l.owe("closed", parent.WorkflowID, parent.Step)
	}
	for _, link := range l.joiners {
		l.owe("closed", link.WorkflowID, link.Step)
	}
}

func (l *ledger) family() (children []protocol.Child) {
	for _, s := range l.steps {
		if s.child != nil && s.kind != protocol.KindJoin {
			children = append(children, protocol.Child{
				RunRef: protocol.RunRef{WorkflowID: s.name, RunID: s.childRun}, Step: s.step, Workflow: s.child.Workflow, Status: s.childStatus,
			})
		}
	}
	return children
}
