package engine

import (
	"context"

	"github.com/perdure-dev/perdure/internal/engine/admission"
	"github.com/perdure-dev/perdure/internal/kernel"
	"github.com/perdure-dev/perdure/internal/protocol"
)

// Signal implements [protocol.Engine].
func (n *Namespace) Signal(ctx context.Context, request protocol.SignalRequest) (reply protocol.SignalReply, err error) {
	if err := request.Check(); err != nil {
		return reply, err
	}
	started, err := n.admitStart(ctx, request.Start)
	if err != nil {
		return reply, err
	}
	defer started()
	k := signalKnock(request)
	if err := n.takeIn(ctx, admission.New, request.Values().All()); err != nil {
		return reply, err
	}
	err = n.enter(ctx, request.RunRef, k, func(t *turn, d door) error {
		run, version := t.state.Run.ID, t.state.Run.Version
		err := t.apply(kernel.Signal{SignalRequest: request, Door: d.Door})
		reply = protocol.SignalReply{RunID: t.state.Run.ID, Repeated: t.state.Run.ID == run && t.state.Run.Version == version}
		return err
	})
	return reply, err
}

func signalKnock(r protocol.SignalRequest) knock {
	return knock{protocol.SignalMessage, r.Name, r.Input, kernel.SignalRequest(r.RequestID), r.Start}
}

// Append implements [protocol.Engine].
func (n *Namespace) Append(ctx context.Context, request protocol.AppendRequest) (reply protocol.AppendReply, err error) {
	if err := request.Check(); err != nil {
		return reply, err
	}
	k := knock{kind: protocol.StreamMessage, name: request.Stream, input: request.Input, request: kernel.StreamRequest(request.Stream, request.ID)}
	if err := n.takeIn(ctx, admission.New, request.Values().All()); err != nil {
		return reply, err
	}
	err = n.enter(ctx, protocol.RunRef{WorkflowID: request.WorkflowID}, k, func(t *turn, d door) error {
		in, version := kernel.Append{AppendRequest: request, Door: d.Door}, t.state.Run.Version
		if err := t.apply(in); err != nil {
			return err
		}
		reply = in.Reply(t.state)
		reply.Repeated = t.state.Run.Version == version
		return nil
	})
	return reply, err
}

func sentKnock(m kernel.Message) knock {
	k := knock{kind: protocol.SignalMessage, name: m.Send.Name, input: m.Send.Input, request: m.Request()}
	if m.Send.Envelope != nil {
		k.kind = protocol.StreamMessage
	}
	return k
}
