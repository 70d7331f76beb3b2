package kernel

import (
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A Message goes from one instance to another. It is stored in the commit that
// sends it, and removed in the one that acts on it.
type Message struct {
	Namespace string `cbor:"-"` // the sender's, if it is empty
	To        string `cbor:"-"`
	// Link is the step that the message is about, whichever way it goes.
	Link history.Link `cbor:"1,keyasint"`

	// One of these is set.
	Start   *history.ChildWorkflowScheduled `cbor:"2,keyasint,omitempty"` // or join
	Stop    *StopOrder                      `cbor:"3,keyasint,omitempty"`
	Started *history.ChildRun               `cbor:"4,keyasint,omitempty"`
	Closed  *ClosedReport                   `cbor:"5,keyasint,omitempty"`

	Send      *history.MessageSent      `cbor:"6,keyasint,omitempty"`
	Delivered *history.MessageDelivered `cbor:"7,keyasint,omitempty"`
	// Inquiry is a join that leaves the step waiting if there is no such workflow yet.
	Inquiry bool `cbor:"8,keyasint,omitempty"`

	// These are the parent's, for a child's Start.
	Build   string          `cbor:"9,keyasint,omitempty"`
	Lineage history.Lineage `cbor:"10,keyasint,omitempty"`

	// Key is the same for a Send and for any fork's repeat of it.
	Key string `cbor:"11,keyasint,omitempty"`

	// From is the sender's namespace if the message is about a service call, which no other leaves its own for.
	From string     `cbor:"12,keyasint,omitempty"`
	Call *CallOrder `cbor:"13,keyasint,omitempty"`

	Unstopped *history.ParentClosePolicyFailed `cbor:"14,keyasint,omitempty"`

	Door Door `cbor:"-"` // for a Send
}

// A StopOrder is a parent's to its child.
type StopOrder struct {
	How    history.ClosePolicy `cbor:"1,keyasint"`
	Reason string              `cbor:"2,keyasint"`
	// By is the end of the parent's own time to clean up, which the child shares.
	By history.Time `cbor:"3,keyasint,omitempty"`
	// OnClose says that it is the parent's policy, so that the parent is told if it fails.
	OnClose bool `cbor:"4,keyasint,omitempty"`
}

// A ClosedReport is an outcome, for a step that waits for it.
type ClosedReport struct {
	history.ChildRun
	Status   protocol.Status     `cbor:"1,keyasint"`
	Result   history.Payload     `cbor:"2,keyasint,omitempty"`
	Failure  *history.Failure    `cbor:"3,keyasint,omitempty"`
	Rejected history.CallOutcome `cbor:"4,keyasint,omitempty"`
}

// Creates reports whether the message is likely to find no instance.
func (m Message) Creates() bool { return m.Start != nil && m.Start.Relation != history.Joined }

func (Message) needsNoRun() {}

// apply never refuses. A message that has come too late is dropped.
func (m Message) apply(t *transition) error {
	switch {
	case m.From != "":
		t.takeCallMessage(m)
	case m.Creates():
		t.startFor(m)
	case m.Inquiry:
		if t.Exists() {
			t.join(m.Link)
		}
	case m.Start != nil:
		t.join(m.Link)
	case m.Send != nil:
		t.receive(m)
	case m.Delivered != nil:
		if _, open := t.sends[m.Link.Step]; open && t.Run.ID == m.Link.RunID {
			t.fireDeadlines()
			t.record(m.Delivered)
		}
	case m.Stop != nil:
		t.takeStop(m.Link, *m.Stop)
	case m.Unstopped != nil:
		if t.Run.ID == m.Link.RunID && !t.archived {
			t.record(m.Unstopped)
		}
	default:
		if c, open := t.children[m.Link.Step]; open && t.Run.ID == m.Link.RunID {
			t.hear(c, m)
		}
	}
	return nil
}

func (t *transition) reply(link history.Link, m Message) {
	if m.To, m.Link = link.WorkflowID, link; link.Namespace != "" {
		m.Namespace, m.From = link.Namespace, t.Run.Namespace
	}
	t.Sent = append(t.Sent, m)
}

func (t *transition) refuse(link history.Link, kind string, err error) {
	t.reply(link, Message{Closed: &ClosedReport{Status: protocol.Failed, Failure: &history.Failure{Type: kind, Message: err.Error()}}})
}

// startFor lets a fork take over the child of a run that it was copied from, or start again
// one that did not complete or had another input.
func (t *transition) startFor(m Message) {
	link, c := m.Link, m.Start
	inherited := t.Exists() && t.started.Parent != nil && m.Lineage.Has(t.started.Parent.RunID) && t.firstWorkflow() == c.Workflow
	start := Start{StartRequest: protocol.StartRequest{WorkflowID: t.Run.WorkflowID, Workflow: c.Workflow, Queue: c.Queue, Input: c.Input, Terms: c.Terms, Tags: c.Tags}}
	if inherited && (t.Open() || t.Run.Status == protocol.Completed) && t.matches(start) == nil {
		t.reply(link, Message{Started: new(t.asChild())})
		t.join(link)
		return
	}
	var err error
	if c.Relation == history.Child {
		start.parent, start.build = &link, m.Build
	}
	if inherited && !t.Open() || t.isFreeFor(start) {
		start.RunID = t.env.NewRunID(t.now)
		t.begin(start)
	} else if err = t.matches(start); err == nil && c.Relation == history.Child {
		err = protocol.StartMismatch.Errorf("%q has already been started", t.Run.WorkflowID)
	}
	if err != nil {
		t.refuse(link, "WorkflowIDTaken", err)
		return
	}
	t.reply(link, Message{Started: new(t.asChild())})
}

func (s *State) asChild() history.ChildRun {
	return history.ChildRun{RunID: s.Run.ID, Number: s.Run.Number}
}

func (t *transition) join(link history.Link) {
	switch {
	case !t.Exists():
		t.refuse(link, "WorkflowNotFound", t.Run.Is(history.RunID{}))
	case !t.Open():
		t.report(link)
	case !t.reportsTo(link):
		t.record(&history.JoinRequested{Link: link})
	}
}

func (s *State) reportsTo(link history.Link) bool {
	return s.started.Parent != nil && *s.started.Parent == link || slices.Contains(s.joiners, link)
}

// report tells a waiting step how the run closed.
func (t *transition) report(link history.Link) {
	outcome := t.Outcome()
	t.reply(link, Message{Closed: &ClosedReport{ChildRun: t.asChild(), Status: outcome.Status, Result: outcome.Result, Failure: outcome.Failure}})
}

func (t *transition) takeStop(parent history.Link, order StopOrder) {
	own := t.Exists() && t.started.Parent != nil && t.started.Parent.WorkflowID == parent.WorkflowID && t.reportsTo(parent)
	failed := &history.ParentClosePolicyFailed{
		ParentClosePolicyApplied: history.ParentClosePolicyApplied{WorkflowID: t.Run.WorkflowID, Policy: order.How, Reason: order.Reason},
		Error:                    "the id is not that of this run's child",
	}
	if own {
		failed.RunID, failed.Error = t.Run.ID, "the child had already closed as "+string(t.Run.Status)
	}
	if own && t.Open() {
		t.obey(order)
	} else if order.OnClose {
		t.reply(parent, Message{Unstopped: failed})
	}
}

func (t *transition) obey(order StopOrder) {
	why := history.Cancellation{Reason: order.Reason, Source: history.ByParent}
	switch {
	case order.How == history.Terminate:
		t.stop(protocol.Terminated, why.Source, history.StopRequest{Reason: why.Reason})
	case t.Run.Profile.cleansUp():
		t.requestCancel(why, max(protocol.DefaultCleanup, order.By.Sub(t.now)), "")
	default:
		t.stop(protocol.Cancelled, why.Source, history.StopRequest{Reason: why.Reason})
	}
}
