package engine

import (
	"context"
	"errors"

	"github.com/perdure-dev/perdure/internal/history"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// relay leases a call's update or query to this engine, which makes it once that is committed. If the
// engine ends, the lease lapses and another makes it again.
func (t *turn) relay(step int) {
	if t.apply(kernel.Grant{Step: step, Terms: kernel.Terms{Holder: kernel.Holder{Worker: kernel.RelayQueue}, Term: protocol.LeaseTerm}}) != nil {
		return
	}
	n, c := &Namespace{engine: t.engine, name: t.key.Namespace}, t.pending
	task, binding := t.state.Assignment(step), t.state.Served().Binding
	t.engine.spawn(func(ctx context.Context) {
		if n.engine.wait(ctx, c.done, nil) == nil && c.err == nil {
			n.relay(ctx, task, binding)
		}
	})
}

func (n *Namespace) relay(ctx context.Context, task protocol.Task, b history.Binding) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	n.engine.spawn(func(context.Context) {
		defer stop()
		for lost := false; !lost && sleep(ctx, protocol.LeaseTerm/3); {
			lost = isLost(n.apply(ctx, task.WorkflowID, kernel.Renew{Lease: task.Lease, Term: protocol.LeaseTerm}))
		}
	})
	result, err := n.send(ctx, task, b)
	if refusal, refused := errors.AsType[*protocol.Error](err); refused && refusal.Code != protocol.Unavailable && refusal.Code != protocol.Shutdown {
		result, err = protocol.Result{Failure: &history.Failure{Type: string(refusal.Code), Message: refusal.Detail}}, nil
	}
	if result.Failure != nil {
		result.Failure = new(*result.Failure) // as it may be an event's
	}
	if err == nil {
		_, _ = n.Report(ctx, protocol.ReportRequest{Lease: task.Lease, Result: result}) // or else the lease lapses
	}
}

func (n *Namespace) send(ctx context.Context, task protocol.Task, b history.Binding) (protocol.Result, error) {
	to, id := protocol.RunRef{WorkflowID: b.WorkflowID}, task.KeyRun().StepID(task.Step)
	if b.Kind == history.BindQuery {
		reply, err := n.Query(ctx, protocol.QueryRequest{RunRef: to, Name: b.Name, Input: task.Input})
		return protocol.Result{Value: reply.Result, Failure: reply.Failure}, err
	}
	status, err := n.Update(ctx, protocol.UpdateRequest{RunRef: to, ID: id, Name: b.Name, Input: task.Input})
	if err == nil {
		status, err = n.AwaitUpdate(ctx, protocol.UpdateWait{WorkflowID: b.WorkflowID, ID: id, Until: protocol.UpdateClosed})
	}
	return protocol.Result{Value: status.Result, Failure: status.Failure}, err
}
