package kernel

import (
	"errors"
	"fmt"
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

func gist(m Message) letter {
	kind := "closed"
	switch {
	case m.Start != nil:
		kind = "start"
	case m.Stop != nil:
		kind = "stop"
	case m.Started != nil:
		kind = "started"
	case m.Send != nil:
		kind = "send"
	case m.Delivered != nil:
		kind = "delivered"
	}
	return letter{kind, m.To, m.Link.Step}
}

func messagesMatchHistory(in *instance, x exchange) error {
	want := in.ledger.letters
	in.ledger.letters = nil
	if m, ok := x.input.(Message); ok && m.Start != nil && !x.recorded(history.TypeJoinRequested) {
		answer := letter{"closed", m.Link.WorkflowID, m.Link.Step}
		if first := in.firstStart(); x.recorded(history.TypeWorkflowStarted) ||
			m.Start.Relation == history.Detached && first.Workflow == m.Start.Workflow && slices.Equal(first.Input, m.Start.Input) {
			answer.Kind = "started"
		}
		want = append(want, answer)
	}
	if m, ok := x.input.(Message); ok && m.Send != nil {
		want = append(want, letter{"delivered", m.Link.WorkflowID, m.Link.Step})
	}
	var got []letter
	for _, m := range x.Sent {
		got = append(got, gist(m))
		switch report := m.Closed; {
		case report != nil && (report.Failure == nil) != (report.Status == protocol.Completed),
			report != nil && !report.RunID.IsZero() && (report.RunID != in.stored.run.ID || report.Status != in.ledger.status || !in.ledger.closed),
			m.Started != nil && m.Started.RunID != in.stored.run.ID,
			(m.Start != nil || m.Stop != nil || m.Send != nil) && m.Link.RunID != in.stored.run.ID:
			return fmt.Errorf("%s is not true", show(m))
		}
	}
	return differ("-called for +sent", want, got)
}

func messagesAreHeeded(in *instance, x exchange) error {
	m, ok := x.input.(Message)
	switch {
	case !ok:
		return nil
	case x.refused():
		return errors.New("a message has no one to refuse")
	case m.Start != nil:
		if m.Start.Relation == history.Child && x.recorded(history.TypeWorkflowStarted) {
			return differ("the parent", &m.Link, in.ledger.started.Parent)
		}
		return nil
	case m.Send != nil:
		return nil // custody follows it
	case x.before.run.Status != protocol.Running:
	case m.Stop != nil:
		if parent := in.ledger.started.Parent; parent == nil || *parent != m.Link {
			break
		}
		switch {
		case m.Stop.How == history.Terminate:
			return differ("the status", protocol.Terminated, in.ledger.status)
		case x.before.run.Profile != Native:
			return differ("the status", protocol.Cancelled, in.ledger.status)
		}
		return differ("whether it was asked to cancel", true, in.ledger.cancelBy != 0)
	case m.Link.RunID == in.stored.run.ID:
		s := in.ledger.steps[m.Link.Step-1]
		if s.closedBy == nil && (m.Started == nil || s.childRun != m.Started.RunID) {
			return fmt.Errorf("it did not reach %+v", *s)
		}
		return nil
	}
	if len(x.Events)+len(x.Sent) > 0 { // any input may end a delay that is over
		return errors.New("it was not meant for this run")
	}
	return nil
}
