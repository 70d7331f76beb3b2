package kernel

import (
	"cmp"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// This is the caller's side of a service call. serve.go has the other.

// A call is an open step that waits for an operation.
type call struct {
	history.CallRef
	target string
}

func (t *transition) callService(c *protocol.CallService) {
	if c.Rejection != nil {
		t.record(&history.ServiceCallFailed{CallFailure: history.CallFailure{CallRef: c.CallRef, Outcome: c.Rejection.Outcome, Failure: *c.Rejection.Failure(), Refused: true}})
		return
	}
	started := c.ServiceCallStarted
	t.record(&started)
	m := t.aboutCall(call{started.CallRef, started.Target})
	m.Call = &CallOrder{Started: started, Context: t.started.Terms.Context, Binding: c.Binding}
	t.Sent = append(t.Sent, m)
}

// rejoinCall asks for the outcome of a call that another run made, and never makes it again. If it is
// not there, a fork is told so, while an import waits for it to be imported too.
func (t *transition) rejoinCall(c call, forked bool) {
	m := t.aboutCall(c)
	m.Inquiry = !forked
	t.Sent = append(t.Sent, m)
}

func (s *State) aboutCall(c call) Message {
	m := Message{Namespace: c.target, To: c.ID, From: s.Run.Namespace, Link: s.link(c.Step)}
	m.Link.Namespace = s.Run.Namespace
	return m
}

func (t *transition) cancelCall(c call) {
	m := t.aboutCall(c)
	m.Stop = &StopOrder{How: history.RequestCancel, Reason: "its caller cancelled it", By: t.cancelBy()}
	t.Sent = append(t.Sent, m)
}

// hearOfCall takes an outcome only from the namespace that was called.
func (t *transition) hearOfCall(m Message) {
	c, open := t.calls[m.Link.Step]
	if !open || t.Run.ID != m.Link.RunID || m.From != c.target {
		return
	}
	t.fireDeadlines()
	switch outcome := cmp.Or(m.Closed.Rejected, protocol.CallOutcomeOf(m.Closed.Status)); outcome {
	case history.CallCompleted:
		t.record(&history.ServiceCallCompleted{CallRef: c.CallRef, Result: m.Closed.Result})
	case history.CallCancelled:
		t.record(&history.ServiceCallCancelled{CallFailure: history.CallFailure{CallRef: c.CallRef, Outcome: outcome, Failure: *m.Closed.Failure}})
	default:
		t.record(&history.ServiceCallFailed{CallFailure: history.CallFailure{CallRef: c.CallRef, Outcome: outcome, Failure: *m.Closed.Failure}})
	}
}

// foldCall reports whether the event is a call's.
func (s *State) foldCall(e history.Event) bool {
	switch body := e.Body.(type) {
	case *history.ServiceCallStarted:
		if !body.Detached() {
			put(&s.calls, body.Step, call{body.CallRef, body.Target})
		}
	case *history.ServiceCallCompleted:
		delete(s.calls, body.Step)
	case interface{ Unsuccessful() *history.CallFailure }:
		f := body.Unsuccessful()
		delete(s.calls, f.Step)
		s.failed(e.Seq, f.Step, history.CallCategory, f.Failure, nil)
	default:
		return false
	}
	return true
}
