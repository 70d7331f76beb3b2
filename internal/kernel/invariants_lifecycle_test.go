package kernel

import (
	"errors"
	"fmt"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/protocol"
)

func startFollowsPolicy(in *instance, x exchange) error {
	start, ok := x.input.(Start)
	if !ok || code(x.refusal) == protocol.Invalid {
		return nil
	}
	type answer struct {
		Events                      []history.Type
		Existed, Rejected, Mismatch bool
	}
	want := answer{Existed: true}
	switch {
	case x.before.run.ID.IsZero(),
		start.AgainIfClosed && x.before.run.ClosedAt != 0 && (start.RequestID == "" || start.RequestID != in.ledger.started.RequestID):
		want = answer{Events: []history.Type{history.TypeWorkflowStarted}}
		if start.Activity != nil {
			want.Events = append(want.Events, history.TypeActivityScheduled)
		}
	case start.IfTaken == protocol.JoinSame:
		first := in.firstStart()
		want.Mismatch = first.Workflow != start.Workflow || string(first.Input) != string(start.Input) ||
			start.Activity != nil && start.Activity.Name != first.Activity
	case start.IfTaken == protocol.JoinOpen && x.before.run.Status == protocol.Running:
		want.Events = []history.Type{history.TypeStartAccepted}
	default:
		want.Events, want.Rejected = []history.Type{history.TypeStartRejected}, true
	}
	reply := start.Reply(in.state)
	return differ("the answer", want, answer{x.eventTypes(), reply.Existed, reply.Rejected, code(x.refusal) == protocol.StartMismatch})
}

func stopClosesRun(in *instance, x exchange) error {
	stop, ok := x.input.(Stop)
	malformed := x.refused() && code(x.refusal) != protocol.RunClosed
	switch {
	case !ok || malformed:
		return nil
	case !stop.RunID.IsZero() && stop.RunID != in.stored.run.ID:
		return errors.New("it was meant for another run")
	case x.before.run.Status == protocol.Running:
		return differ("the status", stop.As, in.stored.run.Status)
	}
	if repeat := stop.RequestID != "" && stop.RequestID == in.ledger.stopRequest; repeat == x.refused() {
		return fmt.Errorf("repeat is %v, and the refusal is %q", repeat, string(code(x.refusal)))
	}
	return nil
}

// cancellationIsCooperative keeps instance.codeRan.
func cancellationIsCooperative(in *instance, x exchange) error {
	in.codeRan = in.codeRan || in.stored.tasks[workflowStep].Leased()
	asked, forced := x.recorded(history.TypeCooperativeCancellationRequested), x.recorded(history.TypeCancelRequested)
	_, ticked := x.input.(Tick)
	_, cancel := x.input.(Cancel)
	switch {
	case cancel && !x.refused() && in.ledger.cancelBy == 0:
		return errors.New("the request was acknowledged and not recorded")
	case asked && x.before.run.Profile != Native:
		return errors.New("an official worker's code would not understand it")
	case asked && in.codeRan && in.ledger.closed:
		return errors.New("the code had no turn to clean up")
	case asked && !in.codeRan && in.ledger.started.Origin == nil && x.before.run.Parked == nil && !in.ledger.closed:
		return errors.New("the run waits for code that has nothing to clean up")
	case ticked && x.recorded(history.TypeWorkflowCancelled) && (forced || in.ledger.last.Time < in.ledger.cancelBy):
		return errors.New("the time for cleaning up was cut short")
	}
	return nil
}
