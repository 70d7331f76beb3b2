package kernel

import (
	"slices"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// The other workflows are played here. Their messages come once, and in order for
// one step, but at any time: the step or its run may have closed by then.

func (s *sim) startChild(step int, relation history.Relation) *protocol.StartChild {
	c := &protocol.StartChild{}
	c.ChildRef = history.ChildRef{Step: step, Workflow: "ship", WorkflowID: "parcel", Relation: relation}
	if relation != history.Joined {
		c.WorkflowID, c.Input = pick(s, "", "parcel"), text("box")
	}
	if relation == history.Child {
		c.OnClose = pick(s, "", history.Abandon, history.RequestCancel, history.Terminate)
	}
	return c
}

func (s *sim) answerMail(sent []Message) {
	for _, m := range sent {
		if m.Send != nil {
			s.mail = append(s.mail, Message{Link: m.Link, Delivered: &history.MessageDelivered{Step: m.Link.Step, Refusal: pick(s, "", string(protocol.NotFound))}})
		}
		if m.Start == nil {
			continue
		}
		run := history.ChildRun{RunID: s.env.NewRunID(s.now), Number: 1}
		report := &ClosedReport{ChildRun: run, Status: protocol.Completed, Result: text("shipped")}
		if s.oneIn(2) {
			report = &ClosedReport{ChildRun: run, Status: pick(s, protocol.Statuses[2:]...), Failure: s.failure()}
		}
		refused := s.oneIn(8)
		if refused {
			report = &ClosedReport{Status: protocol.Failed, Failure: s.failure()}
		} else if m.Creates() {
			s.mail = append(s.mail, Message{Link: m.Link, Started: &run})
		}
		if refused || m.Start.Relation != history.Detached {
			s.mail = append(s.mail, Message{Link: m.Link, Closed: report})
		}
	}
}

func (s *sim) deliverMail() {
	if len(s.mail) > 0 {
		link := pick(s, s.mail...).Link
		i := slices.IndexFunc(s.mail, func(m Message) bool { return m.Link == link })
		m := s.mail[i]
		s.mail = slices.Delete(s.mail, i, i+1)
		s.deliver(message{input: m})
	}
}

// callFromOutside has another workflow start, join or stop this one.
func (s *sim) callFromOutside() {
	m := Message{Link: history.Link{WorkflowID: "batch", RunID: testRun, Step: len(s.trace) + 1}}
	if s.state.Exists() && s.oneIn(4) {
		if parent := s.ledger.started.Parent; parent != nil && !s.oneIn(3) {
			m.Link = *parent
		}
		m.Stop = &StopOrder{How: pick(s, history.RequestCancel, history.RequestCancel, history.Terminate), Reason: "enough", By: 0}
	} else {
		m.Start = &history.ChildWorkflowScheduled{Queue: "default", Input: text(pick(s, "a", "a", "b")), Terms: s.terms()}
		m.Start.Workflow, m.Start.Relation = "order", pick(s, history.Child, history.Child, history.Detached, history.Joined)
	}
	s.deliver(message{input: m})
}
