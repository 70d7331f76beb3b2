package kernel

import (
	"cmp"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// A service call is served by a run that has no code. Its one step is the operation's handler, and its outcome the call's.

// RelayQueue is that of a step which the engine does itself: an update or a query, made as a client would.
const RelayQueue = "perdure.relay"

// A CallOrder is a step's to the namespace that serves its call.
type CallOrder struct {
	Started history.ServiceCallStarted `cbor:"1,keyasint"`
	Context history.Payload            `cbor:"2,keyasint,omitempty"`
	Binding history.Binding            `cbor:"3,keyasint,omitzero"` // none if the call was known to be a repeat

	// Rejection is set, as the engine delivers the order, if it can no longer be served.
	Rejection *protocol.Rejection `cbor:"-"`
}

// Request returns the call that it makes.
func (o *CallOrder) Request() protocol.CallRequest {
	return (&protocol.CallService{ServiceCallStarted: o.Started}).Request()
}

// Serve starts the run for a call, unless it has been started.
type Serve struct {
	protocol.CallRequest
	Binding history.Binding
	Context history.Payload
	By      string
}

func (Serve) needsNoRun() {}

func (in Serve) apply(t *transition) error {
	if t.Exists() {
		return t.IsCall(in.CallRequest)
	} else if in.Binding.Kind == "" {
		return errCallGone
	}
	t.serve(in)
	return nil
}

var errCallGone = protocol.NoSuchCall.Errorf("the call is no longer known to the namespace that served it")

// IsCall refuses a call that is not the one which the run serves.
func (s *State) IsCall(r protocol.CallRequest) error {
	if !s.serves(r.Caller) || !s.started.Input.Equal(r.Input) || r.Options.WorkflowID != "" && r.Options.WorkflowID != s.started.Call.Binding.WorkflowID {
		return protocol.KeyMismatch.Errorf("the idempotency key %q was used for a call with another input", r.Key)
	}
	return nil
}

// Served returns the call that the run serves, or nil.
func (s *State) Served() *history.ServedCall {
	if !s.Exists() {
		return nil
	}
	return s.started.Call
}

func (s *State) serves(caller string) bool { return s.Served() != nil && s.Served().Caller == caller }

func (t *transition) serve(in Serve) {
	b, operation := in.Binding, in.Operation.Folded()
	t.open(t.env.NewRunID(t.now), &history.WorkflowStarted{
		Workflow: protocol.CallHost, Queue: cmp.Or(b.Queue, protocol.DefaultQueue), Input: in.Input, Tags: history.Tags{BusinessKey: operation.String()},
		Deadlines: history.Deadlines{Run: deadline(t.now, b.Timeout)}, Terms: history.Terms{RunTimeout: b.Timeout, Context: in.Context}, By: in.By,
		Call: &history.ServedCall{Operation: operation, Binding: b, Caller: in.Caller, Key: in.Key, From: in.From},
	}, "")
	activity := history.ActivityScheduled{ActivityRef: history.ActivityRef{Step: 1, Name: b.Name}, Input: in.Input, Retry: b.Retry, Timeouts: b.Timeouts}
	switch b.Kind {
	case history.BindWorkflow:
		t.startChild(&protocol.StartChild{ChildWorkflowScheduled: history.ChildWorkflowScheduled{
			ChildRef: history.ChildRef{Step: 1, Workflow: b.Name, WorkflowID: b.WorkflowID},
			Input:    in.Input, Terms: history.Terms{Retry: b.Retry}, Tags: in.Options.Tags, OnClose: history.RequestCancel,
		}})
	case history.BindSignal:
		t.sendMessage(&protocol.SendMessage{MessageSent: history.MessageSent{Step: 1, To: b.WorkflowID, Name: b.Name, Input: in.Input}})
	case history.BindUpdate, history.BindQuery:
		activity.Queue = RelayQueue
		fallthrough
	default:
		t.scheduleActivity(&protocol.ScheduleActivity{ActivityScheduled: activity})
	}
	t.Run.Seen = t.Run.Last
}

// Relays reports whether the run's step is one that the engine does itself.
func (s *State) Relays() bool {
	served := s.Served()
	return served != nil && (served.Binding.Kind == history.BindUpdate || served.Binding.Kind == history.BindQuery)
}

// takeCallMessage heeds no namespace but the one whose call the run serves.
func (t *transition) takeCallMessage(m Message) {
	switch {
	case m.Closed != nil:
		t.hearOfCall(m)
	case m.Link.Namespace != m.From:
	case m.Call != nil:
		t.takeCall(m)
	case !t.serves(m.From):
		if !m.Inquiry {
			t.rejectCall(m.Link, protocol.Rejectf(history.CallNotFound, "%s", protocol.DetailOf(errCallGone)))
		}
	case m.Stop == nil:
		t.join(m.Link)
	case t.Open() && !t.started.Call.Binding.Uncancellable:
		t.requestCancel(history.Cancellation{Reason: m.Stop.Reason, Source: history.ByParent}, max(protocol.DefaultCleanup, m.Stop.By.Sub(t.now)), "")
	}
}

func (t *transition) takeCall(m Message) {
	order := m.Call
	in := Serve{CallRequest: order.Request(), Binding: order.Binding, Context: order.Context}
	in.Caller, in.From = m.From, m.Link
	if order.Rejection != nil {
		t.rejectCall(m.Link, order.Rejection)
	} else if err := in.apply(t); err != nil {
		t.rejectCall(m.Link, protocol.Rejectf(history.CallInvalid, "%s", protocol.DetailOf(err)))
	} else if !order.Started.Detached() {
		t.join(m.Link)
	}
}

func (t *transition) rejectCall(link history.Link, r *protocol.Rejection) {
	t.reply(link, Message{Closed: &ClosedReport{Status: protocol.Failed, Failure: r.Failure(), Rejected: r.Outcome}})
}
